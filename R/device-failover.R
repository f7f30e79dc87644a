# What to do when a device fails: a new context, double precision, the next
# device, and last the CPU.

# Returns the result of the first of the `candidates` that works, or else of
# `on_cpu()`. A candidate has a `name`, and says whether it `has_double`.
# `attempt(precision)` does the work there, and `forget()` drops its contexts.
fail_over <- function(candidates, request, on_cpu) {
  for (i in seq_along(candidates)) {
    one <- candidates[[i]]
    in_precision <- function(precision) {
      with_new_contexts(one$name, \() one$attempt(precision), one$forget)
    }
    result <- catch_failure(
      if (one$has_double) {
        or_in_double(in_precision, request$precision)
      } else {
        in_precision(request$precision)
      }
    )
    if (!inherits(result, "error")) {
      return(result)
    }
    report_failure(result, one$name, request, i == length(candidates))
  }
  on_cpu()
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

or_in_double <- function(in_precision, precision) {
  tryCatch(in_precision(precision), "bayesgpu::PrecisionError" = function(e) {
    warn("precision", "Using double precision: {why}.", why = first_line(e))
    in_precision("double")
  })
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
# the CPU from any device, unless the user asked for a GPU or an error. A
# device is `optional` if the user did not choose it.
report_failure <- function(failure, name, request, last) {
  coarse <- inherits(failure, "bayesgpu::PrecisionError")
  may_use_cpu <- is_automatic(request) ||
    isTRUE(request$optional) ||
    (coarse && !asks_for(request, "gpu"))
  if (last && !may_use_cpu) {
    abort(
      "device",
      "{name} could not do the work: {why}.",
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
