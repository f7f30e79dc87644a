# From read input to what the core samples.

# A dense factor of the curvature costs the host parameters^2 for every step of
# every chain. Between these sizes, it may cost as much as a pass over X.
min_dense_curvature <- 1000
max_dense_curvature <- 3000

has_dense_curvature <- function(data, size) {
  affordable <- is.null(data$sparse) || size^2 <= stored_entries(data)
  size <= if (affordable) max_dense_curvature else min_dense_curvature
}

# The one description of a model. It has the design's `family`, `response`,
# `outcome`, `predictors` and `linear_predictors`, and any `shards` that hold
# its rows. This adds `parameters`, the core's `data`, its `statistics` with the
# `columns`' summary, the `dpars` and the `guess`. `with_priors()` adds the
# terms.
build_model <- function(design, settings) {
  if (is.null(design$family$baseline) && is.null(design$shards)) {
    design <- with_reference(design)
  }
  predictors <- design$predictors
  outcome <- design$outcome
  family <- design$family
  data <- new_data(design, family, design$intercept)
  data$totals <- design$shards$totals
  rows <- fitted_rows(data)
  statistics <- design$shards$statistics %||%
    row_statistics(data, outcome, family, settings$threads)
  columns <- statistics$columns
  anchored <- data$intercept || lacks_intercept(family)
  absorbed <- absorbed_columns(family$reference, columns)
  predictors$may_be_zero <- predictors$may_be_zero | absorbed
  check_columns(predictors, columns, rows, anchored)
  if (family$hazards && is.null(family$baseline)) {
    family <- design$family <- with_baseline(
      family,
      data,
      design,
      columns
    )
    data$spline <- family$baseline
  }
  statistics <- with_latent_statistics(statistics, data, family)
  statistics$events <- family$baseline$events
  parameters <- model_parameters(design, data$intercept)
  exact <- is_fitted_by_intercept(data, statistics$y, parameters)
  if (exact && !settings$prior_only) {
    abort_exact_fit()
  }
  model <- c(
    design[c("family", "response", "outcome", "predictors", "stan_names")],
    list(
      linear_predictors = design$linear_predictors,
      dpars = build_dpars(design, data, statistics, settings$threads),
      parameters = parameters,
      data = with_dpar_columns(data, design$dpars),
      fixed_data = data,
      shards = design$shards,
      copies = design$copies,
      statistics = statistics,
      columns = columns
    )
  )
  model$guess <- guess_parameters(model)
  with_pooled_terms(model, design)
}

with_pooled_terms <- function(model, design) {
  model <- with_smooths(model, design$bases, design$smooths)
  model <- with_groups(model, design$groupings, design$groups, design$nesting)
  with_maps(model, design$maps, design$areas)
}

# Stacked imputations have several `copies` of each row.
copy_count <- function(model) model$copies %||% 1

# Adds the `priors` by role, the `named_priors` of `given_priors()`, their
# `prior_table`, and what follows from them: how the `data` is standardised, and
# the parameters' blocks.
with_priors <- function(model, priors, named, settings, table = NULL) {
  parameters <- model$parameters
  model$priors <- priors[prior_roles(model)]
  model$named_priors <- named
  model <- without_given_centres(model)
  table <- table %||% prior_table(model, settings$center)
  model$prior_table <- table
  rows <- fitted_rows(model$data)
  check_flat_priors(table, parameters, model$family, rows, settings$prior_only)

  own <- table[seq_along(parameters$role), ]
  model$positive <- parameters$role %in%
    model$family$auxiliary_names |
    is_positive_prior(own$distribution) & !own$centered
  model$widths <- prior_widths(own)[
    match(seq_along(model$columns$sd), parameters$column)
  ]
  model$fixed_data <- standardise(
    model$fixed_data,
    model$columns,
    1e-6 * model$guess$spread / model$widths
  )
  units <- lapply(
    list(
      \(model) model$fixed_data,
      dpar_units,
      smooth_units,
      effect_units,
      map_units
    ),
    \(units_of) units_of(model)
  )
  model$data$centre <- field_of(units, "centre")
  model$data$scale <- field_of(units, "scale")
  model <- with_blocks(with_terms(model))
  variables <- length(all_variables(model))
  check_draws_memory(settings, variables, effect_count(model))
  model
}

# One more pass over the rows, for their `hash` and, if the priors of these
# `roles` are to be defaults, the `plan` and the sums of R/prior-spreads.R.
measure_rows <- function(model, roles, threads) {
  plan <- if (any(c("alpha", "beta", "threshold") %in% roles)) {
    rows <- fitted_rows(model$data)
    spread_plan(model$columns, has_anchor(model), rows, "beta" %in% roles)
  }
  sums <- if (is.null(model$shards)) {
    spread_sums(model$fixed_data, plan, threads, model$data)
  } else {
    measure_on_shards(model, plan)
  }
  c(sums, list(plan = plan))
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
    length(data$fields) == 0,
    fitted_rows(data) > stored_columns(data)
  )
}

# For each fixed column, its value where the priors of the intercepts apply.
prior_means <- function(model) {
  roles <- model$parameters$role
  centred <- roles[model$prior_table$centered[seq_along(roles)]]
  centred <- role_dpar(roles) %in% role_dpar(centred)
  model$prior_means %||%
    c(
      any(centred & role_dpar(roles) == "mu") * model$columns$mean,
      centred[base_role(roles) != roles] * dpar_units(model)$mean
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

  # Group effects start at 0, with a flat prior here.
  effects <- unlist(block_places(model, "effect"))
  sources <- rep(length(roles) + 1, length(roles) + length(effects))
  sources[setdiff(seq_along(sources), effects)] <- seq_along(roles)
  guess$natural <- c(guess$natural, 0)[sources]
  table <- model$prior_table[seq_along(roles), ]
  priors <- cbind(core_priors(table), roles %in% model$family$shares)
  priors <- rbind(priors, c(0, 0, 1, 1, 0))
  means <- prior_means(model)
  given <- !default_rows(model) &
    !model$prior_table$distribution %in% c("flat", "horseshoe")
  list(
    intercept = data$intercept,
    linear = is_linear_model(model$family),
    centre = data$centre,
    scale = data$scale,
    prior_at = c(means, numeric(count - length(means))),
    priors = priors[sources, , drop = FALSE],
    hierarchy = core_hierarchy(model),
    others = core_others(model),
    knees = as.double(if (!settings$prior_only) model$family$baseline$knees),
    dense_curvature = dense,
    guess = guess,
    variables = c(all_variables(model), "lp__"),
    level_statistics = FALSE,
    tied_levels = has_tied_levels(model),
    fixed_levels = !settings$prior_only && has_fixed_levels(model),
    score_priors = any(given) && !settings$prior_only,
    # With fewer rows than columns, some are combinations of others anyway.
    find_collinear = all(
      dense,
      length(effects) == 0,
      count > 1,
      fitted_rows(data) >= stored_columns(data),
      !settings$prior_only
    )
  )
}
