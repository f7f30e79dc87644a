# One machine's limits: more than 2^31 elements, rows past the device's memory,
# and two devices at once. The arguments are the device and millions of rows.
source("bench/common.R")

device <- chosen_device()
n <- 1e6 * as.numeric(c(commandArgs(TRUE)[-1], 120)[[1]])
k <- 20
print(gpu_devices()[c("id", "name", "memory_gb", "max_allocation_gb")])

# Each column is a stretch of one normal series, which is quicker to make. The
# last two lie past element 2^31, and have effects that must be found.
set.seed(1)
series <- rnorm(n + k)
truth <- c(1, 3, -2, numeric(k - 4), 0.5, -0.25)
x <- matrix(0, n, k)
eta <- truth[[1]]
for (j in seq_len(k)) {
  column <- series[j:(n + j - 1)]
  x[, j] <- column
  eta <- eta + truth[[j + 1]] * column
  rm(column)
  gc()
}
y <- as.double(runif(n) < plogis(eta))
rm(series, eta)
invisible(gc())

measure <- function(label, target = NULL, ...) {
  time <- seconds(fit <- fit_logit_gpu(x, y, seed = 1, refresh = 0, ...))
  info <- fit_info(fit)
  draws <- as.matrix(fit)
  print(info$split[c("device", "precision", "rows")])
  print(round(info$seconds, 2))
  report(sprintf("%g million rows, %s, s", n / 1e6, label), time, target)
  report("  lowest bulk ESS", lowest_ess(fit))
  z <- (colMeans(draws)[seq_along(truth)] - truth) /
    apply(draws, 2, sd)[seq_along(truth)]
  report("  farthest coefficient from the truth, in sds", max(abs(z)), 4)
  invisible(fit)
}

alone <- measure(device, if (n == 120e6 && device == "gpu") 20, device = device)
if (nrow(gpu_devices()) > 1 && n <= 120e6) {
  together <- measure("all devices", device = "all")
  z <- largest_z(as.array(alone), as.array(together))
  report("  largest z against one device", z, 4)
}
