# Every family and two multilevel models in single precision, on a million rows,
# and predict() and loo() beside double precision.
# Usage: Rscript bench/single-families.R [PATTERN]
source("bench/common.R")
rows <- 1e6
pattern <- c(commandArgs(TRUE), "")[[1]]
device <- if (any(gpu_devices()$auto)) "gpu" else "opencl"
cat("Device:", gpu_devices()$name[gpu_devices()$auto], "\n")

show <- function(label, fitter, ..., after = FALSE) {
  if (!grepl(pattern, label)) {
    return(invisible())
  }
  fit <- suppressMessages(
    fitter(..., precision = "single", device = device, seed = 1)
  )
  info <- fit_info(fit)
  noise <- if (info$precision == "single") info$rounding_noise else Inf
  report(sprintf("%s, %s: noise", label, info$algorithm), noise, 0.01)
  if (!after) {
    return(invisible())
  }
  both <- function(method) {
    in_precision <- \(x) method(fit, precision = x, device = device)
    lapply(c("single", "double"), in_precision)
  }
  loos <- lapply(both(loo::loo), `[[`, "pointwise")
  gaps <- loos[[1]] - loos[[2]]
  report("  loo(): error in the total elpd", abs(sum(gaps[, "elpd_loo"])))
  report("  in p_loo", abs(sum(gaps[, "p_loo"])))
  report("  largest in a Pareto k", max(abs(gaps[, "influence_pareto_k"])))
  means <- lapply(both(predict), \(x) as.matrix(Filter(is.double, x)))
  error <- max(abs(means[[1]] - means[[2]]) / means[[2]][, 2])
  report("  predict(): largest error, in sds", error, 0.01)
}

links <- list(
  gaussian = "log",
  binomial = c("logit", "probit", "cloglog", "cauchit"),
  poisson = "log",
  neg_binomial_2 = "log",
  Gamma = "log",
  inverse.gaussian = "log",
  lognormal = "identity",
  student = "identity",
  beta = "logit",
  cumulative = c("logit", "probit"),
  categorical = "logit"
)
for (name in names(links)) {
  problem <- simulate_family(name, rows, 10)
  for (link in links[[name]]) {
    family <- structure(list(family = name, link = link), class = "family")
    show(
      paste(name, link),
      fit_glm_gpu_xy,
      problem$x,
      problem$y,
      family,
      after = link == links[[name]][[1]]
    )
  }
}
counts <- rnbinom(rows, 5, mu = exp(6 + problem$x[, 1]))
show("Counts near 400", fit_glm_gpu_xy, problem$x, counts, "neg_binomial_2")

data <- simulate_groups(rows, 1000)
data$z <- rnorm(rows, 10 + data$eta)
model <- y ~ x + (1 | g)
show("Multilevel logit", fit_glm_gpu, model, data, binomial, after = TRUE)
show("Multilevel gaussian", fit_glm_gpu, z ~ x + (1 | g), data)
