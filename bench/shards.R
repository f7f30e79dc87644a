# sharded_data(): round trips, two workers against one, and memory from files.
# Arguments choose among "trips", "workers" and "files".
source("bench/common.R")

wanted <- commandArgs(TRUE)
runs <- \(name) length(wanted) == 0 || name %in% wanted

# Shard `number` of the headline problem.
simulator <- function(rows) {
  force(rows)
  function(number) {
    set.seed(number)
    x <- matrix(stats::rnorm(rows * 20), rows)
    eta <- 3 * x[, 1] - 2 * x[, 2] + 1
    list(X = x, y = stats::rbinom(rows, 1, stats::plogis(eta)))
  }
}

on_workers <- function(count, shards, rows, ...) {
  cluster <- parallel::makeCluster(count)
  on.exit(parallel::stopCluster(cluster))
  data <- sharded_data(seq_len(shards), simulator(rows), cluster)
  fit_logit_gpu(data, seed = 1, refresh = 0, ...)
}

if (runs("trips")) {
  for (device in c("cpu", if (nrow(gpu_devices()) > 0) "opencl")) {
    info <- fit_info(on_workers(2, 2, 125000, device = device))
    cat("The workers use", info$device, "\n")
    report("Headline problem, round trips", info$round_trips, 30)
    report("  seconds, with starting and loading", info$seconds[["total"]])
  }
}

if (runs("workers")) {
  fit_on <- function(count) {
    function() {
      info <- fit_info(on_workers(count, 4, 1e6, device = "cpu", threads = 1))
      print(c(workers = count, round(info$seconds, 1)))
    }
  }
  times <- median_seconds(fit_on(1), fit_on(2), runs = 3)
  report("4 million rows, one worker of one thread, s", times[[1]])
  report("  two workers, s", times[[2]])
  report("  times faster", times[[1]] / times[[2]], 1.7, at_least = TRUE)
}

if (runs("files")) {
  files <- file.path(tempdir(), paste0(1:40, ".rds"))
  for (i in seq_along(files)) {
    saveRDS(simulator(5e5)(i), files[[i]], compress = FALSE)
  }
  reset_peak_memory()
  fit <- fit_logit_gpu(sharded_data(files, readRDS), seed = 1, refresh = 0)
  info <- fit_info(fit)
  cat("The fit used", info$device, "\n")
  peak <- process_memory("VmHWM") / 1e6
  report("20 million rows in 40 files, the process's peak, MB", peak, 1000)
  report("  seconds", info$seconds[["total"]])
  report("  passes over the files", info$round_trips)
  report("  lowest bulk ESS", lowest_ess(fit))
}
