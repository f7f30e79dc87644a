# A model's parameters: their order, their roles and their names.

# Names that the posterior package keeps for itself.
reserved_names <- c("lp__", ".chain", ".iteration", ".draw", ".log_weight")

# Returns vectors with an entry for each parameter, in the core's order:
#   variable  its name
#   role      "alpha", "beta", "threshold", an auxiliary parameter's name, or as
#             in R/term-dpar.R
#   term      for a coefficient, its term's label
#   column    for "beta", its predictor
#   array     the name of the array that it is part of, or else its own
#   index     its name in that array, or NA
# `stan_names` asks for `alpha` and `beta[age]`, not `(Intercept)` and `age`.
model_parameters <- function(design, intercept) {
  predictors <- design$predictors
  family <- design$family
  stan_names <- design$stan_names
  slopes <- predictors$names %||% seq_len(predictors$count)
  in_beta <- stan_names || is.null(predictors$names)
  role <- rep(c("alpha", "beta"), c(intercept, predictors$count))
  array <- c(
    if (intercept) {
      if (stan_names) "alpha" else "(Intercept)"
    },
    if (in_beta) rep("beta", predictors$count) else slopes
  )
  index <- c(
    if (intercept) NA,
    if (in_beta) slopes else rep(NA, predictors$count)
  )
  column <- c(if (intercept) NA_integer_, seq_len(predictors$count))
  copies <- length(design$linear_predictors)
  level <- rep(names(design$linear_predictors), each = length(index))
  if (is_categorical(family)) {
    index <- ifelse(rep(is.na(index), copies), level, paste0(index, ",", level))
  }

  thresholds <- if (is_ordinal(family)) seq_along(design$outcome$levels[-1])
  indices <- thresholds %||%
    if (family$hazards) baseline_indices(family$baseline)
  extra <- c(family$auxiliary_names, if (is_ordinal(family)) "threshold")
  extra <- rep(extra, max(length(indices), 1))
  dpars <- dpar_parameters(design$dpars)
  none <- \(x) rep(NA, length(x))
  column <- rep(column, copies)
  parameters <- list(
    role = c(rep(role, copies), dpars$role, extra),
    column = c(column, none(dpars$role), none(extra)),
    term = c(
      as.character(predictors$term_labels)[column],
      dpars$term,
      none(extra)
    ),
    array = c(rep(array, copies), dpars$array, extra),
    index = as.character(c(index, none(dpars$role), indices %||% none(extra)))
  )
  brackets <- ifelse(
    is.na(parameters$index),
    "",
    sprintf("[%s]", parameters$index)
  )
  parameters$variable <- paste0(parameters$array, brackets)
  if (!in_beta) {
    check_names(parameters, predictors)
  }
  if (length(parameters$variable) == 0) {
    abort_input("The model has no parameters: no intercept and no predictor.")
  }
  parameters
}

check_names <- function(parameters, predictors) {
  slope <- parameters$role == "beta"
  taken <- c(
    parameters$variable[!slope],
    parameters$array[!slope],
    reserved_names
  )
  clash <- slope &
    (parameters$array %in% taken | duplicated(parameters$variable))
  if (any(clash)) {
    abort_input(
      "{label} has the name of one of the model's own variables.",
      if (parameters$array[clash][[1]] == "(Intercept)") {
        "The intercept is added already, so drop this column, or set
         `intercept = FALSE`."
      } else {
        "Rename it."
      },
      label = predictor_label(predictors, parameters$column[clash][[1]])
    )
  }
}

# A value for each parameter of a role. Coefficients take one for each column,
# which a categorical model repeats for its levels, or one for each variable.
per_parameter <- function(values, label, parameters, role, predictors) {
  variables <- parameters$variable[parameters$role == role]
  by_column <- role == "beta" &&
    (length(variables) == predictors$count ||
      length(values) != length(variables))
  if (by_column) {
    values <- per_coefficient(values, label, predictors$count, predictors$names)
    return(rep_len(values, length(variables)))
  }
  named <- length(variables) > 1
  per_coefficient(values, label, length(variables), if (named) variables)
}

# A value for each of `count` coefficients, in the order of their columns.
per_coefficient <- function(values, label, count, names) {
  if (!is.null(names(values)) && is.null(names) && count > 1) {
    abort_input(
      "{label} has names, and the columns of `X` have no distinct ones.",
      "Name every column of `X`, or give the values in order, without names.",
      label = label
    )
  }
  if (!is.null(names(values)) && !is.null(names)) {
    if (length(values) != count || !setequal(names(values), names)) {
      abort_input(
        "{label} is named {value_text(given)}, and the coefficients are
         {value_text(wanted)}.",
        "Name every column once, or give no names.",
        label = label,
        given = names(values),
        wanted = names
      )
    }
    values <- values[names]
  }
  if (!length(values) %in% c(1, count)) {
    abort_input(
      "{label} has {has} values for {count} coefficient{?s}.",
      "Give one value, or one for each.",
      label = label,
      has = length(values),
      count = count
    )
  }
  rep_len(as.double(values), count)
}
