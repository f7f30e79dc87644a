# The tests' simulation-based calibration, with many more runs.
# Usage: Rscript bench/calibration.R gpu|cpu [RUNS]
source("bench/common.R")
source("tests/testthat/helper-posteriors.R")
device <- chosen_device()
runs <- as.numeric(c(commandArgs(TRUE)[-1], 10000)[[1]])

set.seed(1)
for (precision in c("double", if (device != "cpu") "single")) {
  sampler <- calibration_sampler(list(device = device, precision = precision))
  for (rows in c(6, 200)) {
    p <- calibration_p_values(sampler, runs, rows)
    cat(precision, "precision,", rows, "rows; p-values:", round(p, 3), "\n")
    stopifnot(min(p) > 0.001)
  }
}
