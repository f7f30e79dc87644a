# What the benchmarks share. They run from the repository's root, on Linux.
library(bayesgpu)

headline_problem <- function(n = 250000, k = 20) {
  set.seed(1)
  x <- rnorm(n * k)
  dim(x) <- c(n, k)
  list(x = x, y = rbinom(n, 1, plogis(3 * x[, 1] - 2 * x[, 2] + 1)))
}

seconds <- function(code) system.time(code)[["elapsed"]]

# The first command-line argument, or else the GPU if there is one.
chosen_device <- function() {
  c(commandArgs(TRUE), if (any(gpu_devices()$auto)) "gpu" else "cpu")[[1]]
}

report <- function(what, figure, target = NULL) {
  verdict <- if (!is.null(target)) {
    sprintf(
      "  (target %s: %s)",
      target,
      if (figure <= target) "met" else "MISSED"
    )
  }
  cat(sprintf("%-52s %9.4g", what, figure), verdict, "\n", sep = "")
}
