# Where a fit runs: the places to try, in order, and what to say on moving on.

# Checks the arguments without touching a driver.
check_placement <- function(device, opencl_ids, precision) {
  check_choice(precision, "precision", c("auto", "double", "single"))
  words <- c("auto", "gpu", "cpu", "opencl")
  if (!is_number(device) && !(is_string(device) && device %in% words)) {
    allowed <- paste(value_text(words), "or one `id` from `gpu_devices()`")
    abort_argument("device", allowed, device)
  }
  if (!is.null(opencl_ids)) {
    check_opencl_ids(opencl_ids, device)
  }
  list(device = device, opencl_ids = opencl_ids, precision = precision)
}

check_opencl_ids <- function(ids, device) {
  if (!is.numeric(ids) || length(ids) != 2 || anyNA(ids)) {
    abort_argument("opencl_ids", "a zero-based `c(platform, device)`", ids)
  }
  if (is.numeric(device) || device == "cpu") {
    abort_input("Give `device` or `opencl_ids`, not both.")
  }
}

# The rows of the device table that a request allows, best first.
requested_devices <- function(request) {
  devices <- opencl_state()$devices
  devices <- devices[order(devices$rank), ]
  if (!is.null(request$opencl_ids)) {
    wanted <- vapply(devices$opencl_ids, \(x) all(x == request$opencl_ids), NA)
    devices <- devices[wanted, ]
  } else if (is.numeric(request$device)) {
    devices <- devices[devices$id == request$device, ]
  }
  if (request$device == "gpu" || is_automatic(request)) {
    devices <- devices[devices$type == "gpu", ]
  }
  devices
}

is_automatic <- function(request) {
  request$device == "auto" && is.null(request$opencl_ids)
}

abort_no_device <- function(request) {
  named <- is.numeric(request$device) || !is.null(request$opencl_ids)
  abort(
    "device",
    if (named && nrow(gpu_devices()) > 0) {
      "No {kind} has that id. `gpu_devices()` lists the devices."
    } else {
      "There is no {kind} to use: {no_device_reason()}."
    },
    "Run `check_gpu_toolchain()`, or use `device = \"cpu\"`.",
    kind = if (request$device == "gpu") "GPU" else "OpenCL device"
  )
}

native_place <- function(threads) {
  name <- sprintf(
    ngettext(threads, "CPU, %d thread, %s", "CPU, %d threads, %s"),
    threads,
    cpp_machine()$instructions
  )
  list(
    device = name,
    device_type = "cpu",
    backend = "native",
    precision = "double",
    target = NULL
  )
}

opencl_place <- function(device, precision) {
  list(
    device = device$name,
    device_type = if (device$type == "cpu") "cpu" else "gpu",
    backend = "opencl",
    precision = precision,
    pci = device$pci,
    target = opencl_target(device, precision)
  )
}

first_precision <- function(device, precision, prefer_double = FALSE) {
  if (precision != "auto") {
    return(precision)
  }
  usable <- c("fast", if (isTRUE(prefer_double)) "slow")
  if (device$double_precision %in% usable) "double" else "single"
}

# Calls `attempt(place)` until one succeeds, and returns its result.
run_somewhere <- function(request, threads, attempt) {
  if (request$device == "cpu") {
    if (request$precision == "single") {
      inform("precision", "The CPU back end always uses double precision.")
    }
    return(attempt(native_place(threads)))
  }
  devices <- requested_devices(request)
  if (nrow(devices) == 0) {
    if (!is_automatic(request)) {
      abort_no_device(request)
    }
    inform(
      "device",
      "Using the CPU: {no_device_reason()}. See `check_gpu_toolchain()`."
    )
  }
  for (i in seq_len(nrow(devices))) {
    device <- devices[i, ]
    result <- catch_failure(run_on_device(device, request, attempt))
    if (!inherits(result, "error")) {
      return(result)
    }
    report_failure(result, device, request, last = i == nrow(devices))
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

run_on_device <- function(device, request, attempt) {
  precision <- first_precision(device, request$precision, request$prefer_double)
  in_precision <- function(precision) {
    with_new_contexts(device, \() attempt(opencl_place(device, precision)))
  }
  if (device$double_precision == "none") {
    return(in_precision(precision))
  }
  tryCatch(in_precision(precision), "bayesgpu::PrecisionError" = function(e) {
    warn("precision", "Using double precision: {why}.", why = first_line(e))
    in_precision("double")
  })
}

max_contexts <- 3

# Only a driver's own error earns another try. A device that gave wrong numbers
# may give more, and not all of them would be caught.
with_new_contexts <- function(device, attempt) {
  faults <- list()
  repeat {
    result <- tryCatch(attempt(), "bayesgpu::DriverError" = identity)
    if (!inherits(result, "error")) {
      break
    }
    ids <- device$opencl_ids[[1]]
    cpp_forget_context(ids[[1]], ids[[2]])
    faults <- c(faults, list(result))
    # The first error names the cause, and later ones only its effects.
    if (length(faults) == max_contexts) stop(faults[[1]])
  }
  if (length(faults) > 0) {
    warn(
      "device",
      "{name} failed, and the work went on in a new context: {why}.",
      name = device$name,
      why = first_line(faults[[1]])
    )
  }
  result
}

# Returns only if the fit may go on elsewhere. Too little precision sends it to
# the CPU from any device, unless the user asked for a GPU or an error.
report_failure <- function(failure, device, request, last) {
  coarse <- inherits(failure, "bayesgpu::PrecisionError")
  may_use_cpu <- is_automatic(request) || (coarse && request$device != "gpu")
  if (last && !may_use_cpu) {
    abort(
      "device",
      "{name} could not run the fit: {why}.",
      "Run `check_gpu_toolchain()`, or use `device = \"cpu\"`.",
      name = device$name,
      why = conditionMessage(failure)
    )
  }
  warn(
    if (coarse) "precision" else "device",
    "Using {other} in place of {name}: {why}.",
    other = if (last) "the CPU" else "the next device",
    name = device$name,
    why = first_line(failure)
  )
}
