# The headline problem's time and memory.
# Usage: Rscript bench/headline.R gpu|cpu
source("bench/common.R")
device <- commandArgs(TRUE)[[1]]
problem <- headline_problem()

run <- function(seed) {
  time <- seconds(
    fit <- fit_logit_gpu(
      problem$x,
      problem$y,
      chains = 4,
      seed = seed,
      device = device,
      precision = "double",
      refresh = 0
    )
  )
  list(time = time, ess = lowest_ess(fit), info = fit_info(fit))
}
first <- run(1)
cat("Device:", first$info$device, "\n")
if (device == "gpu") {
  later <- lapply(2:6, run)
  times <- vapply(later, `[[`, 0, "time")
  report("First call in the process, s", first$time, 4)
  report("Second call, s", times[[1]], 1)
  report("Slowest of five later calls, s", max(times), 1)
} else {
  # In turns, since a shared machine's speed drifts.
  later <- lapply(2:4, function(seed) {
    peer <- seconds(glm(problem$y ~ problem$x, family = binomial()))
    c(run(seed), peer = peer)
  })
  middle <- function(name) median(vapply(later, `[[`, 0, name))
  report("Fit, median of three, s", middle("time"))
  report("glm(), median of three, s", middle("peer"))
  report("Fit over glm()", middle("time") / middle("peer"), 25)
}
ess <- vapply(c(list(first), later), `[[`, 0, "ess")
report("Lowest bulk ESS of any call", min(ess))
stopifnot(min(ess) >= 3000)
print(round(
  rbind(first = first$info$seconds, second = later[[1]]$info$seconds),
  4
))
report("Passes over X, second call", later[[1]]$info$passes)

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
