# Long and wide logistic regressions, each in a process of its own.
# Usage: Rscript bench/scale.R gpu|cpu
source("bench/common.R")
device <- chosen_device()

measure <- function(n, k, device) {
  source("bench/common.R")
  problem <- headline_problem(n, k)
  fit <- function(rows = NULL, seed = 1) {
    x <- if (is.null(rows)) problem$x else problem$x[rows, ]
    y <- if (is.null(rows)) problem$y else problem$y[rows]
    fit_logit_gpu(x, y, seed = seed, device = device, refresh = 0)
  }
  # The driver's start and the kernels' build do not grow with the data.
  fit(seq_len(100 * k))
  reset_peak_memory()
  fits <- list(fit())
  memory <- process_memory("VmHWM")
  fits <- c(fits, lapply(2:3, \(seed) fit(seed = seed)))
  list(
    time = median(vapply(fits, \(x) fit_info(x)$seconds[["total"]], 0)),
    ess = min(vapply(fits, lowest_ess, 0)),
    memory = memory,
    info = fit_info(fits[[3]])
  )
}

show <- function(n, k, target = NULL) {
  result <- callr::r(measure, list(n, k, device))
  cat(sprintf("\n%.0f x %d on %s\n", n, k, result$info$device))
  report("Whole call, median of three, s", result$time, target)
  report("Lowest bulk ESS", result$ess, 3000, at_least = TRUE)
  report("Peak host memory, X included, GB", result$memory / 1e9)
  print(round(result$info$seconds, 3))
  cat(result$info$algorithm, "\n")
  print(signif(unlist(result$info[independence_fields]), 3))
  invisible(result)
}

on_gpu <- device != "cpu"
million <- show(1e6, 20)
ten_million <- show(1e7, 20, if (on_gpu) 0.5)
report("Ten times the rows: time", ten_million$time / million$time, 11)
report("Ten times the rows: memory", ten_million$memory / million$memory, 11)
if (on_gpu) {
  show(1e5, 500, 0.7)
}
