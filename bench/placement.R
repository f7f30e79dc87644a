# `device = "auto"` beside the CPU and the GPU, and a new width's first call.
# Usage: Rscript bench/placement.R [PATTERN]
source("bench/common.R")
options(bayesgpu.cache = FALSE)
cat("Device:", gpu_devices()$name[gpu_devices()$auto], "\n")

# A place that is far behind at one size is not tried at the next.
compare_places <- function(label, sizes, fit_at) {
  places <- c("auto", "gpu", "cpu")
  for (rows in sizes[grepl(c(commandArgs(TRUE), "")[[1]], label)]) {
    fit <- fit_at(rows)
    time <- \(device) seconds(suppressWarnings(fit(device)))
    chosen <- fit_info(suppressWarnings(fit("auto")))
    slow <- chosen$seconds[["total"]] > 1
    if (rows == sizes[[1]]) time("gpu")
    times <- replicate(if (slow) 1 else 3, sapply(places, time))
    times <- apply(times, 1, median)
    best <- min(times[-1])
    cat(sprintf(
      "%-10s %7.0f rows, %-12s on the %s: %s  (target %.3f: %s)\n",
      label,
      rows,
      chosen$algorithm,
      chosen$device_type,
      toString(sprintf("%s %.3f s", places, times)),
      1.3 * best + 0.02,
      if (times[["auto"]] <= 1.3 * best + 0.02) "met" else "MISSED"
    ))
    if (slow && isTRUE(times["cpu"] > 3 * best)) places <- c("auto", "gpu")
  }
}

quiet <- \(fitter, ...) fitter(..., seed = 1, refresh = 0)

flat <- function(family, k, ...) {
  function(rows) {
    problem <- simulate_family(family, rows, k)
    function(device) {
      quiet(fit_glm_gpu_xy, problem$x, problem$y, family, device = device, ...)
    }
  }
}

grouped <- function(rows) {
  data <- simulate_groups(rows, max(5, round(sqrt(rows))))
  \(device) quiet(fit_glm_gpu, y ~ x + (1 | g), data, binomial, device = device)
}

sizes <- c(30, 300, 3000, 1e4, 3e4, 1e5, 1e6)
compare_places("Logit", sizes, flat("binomial", 10))
compare_places("Student t", sizes[-7], flat("student", 5))
compare_places("NUTS", sizes[2:6], flat("binomial", 10, algorithm = "nuts"))
compare_places("Multilevel", sizes[c(1, 3:6)], grouped)

problem <- headline_problem(30000, 200)
first_call <- function(k, ...) {
  x <- problem$x[, seq_len(k)]
  seconds(quiet(fit_logit_gpu, x, problem$y, device = "gpu", ...))
}
times <- c(
  vapply(c(2, 5, 9, 14, 23), first_call, 0),
  first_call(12, weights = rep(1:2, 15000))
)
report("A new width's first call, up to 23, slowest, s", max(times), 0.1)
report("The first wider one, which builds a program, s", first_call(24))
times <- vapply(c(30, 45, 70, 100), first_call, 0)
report("Then up to 100, slowest, s", max(times), 0.1)
report("Then 200, s", first_call(200))
