# From checked input to draws.

clock <- function() as.double(Sys.time())

# Returns cpp_fit()'s result, the `place` that gave it, and when it `started`.
run_sampler <- function(data, model, settings, request) {
  tryCatch(
    run_somewhere(request, settings$threads, function(place) {
      if (place$backend == "native") {
        check_native_memory(data)
      }
      progress <- progress_bar(settings$quiet, environment())
      started <- clock()
      result <- cpp_fit(data, model, settings, place$target, progress)
      c(result, list(place = place, started = started))
    }),
    "bayesgpu::ModelError" = function(e) {
      abort(
        "model",
        "{why}",
        "Check `init`, the priors and the weights. Under a link with a
         boundary, give an `init` at which every row's mean is allowed.",
        why = conditionMessage(e)
      )
    },
    "bayesgpu::ImproperError" = function(e) {
      abort_improper(
        paste(
          "The data does not bound some parameter with a flat prior, as when",
          "columns are collinear or separate the outcomes"
        ),
        "Use a proper prior, such as `prior_normal()`."
      )
    },
    "std::bad_alloc" = function(e) {
      abort(
        "memory",
        "The fit ran out of memory.",
        "Free some, or use fewer rows, columns or draws."
      )
    }
  )
}

# Returns the function that the core calls. cli shows the bar once a run has
# lasted a moment, and removes it when the function that owns `frame` ends.
progress_bar <- function(quiet, frame) {
  id <- NULL
  function(done, warmup, total) {
    if (quiet) {
      return()
    }
    id <<- id %||%
      cli::cli_progress_bar(
        total = total,
        .envir = frame,
        format = paste(
          "{cli::pb_status} {cli::pb_bar} {cli::pb_percent} |",
          "{cli::pb_eta} left"
        )
      )
    status <- if (done < warmup) "Warming up" else "Sampling"
    cli::cli_progress_update(
      set = min(done, total - 1),
      status = status,
      id = id,
      .envir = frame
    )
  }
}

# Every phase is named, whether or not it ran. Whatever came before the core's
# own clock started is counted as `checks` or, from `placed` on, as `device`.
phase_seconds <- function(result, called, placed) {
  seconds <- c(
    checks = placed - called,
    device = result$started - placed,
    data = 0,
    mode = 0,
    warmup = 0,
    sampling = 0,
    diagnostics = 0
  )
  timed <- tapply(result$phases$duration, result$phases$name, sum)
  seconds[names(timed)] <- seconds[names(timed)] + as.vector(timed)
  c(seconds, total = clock() - called)
}
