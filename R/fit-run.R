# From checked input to draws.

clock <- function() as.double(Sys.time())

# A run outlasts its attempts, each of which goes on from where the last one
# stood. `data` is what the sampler reads. End it with close_run().
open_run <- function(data, core, settings) {
  left_out <- if (thins_levels(settings)) core$hierarchy$effects else 0
  list2env(list(
    pointer = cpp_open_run(settings, core$variables, left_out),
    data = data,
    core = core,
    settings = settings,
    heat = settings$heat,
    resumed_at = NA_integer_
  ))
}

close_run <- function(run) cpp_close_run(run$pointer)

# What the run has so far, which must have started.
run_result <- function(run) {
  stored_rows <- as_count(sum(run$place$split$rows))
  c(
    cpp_run_result(run$pointer, run$data, run$core, stored_rows),
    mget(c("place", "started", "resumed_at"), run),
    list(
      stored_rows = stored_rows,
      shards = run$shards$count %||% NA_integer_,
      round_trips = run$shards$workers$trips %||% NA_integer_,
      peak_temperature = run$heat$peak,
      seconds_paused = run$heat$paused
    )
  )
}

attempt_here <- function(run, place) {
  meant_for_devices <- length(place$targets) > 0
  resident <- run$resident
  if (length(place$targets) == 1 && !is.null(resident)) {
    whole <- cpp_share_rows(resident$data, place$targets, 1)
    place$resident <- if (whole == fitted_rows(resident$data)) resident
  }
  place <- split_rows(place, run$data)
  if (meant_for_devices) {
    note_overflow(place$split)
  }
  if (is.null(place$resident)) {
    test_kernels(run$data, place)
  }
  attempt_run(run, place, run$settings)
}

# `limits` says how to pace this process.
attempt_run <- function(run, place, limits) {
  settings <- run$settings
  show <- progress_bar(settings$quiet, environment())
  progress <- function(...) {
    note_failed_save(run)
    show(...)
  }
  run$place <- place
  run$started <- clock()
  with_pauses(place, limits, run$heat, function(pace) {
    cpp_fit(
      run$pointer,
      run$data,
      run$core,
      settings,
      place,
      progress,
      pace
    )
  })
}

# Takes the run to its end. Returns run_result(), and what cpp_fit() adds.
run_sampler <- function(run, request) {
  report <- tryCatch(
    if (is.null(run$data$totals)) {
      run_somewhere(request, run$settings$threads, \(x) attempt_here(run, x))
    } else {
      run_on_shards(run, request)
    },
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
    "bayesgpu::ExactFitError" = \(e) abort_exact_fit(),
    "std::bad_alloc" = function(e) {
      abort(
        "memory",
        "The fit ran out of memory.",
        "Free some, or use fewer rows, columns or draws."
      )
    }
  )
  c(report, run_result(run))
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
# `times$before` holds those of a fit that this one extends.
phase_seconds <- function(result, times) {
  seconds <- c(
    checks = times$placed - times$called,
    device = result$started - times$placed,
    data = 0,
    mode = 0,
    warmup = 0,
    sampling = 0,
    diagnostics = 0
  )
  for (i in seq_along(result$phases$name)) {
    name <- result$phases$name[[i]]
    seconds[[name]] <- seconds[[name]] + result$phases$duration[[i]]
  }
  c(seconds, total = clock() - times$called) + (times$before %||% 0)
}
