# A fit's own model, built again from what the fit keeps.

fitted_cases <- function(fit) {
  source_cases(fit, read_source(fit), needs = c("y", "weights", "spread"))
}

# Returns the `model`, `core` and `settings` of the fit, but for the
# `device` and the arguments in `changes` that are not NULL.
prepare_refit <- function(fit, cases, device, changes) {
  changes <- Filter(
    Negate(is.null),
    c(changes, fit$info[c("seed", "adapt_delta")])
  )
  arguments <- replace(fit$recipe$arguments, names(changes), changes)
  settings <- check_settings(arguments)
  settings$level_share <- fit$level_draws$share %||% c(1, 1)
  model <- refitted_model(fit, cases, settings)
  # The stored chains stand in these coordinates.
  model$data[c("centre", "scale")] <- fit$state[c("centre", "scale")]
  settings$key <- fit$key
  settings$automatic <- fit$automatic && is.null(device)
  settings$mode_jumps <- fit$modes$jumps
  settings$init <- check_init(NULL, settings$chains, model)
  where <- if (is.null(device)) fit_placement(fit) else list(device = device)
  request <- check_placement(where$device, NULL, "auto", where$device_share)
  fell_back <- arguments$precision == "single" && fit$info$precision == "double"
  if (!asks_for(request, "cpu") && !fell_back) {
    request$precision <- arguments$precision
  }
  request$prefer_double <- fit$info$precision == "double"
  settings$request <- request
  core <- core_model(model, settings)
  core[c("find_collinear", "score_priors")] <- FALSE
  list(model = model, core = core, settings = settings)
}

# Under the fit's own priors.
refitted_model <- function(fit, cases, settings) {
  model <- suppressWarnings(build_model(fitted_design(fit, cases), settings))
  model$prior_means <- fit$model$prior_means
  about <- fit$model
  with_priors(
    model,
    about$priors,
    about$named_priors,
    settings,
    about$prior_table
  )
}

fitted_design <- function(fit, cases) {
  if (is_formula_fit(fit)) {
    names <- cases$predictors$given_names
    cases$predictors$names <- suppressWarnings(distinct_names(names))
  }
  for (name in names(cases$dpars)) {
    names <- cases$dpars[[name]]$predictors$given_names
    cases$dpars[[name]]$predictors$names <- make.unique(names)
  }
  cases$groups <- lapply(cases$groups, \(one) {
    list(codes = one$places[one$codes], values = one$values)
  })
  c(
    cases,
    fit$recipe[c("intercept", "stan_names")],
    list(
      family = fitted_family(fit),
      groupings = fit_groupings(fit),
      bases = fit$recipe$smooths,
      maps = fit$recipe$maps
    )
  )
}
