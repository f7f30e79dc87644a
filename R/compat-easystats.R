# Methods for bayestestR, parameters and performance.

# The variables of `coef()`, or those whose names match one of `parameters`.
main_draws <- function(fit, parameters = NULL) {
  places <- if (is.null(parameters)) {
    main_variables(fit)
  } else {
    matching_places(fit$model$variables, parameters, "parameters")
  }
  as.data.frame(draws_of(fit, places))
}

# bayestestR's rule, which it cannot apply to bare draws.
rope_of <- function(fit, range) {
  if (identical(range, "default")) bayestestR::rope_range(fit) else range
}

with_convergence <- function(table, fit) {
  own <- fit$convergence[match(table$Parameter, fit$model$variables), ]
  table[c("Rhat", "ESS")] <- own[c("rhat", "ess_bulk")]
  table
}

summarised_by <- function(name) {
  function(x, ..., parameters = NULL) {
    getExportedValue("bayestestR", name)(
      main_draws(check_fit(x), parameters),
      ...
    )
  }
}

# nolint start: object_name_linter, object_length_linter.

#' @rawNamespace S3method(bayestestR::hdi, bayesgpu_fit)
hdi.bayesgpu_fit <- summarised_by("hdi")

#' @rawNamespace S3method(bayestestR::eti, bayesgpu_fit)
eti.bayesgpu_fit <- summarised_by("eti")

#' @rawNamespace S3method(bayestestR::point_estimate, bayesgpu_fit)
point_estimate.bayesgpu_fit <- summarised_by("point_estimate")

#' @rawNamespace S3method(bayestestR::p_direction, bayesgpu_fit)
p_direction.bayesgpu_fit <- summarised_by("p_direction")

#' @rawNamespace S3method(bayestestR::rope, bayesgpu_fit)
rope.bayesgpu_fit <- function(x, range = "default", ...) {
  summarised_by("rope")(x, range = rope_of(x, range), ...)
}

#' @rawNamespace S3method(bayestestR::describe_posterior, bayesgpu_fit)
describe_posterior.bayesgpu_fit <- function(
  posterior,
  ...,
  rope_range = "default",
  parameters = NULL
) {
  fit <- check_fit(posterior)
  table <- bayestestR::describe_posterior(
    main_draws(fit, parameters),
    rope_range = rope_of(fit, rope_range),
    ...
  )
  with_convergence(table, fit)
}

#' @rawNamespace S3method(parameters::model_parameters, bayesgpu_fit)
model_parameters.bayesgpu_fit <- function(
  model,
  ...,
  exponentiate = FALSE,
  rope_range = "default"
) {
  # It asks here first, and then asks `tidy()`, whose arguments its users have.
  if (any(vapply(sys.frames(), is_modelsummary, NA))) {
    abort_input("modelsummary's figures come from `tidy()`.")
  }
  fit <- check_fit(model)
  draws <- main_draws(fit)
  table <- parameters::model_parameters(
    draws,
    as_draws = TRUE,
    rope_range = rope_of(fit, rope_range),
    ...
  )
  if (check_flag(exponentiate, "exponentiate")) {
    roles <- fit$model$roles[match(table$Parameter, fit$model$variables)]
    linear <- base_role(roles) %in% fixed_roles
    draws[] <- lapply(draws, exp)
    ratios <- parameters::model_parameters(draws, as_draws = TRUE, ...)
    figures <- c("Median", "Mean", "MAP", "MAD", "SD", "CI_low", "CI_high")
    figures <- intersect(figures, names(table))
    for (name in figures) {
      table[[name]][linear] <- ratios[[name]][linear]
    }
  }
  with_convergence(table, fit)
}

#' @rawNamespace S3method(performance::r2_posterior, bayesgpu_fit)
r2_posterior.bayesgpu_fit <- function(model, ...) {
  draws <- list(R2_Bayes = bayes_R2(model))
  if (length(fit_groupings(check_fit(model))) > 0) {
    draws$R2_Bayes_marginal <- bayes_R2(model, re.form = NA)
  }
  draws
}

#' @rawNamespace S3method(performance::r2, bayesgpu_fit)
r2.bayesgpu_fit <- function(model, ...) performance::r2_bayes(model, ...)

#' @rawNamespace S3method(performance::check_collinearity, bayesgpu_fit)
check_collinearity.bayesgpu_fit <- function(x, ...) {
  fit <- check_fit(x)
  if (is_categorical(fitted_family(fit)) || length(fit$recipe$smooths) > 0) {
    abort_input("There are no VIFs for a categorical fit, or beside smooths.")
  }
  NextMethod()
}

# nolint end
