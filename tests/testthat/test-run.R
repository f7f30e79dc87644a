data <- simulate_logit()

test_back_ends(
  "a trace holds the phases, and a device's commands",
  \(where) {
    path <- file.path(withr::local_tempdir(), "a {trace}.json")
    fit <- function(...) {
      quick_fit(
        data$x,
        data$y,
        device = where$device,
        precision = "double",
        algorithm = "nuts",
        ...
      )
    }
    traced <- fit(trace = path)
    expect_same_draws(traced, fit())
    events <- jsonlite::fromJSON(path)$traceEvents
    events <- events[events$ph == "X", ]
    phases <- events[events$cat == "phase", ]
    expect_true(all(c("data", "mode", "warmup", "sampling") %in% phases$name))
    expect_true(all(events$dur >= 0 & events$ts >= 0))
    sweeps <- events[events$name == "sweep", ]
    if (where$device == "cpu") {
      expect_identical(nrow(events), nrow(phases))
    } else {
      expect_gte(nrow(sweeps), fit_info(traced)$passes)
      expect_setequal(events$cat, c("phase", "kernel", "transfer"))
      expect_lt(max(sweeps$ts), max(phases$ts + phases$dur))
    }
  },
  which = c("native", "OpenCL, double")
)

test_that("a trace that cannot be written is refused before the fit", {
  missing <- file.path(tempfile(), "trace.json")
  expect_input_error(
    quick_fit(data$x, data$y, trace = missing),
    "cannot be written"
  )
  expect_input_error(
    quick_fit(data$x, data$y, trace = tempdir()),
    "cannot be written"
  )
})

for (algorithm in c("nuts", "independence")) {
  test_back_ends(
    paste(algorithm, "shows its progress, and stops on Ctrl-C"),
    \(where) {
      skip_on_cran()
      skip_on_os("windows")
      process <- callr::r_bg(
        function(data, device, algorithm) {
          options(cli.progress_show_after = 0)
          fit <- function(...) {
            bayesgpu::fit_logit_gpu(data$x, data$y, device = device, ...)
          }
          outcome <- tryCatch(
            fit(iter_sampling = 1e9, thin = 1e6, algorithm = algorithm),
            interrupt = function(e) "interrupted"
          )
          list(outcome, nobs(fit()))
        },
        list(data, where$device, algorithm)
      )
      withr::defer(process$kill())

      shown <- ""
      deadline <- Sys.time() + 120
      while (
        !grepl("left", shown) && process$is_alive() && Sys.time() < deadline
      ) {
        process$poll_io(1000)
        shown <- paste0(shown, process$read_error())
      }
      expect_match(shown, "(Warming up|Sampling).*% \\|.* left")
      process$interrupt()
      process$wait(120000)
      expect_identical(process$get_result(), list("interrupted", 200L))
    },
    which = c("native", "OpenCL, double")
  )
}

test_that("a forked process fits on the CPU, and refuses a used device", {
  skip_on_os("windows")
  skip_without_opencl()
  results <- in_new_process(
    function(data) {
      fit <- function(device) {
        bayesgpu::fit_logit_gpu(data$x, data$y, device = device, seed = 1)$draws
      }
      fit("opencl")
      c(
        list(fit("cpu")),
        parallel::mclapply(
          c("cpu", "opencl"),
          function(device) {
            tryCatch(fit(device), error = conditionMessage)
          },
          mc.cores = 2
        )
      )
    },
    list(simulate_logit(8000))
  )
  expect_identical(results[[2]], results[[1]])
  expect_match(results[[3]], "was forked")
})

test_that("R CMD check gets two threads at most", {
  local_replacement("cpp_machine", function() list(cores = 64))
  local_replacement("cgroup_limit", function(name) c(1250, 100))
  withr::local_envvar("_R_CHECK_PACKAGE_NAME_" = "")
  expect_identical(usable_cores(), 13L)
  withr::local_envvar("_R_CHECK_PACKAGE_NAME_" = "bayesgpu")
  expect_identical(usable_cores(), 2L)
})
