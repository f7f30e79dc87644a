# A logit with three smooths, by the default call: on the CPU beside mgcv, and
# on a GPU at 1 and 10 million rows. Usage: Rscript bench/smooths.R gpu|cpu
source("bench/common.R")
device <- chosen_device()

simulate <- function(n) {
  set.seed(1)
  rows <- data.frame(a = runif(n), b = runif(n), c = rnorm(n))
  eta <- sin(6 * rows$a) + 4 * (rows$b - 0.5)^2 + 0.3 * rows$c - 1
  cbind(rows, y = rbinom(n, 1, plogis(eta)))
}

cubic <- y ~ s(a, bs = "cr") + s(b, bs = "cr") + s(c, bs = "cr")
thin_plate <- y ~ s(a) + s(b) + s(c)

ours <- function(formula, rows) {
  fit_glm_gpu(formula, rows, binomial(), seed = 1, device = device, refresh = 0)
}

describe <- function(fit) {
  info <- fit_info(fit)
  cat(fit$model$formula, "on", info$rows, "rows and", info$device, "\n")
  report("  Lowest bulk ESS", lowest_ess(fit), 1000, TRUE)
}

if (device == "cpu") {
  rows <- simulate(1e5)
  describe(ours(cubic, rows))
  times <- median_seconds(
    \() ours(cubic, rows),
    \() mgcv::gam(cubic, binomial(), rows, method = "REML"),
    \() mgcv::bam(cubic, binomial(), rows, discrete = TRUE),
    \() ours(thin_plate, rows),
    \() mgcv::gam(thin_plate, binomial(), rows, method = "REML"),
    runs = 3
  )
  report("  Whole call, s", times[[1]])
  report("  gam(), s", times[[2]])
  report("  Over gam()", times[[1]] / times[[2]], 0.5)
  report("  bam(discrete = TRUE), s", times[[3]])
  report("  With thin-plate bases, s", times[[4]])
  report("  gam() with those, s", times[[5]])
} else {
  for (case in list(c(1e6, 5), c(1e7, 40))) {
    rows <- simulate(case[[1]])
    describe(ours(cubic, rows))
    time <- seconds(fit <- ours(cubic, rows))
    report("  A later call, s", time, case[[2]])
    report("  Of that, before the device, s", fit_info(fit)$seconds[["checks"]])
  }
}
