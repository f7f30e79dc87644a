# Where a fit runs: the places to try, in order, and what to say on moving on.

# A place has a `targets` entry for each of its `devices`, and the `shares` that
# were asked for them. The native back end takes the rows that they do not.
native_place <- function(threads) list(threads = threads, targets = list())

opencl_place <- function(devices, precisions, shares, threads) {
  devices$precision <- precisions
  list(
    threads = threads,
    devices = devices,
    shares = shares,
    targets = lapply(seq_along(precisions), function(i) {
      opencl_target(devices[i, ], precisions[[i]])
    })
  )
}

first_precision <- function(devices, precision, prefer_double = FALSE) {
  if (precision != "auto") {
    return(rep(precision, nrow(devices)))
  }
  usable <- c("fast", if (isTRUE(prefer_double)) "slow")
  ifelse(devices$double_precision %in% usable, "double", "single")
}

# Calls `attempt(place)` until one succeeds, and returns its result.
run_somewhere <- function(request, threads, attempt) {
  if (asks_for(request, "cpu")) {
    if (request$precision == "single") {
      inform("precision", "The CPU back end always uses double precision.")
    }
    return(attempt(native_place(threads)))
  }
  teams <- seated(requested_teams(request), request$seat)
  if (length(teams) == 0) {
    if (!is_automatic(request)) {
      abort_no_device(request)
    }
    inform(
      "device",
      "Using the CPU: {no_device_reason()}. See `check_gpu_toolchain()`."
    )
  }
  for (i in seq_along(teams)) {
    devices <- teams[[i]]
    result <- catch_failure(run_on_devices(devices, request, threads, attempt))
    if (!inherits(result, "error")) {
      return(result)
    }
    report_failure(result, team_name(devices), request, i == length(teams))
  }
  attempt(native_place(threads))
}

# The value of `code`, or the error that blames the device.
catch_failure <- function(code) {
  tryCatch(
    code,
    "bayesgpu::DeviceError" = identity,
    "bayesgpu::DriverError" = identity,
    "bayesgpu::PrecisionError" = identity
  )
}

run_on_devices <- function(devices, request, threads, attempt) {
  check_share_count(request$shares, nrow(devices))
  in_precision <- function(precision) {
    precisions <- first_precision(devices, precision, request$prefer_double)
    place <- opencl_place(devices, precisions, request$shares, threads)
    with_new_contexts(
      team_name(devices),
      \() attempt(place),
      \() forget_contexts(devices)
    )
  }
  if (any(devices$double_precision == "none")) {
    if (isTRUE(request$needs_double)) {
      why <- "single precision is too coarse, and it has no double"
      stop(errorCondition(why, class = "bayesgpu::PrecisionError"))
    }
    return(in_precision(request$precision))
  }
  or_in_double(in_precision, request$precision)
}

or_in_double <- function(in_precision, precision) {
  tryCatch(in_precision(precision), "bayesgpu::PrecisionError" = function(e) {
    warn("precision", "Using double precision: {why}.", why = first_line(e))
    in_precision("double")
  })
}

# Compares each device's kernels with the host on made-up rows, once for each
# kind of data in the life of its context.
test_kernels <- function(data, place) {
  optional <- lengths(data[c("weights", "offset", "sparse")]) > 0
  shape <- c(stored_columns(data), data$intercept, data$sparse$first, optional)
  for (i in seq_along(place$targets)) {
    target <- place$targets[[i]]
    program <- target[c("opencl_ids", "single", "kernel_folder")]
    kernels <- toString(unlist(c(program, data$family, shape)))
    if (!kernels %in% the$tested) {
      target$memory <- place$devices$memory[[i]]
      cpp_self_test(data, target)
      the$tested <- c(the$tested, kernels)
    }
  }
}

forget_contexts <- function(devices) {
  the$tested <- NULL
  for (ids in devices$opencl_ids) {
    cpp_forget_context(ids[[1]], ids[[2]])
  }
}

max_contexts <- 3

# Only a driver's own error earns another try. A device that gave wrong numbers
# may give more, and not all of them would be caught.
with_new_contexts <- function(name, attempt, forget) {
  faults <- list()
  repeat {
    result <- tryCatch(attempt(), "bayesgpu::DriverError" = identity)
    if (!inherits(result, "error")) {
      break
    }
    forget()
    faults <- c(faults, list(result))
    # The first error names the cause, and later ones only its effects.
    if (length(faults) == max_contexts) stop(faults[[1]])
  }
  if (length(faults) > 0) {
    warn(
      "device",
      "{name} failed, and the work went on in a new context: {why}.",
      name = name,
      why = first_line(faults[[1]])
    )
  }
  result
}

# Returns only if the fit may go on elsewhere. Too little precision sends it to
# the CPU from any device, unless the user asked for a GPU or an error.
report_failure <- function(failure, name, request, last) {
  coarse <- inherits(failure, "bayesgpu::PrecisionError")
  may_use_cpu <- is_automatic(request) || (coarse && !asks_for(request, "gpu"))
  if (last && !may_use_cpu) {
    abort(
      "device",
      "{name} could not run the fit: {why}.",
      "Run `check_gpu_toolchain()`, or use `device = \"cpu\"`.",
      name = name,
      why = conditionMessage(failure)
    )
  }
  warn(
    if (coarse) "precision" else "device",
    "Using {other} in place of {name}: {why}.",
    other = if (last) "the CPU" else "the next device",
    name = name,
    why = first_line(failure)
  )
}
