# Multilevel and horseshoe fits against their targets.
# Usage: Rscript bench/multilevel.R gpu|cpu [insteval|crossed|horseshoe]...
# `insteval` needs lme4, or its data in the file that INSTEVAL names.
source("bench/common.R")
device <- chosen_device()
on_gpu <- function(seconds) if (device == "gpu") seconds

# The default is 1,000, which is far more than the targets' ESS needs.
iterations <- as.numeric(Sys.getenv("ITERATIONS", "1000"))

timed <- function(label, target, fitter, ...) {
  time <- seconds(
    fit <- suppressWarnings(fitter(
      ...,
      iter_sampling = iterations,
      seed = 1,
      device = device,
      refresh = 0
    ))
  )
  info <- fit_info(fit)
  main <- fit$convergence[fit$model$roles %in% c("alpha", "beta", "sd"), ]
  cat(label, "on", info$device, "\n")
  report("  Whole call, s", time, target)
  report(
    "  Lowest bulk ESS of a fixed effect or sd",
    min(main$ess_bulk),
    400,
    TRUE
  )
  report("  Highest R-hat of those", max(main$rhat), 1.01)
  report("  Divergences", info$divergences)
  report("  Passes", info$passes)
  report("  Peak memory of the process, GB", process_memory("VmHWM") / 1e9)
  print(round(info$seconds, 2))
  invisible(fit)
}

insteval <- function() {
  path <- Sys.getenv("INSTEVAL")
  rows <- if (nzchar(path)) readRDS(path) else lme4::InstEval
  model <- y ~ service + (1 | s) + (1 | d)
  fit <- timed(
    "InstEval",
    on_gpu(15),
    fit_glm_gpu,
    model,
    rows
  )
  if (device == "cpu") {
    peer <- seconds(lme4::lmer(model, rows))
    report("  lmer(), s", peer)
    report("  Over lmer()", fit_info(fit)$seconds[["total"]] / peer, 3)
  }
}

crossed <- function(n = 1e6) {
  set.seed(1)
  rows <- data.frame(
    matrix(rnorm(20 * n), n),
    a = sample(1e4, n, TRUE),
    b = sample(1e3, n, TRUE)
  )
  eta <- rows$X1 - rows$X2 / 2 + rnorm(1e4)[rows$a] / 2 + rnorm(1e3)[rows$b]
  rows$y <- rbinom(n, 1, plogis(eta))
  fit <- timed(
    "Crossed logit",
    on_gpu(60),
    fit_glm_gpu,
    y ~ . + (1 | a) + (1 | b),
    rows,
    "binomial"
  )
  print(round(coef(fit)[c(2:4, 22:23)], 3))
}

horseshoe <- function(n = 50000, k = 1000) {
  set.seed(1)
  x <- matrix(rnorm(n * k), n)
  truth <- c(seq(0.1, 1, 0.1) * c(1, -1), numeric(k - 10))
  y <- rbinom(n, 1, plogis(x %*% truth))
  fit <- timed(
    "Horseshoe logit",
    on_gpu(400),
    fit_logit_gpu,
    x,
    y,
    prior = prior_horseshoe(10)
  )
  errors <- abs(fixef(fit)[-1] - truth)
  report("  Largest error of a true effect", max(errors[1:10]))
  report("  Largest of the others", max(errors[-(1:10)]))
}

parts <- c("insteval", if (device == "gpu") c("crossed", "horseshoe"))
for (part in if (length(commandArgs(TRUE)) > 1) {
  commandArgs(TRUE)[-1]
} else {
  parts
}) {
  get(part)()
}
