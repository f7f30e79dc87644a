# Where a fit runs: the places to try, in order.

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

# Whether the user chose devices that are not to use doubles, or cannot.
must_be_single <- function(request) {
  if (is_automatic(request) || asks_for(request, "cpu")) {
    return(FALSE)
  }
  best <- requested_sets(request)[1][[1]]
  request$precision == "single" || any(best$double_precision == "none")
}

# A request may say what `work` it is for. Then `"auto"` leaves out the devices
# that would be slower than the CPU, and starts no driver if all would be.
sets_to_try <- function(request) {
  weighs <- is_automatic(request) && !is.null(request$work)
  if (weighs && !device_pays(request$work)) {
    return(list())
  }
  sets <- for_local_rank(requested_sets(request), request$local_rank)
  if (length(sets) == 0) {
    if (!is_automatic(request)) {
      abort_no_device(request)
    }
    inform(
      "device",
      "Using the CPU: {no_device_reason()}. See `check_gpu_toolchain()`."
    )
  }
  pays <- function(device) {
    chosen <- first_precision(device, request$precision, request$prefer_double)
    device_pays(request$work, multiply_add_time(device, chosen))
  }
  if (weighs) Filter(pays, sets) else sets
}

# Calls `attempt(place)` until one succeeds, and returns its result.
run_somewhere <- function(request, threads, attempt) {
  if (asks_for(request, "cpu")) {
    if (request$precision == "single") {
      inform("precision", "The CPU back end always uses double precision.")
    }
    return(attempt(native_place(threads)))
  }
  candidates <- lapply(sets_to_try(request), function(devices) {
    check_share_count(request$shares, nrow(devices))
    has_double <- all(devices$double_precision != "none")
    list(
      name = set_name(devices),
      has_double = has_double,
      forget = \() forget_contexts(devices),
      attempt = function(precision) {
        if (!has_double && isTRUE(request$needs_double)) {
          why <- "this needs double precision, and it has none"
          stop(errorCondition(why, class = "bayesgpu::PrecisionError"))
        }
        precisions <- first_precision(devices, precision, request$prefer_double)
        attempt(opencl_place(devices, precisions, request$shares, threads))
      }
    )
  })
  fail_over(candidates, request, \() attempt(native_place(threads)))
}

# Compares each device's kernels with the host on made-up rows, once for each
# program in the life of its context.
test_kernels <- function(data, place) {
  for (i in seq_along(place$targets)) {
    whole <- replace(place$targets[[i]], "memory", place$devices$memory[[i]])
    cpp_self_test(data, whole)
  }
}

forget_contexts <- function(devices) {
  for (ids in devices$opencl_ids) {
    cpp_forget_context(ids[[1]], ids[[2]])
  }
}
