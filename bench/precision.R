# Single against double precision, on the headline model with 10 million rows.
# Usage: Rscript bench/precision.R [ALGORITHM]
source("bench/common.R")
problem <- headline_problem(1e7)

fits <- Map(
  function(precision, seed) {
    fit <- fit_logit_gpu(
      problem$x,
      problem$y,
      device = "gpu",
      precision = precision,
      algorithm = c(commandArgs(TRUE), "auto")[[1]],
      seed = seed,
      refresh = 0
    )
    info <- fit_info(fit)
    stopifnot(info$precision == precision)
    cat("Device:", info$device, "\n")
    report(
      paste("Whole call,", precision, "precision, s"),
      info$seconds[["total"]]
    )
    report(
      paste("A pass of", info$algorithm, "in ms"),
      1000 * sum(info$seconds[c("warmup", "sampling")]) / info$passes
    )
    fit
  },
  c("double", "single"),
  1:2
)

report(
  "Sd of the log density's error",
  fit_info(fits$single)$rounding_noise,
  0.01
)
figures <- lapply(fits, function(fit) {
  posterior::summarise_draws(fit, "mean", "sd", "mcse_mean", "mcse_sd")
})
for (figure in c("mean", "sd")) {
  error <- paste0("mcse_", figure)
  z <- (figures$single[[figure]] - figures$double[[figure]]) /
    sqrt(figures$single[[error]]^2 + figures$double[[error]]^2)
  report(paste0("Largest z-score of a difference in ", figure), max(abs(z)), 4)
}
