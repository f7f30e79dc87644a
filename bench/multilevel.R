# Multilevel and horseshoe fits by the default call, against their targets.
# Usage: Rscript bench/multilevel.R gpu|cpu [PART]...
# The parts are insteval, binary, nested, scaling, crossed, zipf and horseshoe.
# The first three need lme4, glmmTMB and mlmRev, but `insteval` can take its
# data from the file that INSTEVAL names.
source("bench/common.R")
device <- chosen_device()
on_gpu <- function(seconds) if (device == "gpu") seconds
later <- 5 * (device == "gpu")

# Returns the time. "auto" may find the CPU quicker, so the place is printed.
# With `later` calls, the time is their median.
timed <- function(label, target, ..., fitter = fit_glm_gpu, later = 0) {
  place <- if (device == "gpu") "auto" else device
  times <- numeric(1 + later)
  for (i in seq_along(times)) {
    fit <- NULL
    times[i] <- seconds(
      fit <- fitter(..., seed = 1, device = place, refresh = 0)
    )
  }
  time <- if (later > 0) median(times[-1]) else times
  info <- fit_info(fit)
  main <- fit$convergence[fit$model$roles %in% c("alpha", "beta", "sd"), ]
  cat(label, "on", info$device, "by", info$algorithm, "\n")
  report("  Whole call, s", time, target)
  if (later > 0) {
    cat("  The first call, and the later ones:", times, "\n")
  }
  report(
    "  Lowest bulk ESS of a fixed effect or sd",
    min(main$ess_bulk),
    1000,
    TRUE
  )
  report("  Highest R-hat of those", max(main$rhat), 1.01)
  report("  Steps for each draw", info$steps_per_draw)
  report("  Peak memory of the process, GB", process_memory("VmHWM") / 1e9)
  print(round(info$seconds, 2))
  invisible(time)
}

beside <- function(time, name, peer, target) {
  if (device == "cpu") {
    peer <- seconds(suppressMessages(peer))
    report(paste0("  ", name, ", s"), peer)
    report(paste("  Over", name), time / peer, target)
  }
}

lecturers <- function() {
  path <- Sys.getenv("INSTEVAL")
  if (nzchar(path)) readRDS(path) else lme4::InstEval
}

insteval <- function(rows = lecturers()) {
  model <- y ~ service + (1 | s) + (1 | d)
  time <- timed("InstEval", on_gpu(1.5), model, rows, later = later)
  beside(time, "lmer()", lme4::lmer(model, rows), 0.5)
}

binary <- function(rows = lecturers()) {
  model <- I(y > 3) ~ service + (1 | s) + (1 | d)
  time <- timed("InstEval, made binary", NULL, model, rows, "binomial")
  beside(time, "glmmTMB()", glmmTMB::glmmTMB(model, rows, "binomial"), 1)
}

nested <- function() {
  models <- list(
    "Chem97" = score ~ gcsecnt + gender + (gcsecnt | school) + (1 | lea),
    "Chem97, intercepts" = score ~ gcsecnt + (1 | lea / school),
    "Chem97, two slopes" = score ~ gcsecnt + (gcsecnt | lea / school)
  )
  rows <- mlmRev::Chem97
  for (name in names(models)) {
    time <- timed(name, NULL, models[[name]], rows)
    beside(time, "lmer()", lme4::lmer(models[[name]], rows), 15)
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
  model <- y ~ . + (1 | a) + (1 | b)
  timed("Crossed logit", on_gpu(4), model, rows, "binomial", later = later)
}

# Ratings by 160,000 people of 60,000 items, or that share of each.
ratings <- function(share, target = NULL) {
  set.seed(1)
  n <- 25e6 * share
  levels <- c(16e4, 6e4) * share
  draw <- \(count) sample.int(count, n, TRUE, 1 / seq_len(count))
  rows <- data.frame(x = rnorm(n), a = draw(levels[1]), b = draw(levels[2]))
  rows$y <- rnorm(n, rows$x / 2) +
    rnorm(levels[1], 0, 0.5)[rows$a] +
    rnorm(levels[2], 0, 0.7)[rows$b]
  label <- sprintf("Gaussian, %g million rows with Zipf's frequencies", n / 1e6)
  timed(label, target, y ~ x + (1 | a) + (1 | b), rows)
}

zipf <- function() {
  ratings(1, on_gpu(120))
  report("  Peak memory, GB", process_memory("VmHWM") / 1e9, 12)
}

# Run it in a process of its own, since it compares two peaks of memory.
scaling <- function() {
  small <- c(ratings(1 / 25), process_memory("VmHWM"))
  large <- c(ratings(10 / 25), process_memory("VmHWM"))
  report("Time, from 1 to 10 million rows", large[[1]] / small[[1]], 12)
  report("Memory", large[[2]] / small[[2]], 12)
}

horseshoe <- function(n = 50000, k = 1000) {
  set.seed(1)
  x <- matrix(rnorm(n * k), n)
  truth <- c(seq(0.1, 1, 0.1) * c(1, -1), numeric(k - 10))
  y <- rbinom(n, 1, plogis(x %*% truth))
  timed(
    "Horseshoe logit",
    on_gpu(400),
    x,
    y,
    prior = prior_horseshoe(10),
    fitter = fit_logit_gpu
  )
}

# The targets are for a later call, when the formula's parser has been loaded.
invisible(fit_glm_gpu(weight ~ (1 | Chick), ChickWeight, refresh = 0))
parts <- commandArgs(TRUE)[-1]
if (length(parts) == 0) {
  parts <- if (device == "gpu") {
    c("insteval", "crossed", "horseshoe", "zipf")
  } else {
    c("insteval", "binary", "nested")
  }
}
for (part in parts) {
  get(part)()
}
