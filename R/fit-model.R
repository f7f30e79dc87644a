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
  noting_warnings(settings, function(settings) {
    fit_design(read(), arguments, settings, request, called)
  })
}

# Returns `fit(settings)`, with the topics of its `warnings` for the verdict.
# Until then they are in `settings$noted`.
noting_warnings <- function(settings, fit, earlier = character()) {
  noted <- settings$noted <- list2env(list(topics = earlier))
  result <- withCallingHandlers(
    with_decimal_point(quietly(settings$quiet, fit(settings))),
    bayesgpu_warning = function(w) {
      noted$topics <- union(noted$topics, condition_topic(w))
    }
  )
  result$warnings <- intersect(noted$topics, names(warning_labels))
  result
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
  model <- build_model(design, settings)
  given <- given_priors(arguments, model)
  settings$opened <- open_checkpoint(settings$checkpoint)
  on.exit(close_checkpoint(settings$opened))
  start <- starting_point(model, given$by_role, settings)
  priors <- c(given$by_role, start$defaults)
  model <- with_priors(model, priors, given$named, settings)
  settings$key <- start$key %||% random_key(model, settings, start$hash)
  settings$mode_jumps <- start$mode_jumps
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
  if (!is.null(design$shards)) {
    settings$keep_data <- FALSE
  }
  record <- complete_record(design, arguments, settings$keep_data)
  about <- list(
    model = describe_model(model, design, settings),
    recipe = record$recipe,
    data = record$data
  )
  core <- core_model(model, settings)
  twins <- if (!core$find_collinear && !settings$prior_only) {
    twin_columns(model$fixed_data)
  }
  sampled <- sample_model(model, core, about, settings, request, called)
  fit <- sampled$fit
  warn_collinear(c(sampled$collinear, twins), model)
  if (!settings$prior_only) {
    fit$conflicts <- conflicting_priors(model, fit$draws, sampled$prior_scores)
  }
  if (warn_problems(fit)) {
    warn_far_values(model$predictors, model$columns)
  }
  fit
}

# The `defaults` for the priors that were not given, the `hash` of the rows, and
# whether to make `mode_jumps`. A run that resumes has those that it began with,
# and its `key`.
starting_point <- function(model, given, settings) {
  roles <- setdiff(prior_roles(model), names(given))
  stored <- stored_start(settings$opened, model, roles)
  # The workers learn their shards' levels from this pass, so it is always made.
  sums <- measure_rows(model, if (is.null(stored)) roles, settings$threads)
  stored %||%
    list(
      defaults = default_priors(model, roles, sums, settings$threads),
      hash = sums$hash,
      mode_jumps = TRUE
    )
}

# Fits of other data, or of another model, must not share their random numbers:
# their draws would move together, and differences would look too certain.
random_key <- function(model, settings, hash) {
  family <- model$data$family
  digits <- cpp_hash_numbers(as.double(c(
    settings$seed,
    hash,
    utf8ToInt(paste(family$name, family$link)),
    length(all_variables(model)),
    model$data$intercept,
    settings$prior_only,
    signif(given_prior_numbers(model), 6)
  )))
  as.double(paste0("0x", substr(digits, 1, 8)))
}

# Returns the `fit`, the sets of `collinear` columns and the `prior_scores`.
# `about` is as new_fit() takes it, and `earlier` a fit whose chains to go on
# with.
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
  on.exit(if (!identical(the$interrupted$run, run)) close_run(run))
  run$shards <- model$shards
  if (!is.null(earlier)) {
    load_state(run, earlier)
  }
  if (!is.null(settings$checkpoint)) {
    attach_checkpoint(run, model, run_identity(model, settings, earlier))
  }

  times <- list(
    called = called,
    placed = clock(),
    before = earlier$info$seconds
  )
  result <- NULL
  on.exit(if (is.null(result)) keep_interrupted(run, about, times), TRUE, FALSE)
  result <- run_sampler(run, request)
  forget_interrupted()

  fit <- new_fit(result, about, run$settings)
  fit["state"] <- list(if (!is.null(about$data)) dump_state(run))
  fit$info$seconds <- phase_seconds(result, times)
  if (!is.null(settings$trace)) {
    write_trace(settings$trace, result, called)
  }
  warn_about_checkpoint(run, result$dropped_draws)
  report_algorithm(fit$info, settings$algorithm)
  c(list(fit = fit), result[c("collinear", "prior_scores")])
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
