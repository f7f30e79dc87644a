# The path that all three fitting functions share.

# `arguments` is the fitting function's frame. `read()` returns the `design`
# that `build_model()` takes, with `notes` on how the input was read.
fit_model <- function(arguments, read) {
  called <- clock()
  settings <- check_settings(arguments)
  request <- check_placement(
    arguments$device,
    arguments$opencl_ids,
    arguments$precision
  )
  suppressMessages(
    fit_design(read(), arguments, settings, request, called),
    classes = if (settings$quiet) "bayesgpu_message" else character()
  )
}

fit_design <- function(design, arguments, settings, request, called) {
  model <- build_model(design, arguments, settings)
  settings$init <- check_init(arguments$init, settings$chains, model)
  core <- core_model(model, settings)
  for (note in c(design$notes, design$outcome$notes)) {
    inform("input", "{note}", note = note)
  }
  if (settings$prior_only) {
    reduced <- list(data = replace(model$data, "kept", list(numeric())))
    request <- check_placement("cpu", NULL, "auto")
  } else {
    warn_about_data(model)
    reduced <- reduce_data(model$data, model$family, settings$threads)
    # Heavy weights magnify rounding, and few rows leave no time to save.
    request$prefer_double <- reduced$method == "sufficient" ||
      reduced$method == "collapsed" && stored_entries(reduced$data) < 1e6
  }
  twins <- if (!core$find_collinear && !settings$prior_only) {
    twin_columns(model$data)
  }

  placed <- clock()
  result <- run_sampler(reduced$data, core, settings, request)
  result$rows <- fitted_rows(model$data)
  result$stored_rows <- fitted_rows(reduced$data)
  fit <- new_fit(result, describe_model(model, design, settings), settings)
  record <- complete_record(design, arguments)
  fit$recipe <- record$recipe
  fit["data"] <- list(if (settings$keep_data) record$data)
  fit$info$seconds <- phase_seconds(result, called, placed)
  if (!is.null(settings$trace)) {
    write_trace(settings$trace, result, called)
  }
  report_algorithm(fit$info, settings$algorithm)
  warn_collinear(c(result$collinear, twins), model)
  warn_default_auxiliaries(model, fit)
  problems <- fit_problems(fit)
  for (problem in problems) {
    warn_lines(problem$topic, c(problem$finding, problem$remedy))
  }
  if (length(problems) > 0) {
    warn_far_values(model$predictors, model$columns)
  }
  fit
}
