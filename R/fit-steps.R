# The path that all three fitting functions share.

# `read()` returns the `design` that `build_model()` takes, with `notes` on how
# the input was read.
fit_model <- function(settings, read) {
  noting_warnings(settings, \(settings) fit_design(read(), settings))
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

fit_xy <- function(x, given, family, intercept, stan_names, settings) {
  if (!is_sharded(x)) {
    return(fit_model(settings, function() {
      matrix_design(x, given, family, intercept, stan_names)
    }))
  }
  check_sharded_arguments(given, family)
  check_passes(x, settings, family)
  workers <- new_workers(x$cluster)
  on.exit(release_workers(workers))
  threads <- settings$arguments$threads
  fit_model(settings, function() {
    sharded_design(x, workers, family, intercept, stan_names, threads)
  })
}

fit_design <- function(design, settings) {
  model <- build_model(design, settings)
  given <- given_priors(settings$arguments, model)
  settings$opened <- open_checkpoint(settings$checkpoint)
  on.exit(close_checkpoint(settings$opened))
  planned <- plan_fit(design, settings, model, given)
  fit <- sample_planned(planned)
  if (warn_problems(fit)) {
    warn_far_values(model$predictors, model$columns)
  }
  fit$shards <- design$shards$reference
  fit
}

# The `model` with its priors, the `settings` with what follows from it, and
# what the fit says `about` both.
plan_fit <- function(design, settings, model, given) {
  arguments <- settings$arguments
  start <- starting_point(model, given$by_role, settings)
  priors <- c(given$by_role, start$defaults)
  settings$level_share <- start$level_share %||% level_share(model, settings)
  model <- with_priors(model, priors, given$named, settings)
  settings$key <- start$key %||% random_key(model, settings, start$hash)
  settings$mode_jumps <- start$mode_jumps
  if (
    is.null(arguments$adapt_delta) &&
      (has_group_slopes(model) || model$family$hazards)
  ) {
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
  record <- complete_record(design, settings)
  about <- list(
    model = describe_model(model, design, settings),
    recipe = record$recipe,
    data = record$data
  )
  list(model = model, settings = settings, about = about)
}

sample_planned <- function(planned) {
  model <- planned$model
  settings <- planned$settings
  core <- core_model(model, settings)
  twins <- if (!core$find_collinear && !settings$prior_only) {
    twin_columns(model$fixed_data)
  }
  sampled <- sample_model(model, core, planned$about, settings)
  fit <- sampled$fit
  report_algorithm(fit$info, settings$algorithm)
  warn_collinear(c(sampled$collinear, twins), model)
  if (!settings$prior_only) {
    fit$conflicts <- conflicting_priors(model, fit$draws, sampled$prior_scores)
  }
  fit
}

# The `defaults` for the priors that were not given, the `hash` of the rows, and
# whether to make `mode_jumps`. A run that resumes has those that it began with,
# its `key`, and perhaps a `level_share`.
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
    unlist(family$composition),
    length(all_variables(model)),
    model$data$intercept,
    settings$prior_only,
    signif(given_prior_numbers(model), 6)
  )))
  as.double(paste0("0x", substr(digits, 1, 8)))
}
