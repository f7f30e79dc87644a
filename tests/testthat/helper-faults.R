# Faults in OpenCL calls, through the layer in fixtures/faults.cpp.
# bench/survival.R uses these too.

fault_kinds <- c(once = 0L, lost = 1L, dead = 2L, wrong = 3L)

build_fault_layer <- function(source, library = tempfile(fileext = ".so")) {
  flags <- "-std=c++17 -shared -fPIC -Wall -Wextra -Werror -o"
  stopifnot(system2("c++", c(flags, shQuote(c(library, source)))) == 0)
  library
}

# The rest is for a process that has the layer in OPENCL_LAYERS.

call_layer <- function(name, first, second) {
  .C(
    getNativeSymbolInfo(name, dyn_layer()),
    as.integer(first),
    as.integer(second)
  )
}

dyn_layer <- function() {
  path <- Sys.getenv("OPENCL_LAYERS")
  getLoadedDLLs()[[sub("\\.so$", "", basename(path))]] %||% dyn.load(path)
}

# Returns the `value` of `code` or its `error`, its `warnings`, the `calls` that
# it made and the `references` to OpenCL objects that are left.
with_fault <- function(call, kind, code) {
  call_layer("plan_fault", call, fault_kinds[[kind]])
  on.exit(call_layer("plan_fault", 0, 0))
  warnings <- character()
  outcome <- withCallingHandlers(
    tryCatch(list(value = code), bayesgpu_device_error = \(e) {
      list(error = conditionMessage(e))
    }),
    bayesgpu_device_warning = function(w) {
      warnings <<- c(warnings, conditionMessage(w))
      invokeRestart("muffleWarning")
    }
  )
  counts <- call_layer("read_counts", 0, 0)
  c(
    outcome,
    list(warnings = warnings, calls = counts[[1]], references = counts[[2]])
  )
}

forget_all_contexts <- function() {
  bayesgpu:::forget_contexts(bayesgpu::gpu_devices())
}

# Fails each of `work()`'s calls that `pick(count)` names. Returns a row for
# each: whether the result was the `same` or else `refused`, whether the user
# was `told`, the references `leaked`, and whether the `next_one` was right.
sweep_faults <- function(work, kind, pick = seq_len) {
  work()
  forget_all_contexts()
  clean <- with_fault(0, kind, work())
  forget_all_contexts()
  rows <- lapply(pick(clean$calls), function(call) {
    outcome <- with_fault(call, kind, work())
    following <- with_fault(0, kind, work())
    forget_all_contexts()
    data.frame(
      call = call,
      same = identical(outcome$value, clean$value),
      refused = !is.null(outcome$error),
      told = any(grepl("CL_[A-Z_]+ ", c(outcome$warnings, outcome$error))),
      leaked = with_fault(0, kind, NULL)$references,
      next_one = identical(following$value, clean$value)
    )
  })
  do.call(rbind, rows)
}

# Runs `code(...)` in such a process, where the tests' helpers are at hand.
with_fault_layer <- local({
  layer <- NULL
  function(code, ...) {
    skip_without_opencl()
    testthat::skip_on_os(c("windows", "mac"))
    testthat::skip_if_not(file.exists("/usr/include/CL/cl_layer.h"))
    layer <<- layer %||%
      build_fault_layer(testthat::test_path("fixtures", "faults.cpp"))
    with_helpers(code, ..., env = c(OPENCL_LAYERS = layer))
  }
})
