# The headline problem's time and memory.
# Usage: Rscript bench/headline.R gpu|cpu
source("bench/common.R")
device <- commandArgs(TRUE)[[1]]
problem <- headline_problem()

run <- function(seed, algorithm = "auto") {
  time <- seconds(
    fit <- fit_logit_gpu(
      problem$x,
      problem$y,
      chains = 4,
      seed = seed,
      algorithm = algorithm,
      device = device,
      precision = "double",
      refresh = 0
    )
  )
  list(time = time, ess = lowest_ess(fit), info = fit_info(fit))
}
field <- function(runs, name) vapply(runs, `[[`, 0, name)

first <- run(1)
cat("Device:", first$info$device, "\n")
if (device == "gpu") {
  later <- lapply(2:10, run)
  nuts <- lapply(2:4, run, algorithm = "nuts")
  report("First call in the process, s (warm cache)", first$time, 1.5)
  report("Median of nine later calls, s", median(field(later, "time")), 0.035)
  report("Slowest of them, s", max(field(later, "time")), 0.2)
  report("NUTS, median of three, s", median(field(nuts, "time")), 0.7)
  report("Passes over X of NUTS", nuts[[1]]$info$passes)
} else {
  # In turns, since a shared machine's speed drifts.
  later <- lapply(2:6, function(seed) {
    peer <- seconds(glm(problem$y ~ problem$x, family = binomial()))
    c(run(seed), peer = peer)
  })
  nuts <- list(run(2, "nuts"))
  middle <- function(name) median(field(later, name))
  report("Fit, median of five, s", middle("time"))
  report("glm(), median of five, s", middle("peer"))
  report("Fit over glm()", middle("time") / middle("peer"), 0.333)
  report("NUTS, s", nuts[[1]]$time)
}
ess <- field(c(list(first), later), "ess")
report("Lowest bulk ESS of any default call", min(ess), 3000, at_least = TRUE)
report("Lowest bulk ESS of NUTS", min(field(nuts, "ess")), 3000, TRUE)
print(round(
  rbind(first = first$info$seconds, second = later[[1]]$info$seconds),
  4
))
str(later[[1]]$info[c("algorithm", independence_fields)])

# In a new process that holds nothing but the data, so that no freed memory
# hides an allocation. A small fit first pays what does not grow with X.
data_file <- tempfile()
saveRDS(problem, data_file, compress = FALSE)
growth <- callr::r(
  function(data_file, device) {
    source("bench/common.R")
    peak_during <- function(x, y) {
      force(x)
      reset_peak_memory()
      before <- process_memory("VmRSS")
      bayesgpu::fit_logit_gpu(x, y, device = device, seed = 1, refresh = 0)
      process_memory("VmHWM") - before
    }
    problem <- readRDS(data_file)
    c(
      peak_during(problem$x[1:1000, ], problem$y[1:1000]),
      peak_during(problem$x, problem$y)
    )
  },
  list(data_file, device)
)
report("Host memory that any first fit costs, MB", growth[[1]] / 1e6)
report(
  "Host memory beyond X, over X",
  growth[[2]] / (8 * length(problem$x)),
  1.25
)
