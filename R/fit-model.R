# The path that all three fitting functions share.

# `arguments` is the fitting function's frame. `read()` returns the `design`
# that `build_model()` takes, with `notes` on how the input was read.
fit_model <- function(arguments, read) {
  called <- clock()
  settings <- check_settings(arguments)
  request <- check_placement(
    arguments$device,
    arguments$opencl_ids,
    arguments$precision,
    arguments$device_share
  )
  the$interrupted <- NULL
  quietly(
    settings$quiet,
    fit_design(read(), arguments, settings, request, called)
  )
}

check_x_and_y <- function(no_x, no_y, x) {
  if (no_x || !is_sharded(x) && no_y) {
    abort_input("Give the predictors as `X` and the outcome as `y`.")
  }
}

fit_xy <- function(arguments, given, family, intercept, stan_names) {
  x <- arguments$X
  if (!is_sharded(x)) {
    return(fit_model(arguments, function() {
      matrix_design(x, given, family, intercept, stan_names)
    }))
  }
  crew <- new_crew(x$cluster)
  on.exit(dismiss(crew))
  fit_model(arguments, function() {
    check_sharded_arguments(x, arguments, given, family)
    sharded_design(x, crew, family, intercept, stan_names, arguments$threads)
  })
}

fit_design <- function(design, arguments, settings, request, called) {
  model <- build_model(design, arguments, settings)
  if (is.null(arguments$adapt_delta) && has_group_slopes(model)) {
    settings$adapt_delta <- 0.95
  }
  settings$init <- check_init(arguments$init, settings$chains, model)
  for (note in c(design$notes, design$outcome$notes)) {
    inform("input", "{note}", note = note)
  }
  if (!settings$prior_only) {
    warn_about_data(model)
  }
  record <- complete_record(design, arguments)
  settings$keep_data <- settings$keep_data && is.null(design$shards)
  about <- list(
    model = describe_model(model, design, settings),
    recipe = record$recipe,
    data = if (settings$keep_data) record$data
  )
  core <- core_model(model, settings)
  twins <- if (!core$find_collinear && !settings$prior_only) {
    twin_columns(model$fixed_data)
  }
  sampled <- sample_model(model, core, about, settings, request, called)
  fit <- sampled$fit
  warn_collinear(c(sampled$collinear, twins), model)
  warn_default_auxiliaries(model, fit)
  if (warn_problems(fit)) {
    warn_far_values(model$predictors, model$columns)
  }
  fit
}

# Returns the `fit`, and the sets of `collinear` columns. `about` is as
# new_fit() takes it, and `earlier` a fit whose chains to go on with.
sample_model <- function(
  model,
  core,
  about,
  settings,
  request,
  called,
  earlier = NULL
) {
  rows <- sampled_rows(model, settings)
  # A cluster's devices may not be this machine's, and so few rows need none.
  if (settings$prior_only || !is.null(model$shards) && rows$heavy) {
    request <- check_placement("cpu", NULL, "auto")
  }
  request$prefer_double <- isTRUE(request$prefer_double) ||
    !is.null(core$hierarchy) ||
    rows$heavy
  about$rows <- as_count(fitted_rows(model$data))
  run <- open_run(rows$data, core, settings)
  on.exit(close_run(run))
  run$shards <- model$shards
  if (!is.null(earlier)) {
    load_state(run, earlier)
  }
  if (!is.null(settings$checkpoint)) {
    attach_checkpoint(run, run_identity(model, settings, earlier))
  }

  times <- list(
    called = called,
    placed = clock(),
    before = earlier$info$seconds
  )
  result <- NULL
  on.exit(if (is.null(result)) keep_interrupted(run, about, times), TRUE, FALSE)
  result <- run_sampler(run, request)
  the$interrupted <- NULL

  fit <- new_fit(result, about, run$settings)
  fit["state"] <- list(if (settings$keep_data) dump_state(run))
  fit$info$seconds <- phase_seconds(result, times)
  if (!is.null(settings$trace)) {
    write_trace(settings$trace, result, called)
  }
  warn_about_checkpoint(run, result$dropped_draws)
  report_algorithm(fit$info, settings$algorithm)
  list(fit = fit, collinear = result$collinear)
}

# The `data` that the sampler reads, and whether it has a few `heavy` rows.
# Their weights magnify rounding, and leave single precision no time to save.
sampled_rows <- function(model, settings) {
  data <- model$data
  if (settings$prior_only) {
    data[c("kept", "totals")] <- list(numeric(), NULL)
    return(list(data = data, heavy = FALSE))
  }
  if (!is.null(model$shards)) {
    small <- is_linear_model(model$family) && triangle_pays(data)
    if (small) {
      data <- shards_as_triangle(model$shards$crew, data)
    } else if (is.null(model$shards$crew$cluster)) {
      refuse_nuts(settings$algorithm, model$priors$beta)
    }
    return(list(data = data, heavy = small))
  }
  reduced <- reduce_data(data, model$family, settings$threads)
  heavy <- reduced$method == "sufficient" ||
    reduced$method == "collapsed" && stored_entries(reduced$data) < 1e6
  list(data = reduced$data, heavy = heavy)
}
