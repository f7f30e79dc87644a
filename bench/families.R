# Every family and link on 250,000 rows and 20 continuous predictors.
# Usage: Rscript bench/families.R gpu|cpu [PATTERN]
source("bench/common.R")
source("tests/testthat/helper-families.R")
device <- chosen_device()
pattern <- c(commandArgs(TRUE)[-1], "")[[1]]

for (name in grep(pattern, names(family_cases), value = TRUE)) {
  case <- family_cases[[name]]
  set.seed(1)
  data <- simulate_case(case, 250000, 20)
  y <- case_outcome(case, data$y)
  run <- function(seed, algorithm = "auto") {
    fit_glm_gpu_xy(
      data$x,
      y,
      case$family,
      link = case$link,
      seed = seed,
      algorithm = algorithm,
      device = device,
      precision = "double",
      refresh = 0
    )
  }
  first <- if (device == "gpu") seconds(run(1)) else NA
  time <- seconds(fit <- run(2))
  info <- fit_info(fit)
  nuts <- if (info$algorithm == "nuts") time else seconds(run(2, "nuts"))
  if (name == grep(pattern, names(family_cases), value = TRUE)[[1]]) {
    cat("Device:", info$device, "\n")
  }
  met <- time <= 3 && lowest_ess(fit) >= 2000
  cat(sprintf(
    "%-25s first %5.2f s, second %5.2f s, %-12s ESS %5.0f; NUTS %5.2f s%s\n",
    name,
    first,
    time,
    info$algorithm,
    lowest_ess(fit),
    nuts,
    if (device == "gpu" && case$predictors == 1 && !met) " MISSED" else ""
  ))
  stopifnot(abs(coef(fit) - data$truth) < 5 * summary(fit)$sd)
}
