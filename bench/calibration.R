# The tests' simulation-based calibration, with many more runs.
# Usage: Rscript bench/calibration.R gpu|cpu [RUNS] [RUNS FOR EACH FAMILY]
source("bench/common.R")
for (name in c("posteriors", "families", "groups")) {
  source(sprintf("tests/testthat/helper-%s.R", name))
}
device <- chosen_device()
runs <- as.numeric(c(commandArgs(TRUE)[-1], 10000)[[1]])
family_runs <- as.numeric(c(commandArgs(TRUE)[-(1:2)], 1000)[[1]])

set.seed(1)
for (precision in c("double", if (device != "cpu") "single")) {
  for (way in c("nuts", "independence", "subsampled", "auto")) {
    assign("always_subsample", way == "subsampled", bayesgpu:::the)
    sampler <- calibration_sampler(
      list(device = device, precision = precision),
      if (way == "subsampled") "independence" else way
    )
    for (rows in c(6, 200)) {
      p <- calibration_p_values(sampler, runs, rows)
      cat(precision, way, rows, "rows; p-values:", round(p, 3), "\n")
      stopifnot(min(p) > 0.001)
    }
  }
}

for (name in names(family_cases)) {
  p <- family_calibration(family_cases[[name]], family_runs, device = device)
  cat(format(name, width = 25), "p-values:", round(p, 3), "\n")
  stopifnot(min(p) > 1e-4)
}

kinds <- c("gaussian", "binomial", "poisson", "cumulative", "horseshoe")
for (algorithm in c("nuts", "gibbs")) {
  for (name in kinds) {
    calibrate <- if (name == "horseshoe") {
      horseshoe_calibration
    } else {
      \(...) group_calibration(name, ...)
    }
    p <- calibrate(family_runs, device = device, algorithm = algorithm)
    label <- format(paste("hierarchical", name, algorithm), width = 30)
    cat(label, "p-values:", round(p, 3), "\n")
    stopifnot(min(p) > 1e-4)
  }
}
