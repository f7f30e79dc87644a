# Runs that are killed, damaged or failed by their driver, and what the guards
# cost.
# Usage: Rscript bench/survival.R gpu|cpu [kills|files|faults|cost|heat]...
source("bench/common.R")
for (name in c("resume", "faults")) {
  source(sprintf("tests/testthat/helper-%s.R", name))
}
set.seed(1)
device <- c(commandArgs(TRUE), "cpu")[[1]]
opencl <- if (device == "gpu") "gpu" else "opencl"
fits <- resumable_fits()

# Kills come first, as this process must not have used OpenCL by then.
kills <- function() {
  runs <- NULL
  for (where in c("cpu", opencl)) {
    names <- c("nuts", "independence", "subsampled", "student", "boundary")
    for (name in names) {
      long <- name %in% c("independence", "subsampled")
      runs <- rbind(
        runs,
        kill_and_resume(
          fits[[name]],
          as.numeric(Sys.getenv("KILLS", "200")) / 10,
          device = where,
          iter_sampling = if (long) {
            2e4
          } else if (where == "cpu") {
            3000
          } else {
            300
          }
        )
      )
    }
  }
  report("Runs killed and resumed", nrow(runs))
  report(
    "  of which from a state in mid-run",
    sum(runs$done > 0 & runs$done < 1, na.rm = TRUE)
  )
  report("  of which ended with other draws", sum(!runs$same), 0)
}

files <- function() {
  for (name in c("nuts", "independence")) {
    fit <- function(...) {
      fits[[name]](
        ...,
        device = "cpu",
        chains = 1,
        iter_warmup = 2,
        iter_sampling = 3,
        max_treedepth = 1
      )
    }
    path <- tempfile()
    whole <- fit(checkpoint = path, checkpoint_every = 0)
    bytes <- readBin(path, "raw", file.size(path))
    judge <- \(changed) fit_from_bytes(fit, changed, whole)
    cut <- vapply(seq_along(bytes) - 1, \(n) judge(head(bytes, n)), "")
    changed <- replicate(1000, judge(change_bytes(bytes, sample(4, 1))))
    report(paste0(name, ": lengths it was cut to"), length(cut))
    report("  of which did not recover", sum(cut != "same"), 0)
    report("  of 1,000 with changed bytes, recovered", sum(changed == "same"))
    report(
      "  neither recovered nor refused",
      sum(!changed %in% c("same", "refused")),
      0
    )
  }
}

faults <- function() {
  layer <- build_fault_layer("tests/testthat/fixtures/faults.cpp")
  sweeps <- callr::r(
    function(device) {
      source("bench/common.R")
      source("tests/testthat/helper-resume.R")
      source("tests/testthat/helper-faults.R")
      fits <- resumable_fits()
      short <- function(name) {
        fits[[name]](
          device = device,
          chains = 2,
          iter_warmup = 2,
          iter_sampling = 3,
          max_treedepth = 1
        )
      }
      fit <- short("nuts")
      list(
        "NUTS, context lost" = sweep_faults(\() short("nuts")$draws, "lost"),
        "Independence, one call fails" = sweep_faults(
          \() short("independence")$draws,
          "once"
        ),
        "predict(), one call fails" = sweep_faults(
          \() predict(fit, device = device),
          "once"
        )
      )
    },
    list(opencl),
    env = c(callr::rcmd_safe_env(), OPENCL_LAYERS = layer)
  )
  for (name in names(sweeps)) {
    sweep <- sweeps[[name]]
    report(paste0(name, ": calls failed in turn"), nrow(sweep))
    report("  ended with the same result", sum(sweep$same))
    report(
      "  neither that nor a device error",
      sum(!sweep$same & !sweep$refused),
      0
    )
    report(
      "  leaked, or spoilt the next one",
      sum(sweep$leaked != 0 | !sweep$next_one),
      0
    )
  }
}

long_fit <- function() {
  problem <- headline_problem()
  function(iterations, ...) {
    fit_logit_gpu(
      problem$x,
      problem$y,
      ...,
      algorithm = "nuts",
      iter_sampling = iterations,
      seed = 1,
      device = device,
      refresh = 0
    )
  }
}

cost <- function() {
  fit <- long_fit()
  trial <- fit_info(fit(if (device == "gpu") 5000 else 300))
  cat(trial$device, "\n")
  iterations <- round(60 * trial$iter_sampling / trial$seconds[["sampling"]])
  times <- median_seconds(
    bare = \() fit(iterations, max_temperature = Inf, checkpoint_every = 1e9),
    guarded = \() fit(iterations, checkpoint = tempfile()),
    runs = 2
  )
  report("A run with no checkpoint or audit before its end, s", times[["bare"]])
  report("With a checkpoint and the guards, s", times[["guarded"]])
  report("  cost, %", 100 * (times[["guarded"]] / times[["bare"]] - 1), 2)
}

# Its limit is one that the card has just passed under load.
heat <- function() {
  fit <- long_fit()
  free <- fit(2e4)
  limit <- fit_info(free)$peak_temperature - 1
  guarded <- fit(2e4, max_temperature = limit)
  rested <- fit(2e4, max_load = 0.5)
  report("Peak with no pauses, degrees C", fit_info(free)$peak_temperature)
  report(
    paste("Peak with a limit of", limit),
    fit_info(guarded)$peak_temperature
  )
  report("  paused, s", fit_info(guarded)$seconds_paused)
  report(
    "Share of the time rested under max_load = 0.5",
    fit_info(rested)$seconds_paused / fit_info(rested)$seconds[["total"]]
  )
  same <- c(
    identical(guarded$draws, free$draws),
    identical(rested$draws, free$draws)
  )
  report("Runs whose draws changed", sum(!same), 0)
}

parts <- c("kills", "files", "faults", "cost", "heat"[device == "gpu"])
if (length(commandArgs(TRUE)) > 1) {
  parts <- intersect(parts, commandArgs(TRUE))
}
for (part in parts) {
  get(part)()
}
