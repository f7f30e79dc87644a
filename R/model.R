# From read input to what the core samples.

# A dense factor of the curvature costs the host parameters^2 for every step of
# every chain. Between these sizes, it may cost as much as a pass over X.
min_dense_curvature <- 1000
max_dense_curvature <- 3000

has_dense_curvature <- function(data, size) {
  affordable <- is.null(data$sparse) || size^2 <= stored_entries(data)
  size <= if (affordable) max_dense_curvature else min_dense_curvature
}

# `design` holds `predictors`, `outcome`, `family`, `intercept`, and whether to
# use `stan_names`; and `shards`, if its one row only stands for theirs. This
# adds `parameters`, the standardised `data`, the `columns`' summary, the
# `priors` by role, their `prior_table` and the `guess`.
build_model <- function(design, arguments, settings) {
  predictors <- design$predictors
  outcome <- design$outcome
  family <- design$family
  intercept <- design$intercept && !is_ordinal(family)
  if (family$name == "categorical" && !is.null(outcome$offset)) {
    abort_input("The categorical family takes no offset.")
  }
  data <- new_data(predictors, outcome, family, intercept)
  data$totals <- design$shards$totals
  rows <- fitted_rows(data)
  census <- design$shards$census %||%
    take_census(data, outcome, settings$threads)
  columns <- census$columns
  check_columns(predictors, columns, rows, intercept || is_ordinal(family))
  parameters <- model_parameters(
    predictors,
    family,
    outcome$levels,
    intercept,
    design$stan_names
  )

  y <- census$y
  given <- check_priors(arguments, parameters)
  priors <- complete_priors(given, unique(parameters$role), family, y)
  if (is_horseshoe(priors$beta)) {
    count <- sum(parameters$role == "beta")
    priors$beta <- complete_horseshoe(priors$beta, count, design, data, census)
  }
  table <- prior_table(priors, parameters, predictors, columns)
  table$centered <- settings$center &
    parameters$role %in% c("alpha", "threshold")
  check_flat_priors(table, parameters, family, rows, settings$prior_only)
  if (!settings$prior_only && is_fitted_by_intercept(data, y, parameters)) {
    abort_exact_fit()
  }

  guess <- guess_parameters(data, family, parameters, outcome, census)
  widths <- prior_widths(table)[match(seq_along(columns$sd), parameters$column)]
  model <- c(
    design[c("predictors", "outcome", "family")],
    list(
      parameters = parameters,
      data = standardise(data, columns, 1e-6 * guess$spread / widths),
      shards = design$shards,
      columns = columns,
      widths = widths,
      defaults = setdiff(names(priors), names(Filter(Negate(is.null), given))),
      priors = priors,
      prior_table = table,
      guess = guess,
      positive = parameters$role %in%
        family$auxiliary_names |
        is_positive_prior(table$distribution) & !table$centered
    )
  )
  model <- with_hierarchy(model, design, arguments$prior_group, y)
  check_draws_memory(settings, length(all_variables(model)))
  model
}

# The model's own `parameters`, then the `extra` ones of its hierarchy.
all_variables <- function(model, field = "variable") {
  c(model$parameters[[field]], model$extra[[field]])
}

is_fitted_by_intercept <- function(data, y, parameters) {
  all(
    "sigma" %in% parameters$role,
    y$constant,
    data$intercept,
    is.null(data$offset),
    fitted_rows(data) > stored_columns(data)
  )
}

# The fields are those of `Model` in src/model/model.h, and what else
# `cpp_fit()` reads.
core_model <- function(model, settings) {
  data <- model$data
  count <- length(data$centre)
  roles <- model$parameters$role
  dense <- has_dense_curvature(data, length(roles))
  guess <- model$guess
  guess$few_rows <- guess$few_rows && !settings$prior_only

  # Group effects are the last slopes. They start at 0, with a flat prior here.
  effects <- effect_count(model)
  slopes <- sum(roles %in% c("alpha", "beta"))
  guess$natural <- append(guess$natural, numeric(effects), slopes)
  flat <- length(roles) + 1
  priors <- rbind(
    core_priors(model$prior_table[seq_along(roles), ]),
    c(0, 0, 1, 1)
  )
  list(
    intercept = data$intercept,
    centre = data$centre,
    scale = data$scale,
    prior_at = c(settings$center * model$columns$mean, numeric(effects)),
    priors = priors[
      append(seq_along(roles), rep(flat, effects), slopes),
      ,
      drop = FALSE
    ],
    hierarchy = core_hierarchy(model),
    dense_curvature = dense,
    guess = guess,
    variables = c(all_variables(model), "lp__"),
    # With fewer rows than columns, some are combinations of others anyway.
    find_collinear = all(
      dense,
      effects == 0,
      count > 1,
      fitted_rows(data) >= stored_columns(data),
      !settings$prior_only
    )
  )
}
