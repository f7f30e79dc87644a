# Work on drivers, done in a child process: it may crash or hang, and R may not.

# Runs one of `probe_tasks`. Returns the `results` that it reported before it
# ended and, unless it finished, the `failure`, and whether it `died`.
probe <- function(task, argument = NULL) {
  folder <- tempfile("probe", tempdir(check = TRUE))
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  saved <- file.path(folder, "results.rds")
  seconds <- getOption("bayesgpu.probe_seconds", 60)
  outcome <- tryCatch(
    callr::r(
      probe_child,
      list(task, argument, the$skipped_icds, saved),
      libpath = c(dirname(system.file(package = "bayesgpu")), .libPaths()),
      user_profile = FALSE,
      # Its temporary folder goes inside ours, in case it is killed.
      env = c(callr::rcmd_safe_env(), TMPDIR = folder),
      timeout = seconds,
      package = TRUE
    ),
    error = identity
  )
  results <- if (file.exists(saved)) readRDS(saved) else list()
  died <- is.null(results$ended)
  failure <- if (!died) {
    results$error
  } else if (inherits(outcome, "callr_timeout_error")) {
    paste("it hung: there was no answer in", seconds, "s")
  } else {
    status <- outcome$status %||% NA
    sprintf("it crashed the process that asked (exit status %d)", status)
  }
  list(results = results, failure = failure, died = died)
}

# Each result is saved at once, so that a later crash does not lose it.
probe_child <- function(task, argument, skipped_icds, saved) {
  the$skipped_icds <- skipped_icds
  the$is_probe <- TRUE
  # A stored program would hide a broken compiler.
  options(bayesgpu.cache = FALSE)
  results <- list()
  report <- function(...) {
    results <<- c(results, list(...))
    saveRDS(results, paste0(saved, ".part"))
    file.rename(paste0(saved, ".part"), saved)
  }
  report(started = TRUE)
  tryCatch(
    probe_tasks[[task]](argument, report),
    error = function(e) report(error = conditionMessage(e))
  )
  report(ended = TRUE)
}

# Each takes its argument and a function to report named results with.
probe_tasks <- list(
  # What a fit would find.
  devices = function(argument, report) do.call(report, opencl_state()),

  nvidia = function(registered, report) {
    report(library = unregistered_nvidia(registered))
  },

  # What one driver gives by itself.
  driver = function(library, report) {
    if (!nzchar(library)) {
      stop("the file names no library")
    }
    error <- cpp_library_load_error(library)
    if (nzchar(error)) {
      stop(error)
    }
    variables <- c(pocl_cache(), only_drivers(library))
    found <- with_environment(variables, cpp_devices())
    report(devices = device_table(found$devices), problems = found$problems)
  },
  kernels = function(id, report) {
    device <- opencl_state()$devices[id, ]
    precision <- first_precision(device, "auto")
    target <- opencl_target(device, precision)
    set.seed(1)
    # A card is timed on work for which one would use it.
    rows <- if (device$type == "gpu") 250000 else 50000
    x <- matrix(stats::rnorm(rows * 20), ncol = 20)
    y <- as.double(stats::rbinom(nrow(x), 1, stats::plogis(x[, 1])))
    family <- check_family("binomial")
    data <- new_data(matrix_design(x, list(y = y), family, TRUE), family)
    started <- clock()
    cpp_log_likelihood(data, target, matrix(0, 21))
    report(built = clock() - started, precision = precision)
    cpp_self_test(data, target)
    report(tested = TRUE)
    time_pass <- function(device) {
      info <- fit_info(suppressWarnings(fit_logit_gpu(
        x,
        y,
        iter_warmup = 0,
        iter_sampling = 20,
        algorithm = "nuts",
        device = device,
        refresh = 0
      )))
      sum(info$seconds[c("warmup", "sampling")]) / info$passes
    }
    pass <- c(device = time_pass(id), cpu = time_pass("cpu"))
    report(pass = pass, rows = rows)
  }
)

# A program's output, or NULL if it is missing, fails or takes too long.
run_program <- function(program, arguments) {
  if (!nzchar(Sys.which(program))) {
    return(NULL)
  }
  output <- suppressWarnings(system2(
    program,
    shQuote(arguments),
    stdout = TRUE,
    stderr = FALSE,
    timeout = 20
  ))
  if (is.null(attr(output, "status"))) output
}
