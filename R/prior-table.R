# From the priors that were given, or left out, to one for each parameter.

prior_roles <- function(model) unique(prior_parameters(model)$role)

# Those of probabilities.
share_roles <- function(model) c(model$family$shares, "rho")

is_default <- function(prior) isTRUE(prior$default)

is_positive_prior <- function(distribution) {
  distribution %in% c("exponential", "gamma")
}

# A data frame with a row for each parameter and each term's sd, and NA for
# numbers that its distribution does not have.
prior_table <- function(model, center) {
  parameters <- prior_parameters(model)
  count <- length(parameters$role)
  table <- list(variable = parameters$variable, distribution = character(count))
  has_shares <- any(parameters$role %in% share_roles(model))
  table[c(prior_fields, if (has_shares) "shape2")] <- list(rep(NA_real_, count))
  for (role in names(model$priors)) {
    table <- with_prior(
      table,
      which(parameters$role == role),
      model$priors[[role]],
      model,
      \(x, label) per_parameter(x, label, parameters, role, model$predictors),
      prior_argument(role)
    )
  }
  for (one in model$named_priors) {
    variables <- if (length(one$rows) > 1) table$variable[one$rows]
    table <- with_prior(
      table,
      one$rows,
      one$prior,
      model,
      \(x, label) per_coefficient(x, label, length(one$rows), variables),
      paste0(prior_argument(parameters$role[one$rows[[1]]]), "$", one$name)
    )
  }
  anchors <- base_role(parameters$role) %in% c("alpha", "threshold")
  centred <- center | default_rows(model)
  if (
    length(unique(centred[anchors & role_dpar(parameters$role) == "mu"])) > 1
  ) {
    abort_input(
      "With `center = FALSE`, `prior_intercept` must give a prior for every
       intercept or threshold, or for none.",
      "The default priors are at the predictors' means."
    )
  }
  moved <- centred_sds(model)
  table$centered <- anchors & centred | table$variable %in% moved
  list2DF(table)
}

# `per_row()` makes a value for each of the `rows` from one of the prior's
# numbers. `argument` is where the user gave it.
with_prior <- function(table, rows, prior, model, per_row, argument) {
  table$distribution[rows] <- prior$distribution
  for (field in setdiff(names(table), c("variable", "distribution"))) {
    table[[field]][rows] <- if (is.null(prior[[field]])) {
      NA_real_
    } else {
      per_row(prior[[field]], sprintf("The `%s` of `%s`", field, argument))
    }
  }
  if (prior$autoscale && !is_horseshoe(prior)) {
    roles <- model$parameters$role
    sd <- sd_or_one(model$columns)[model$parameters$column]
    sd[base_role(roles) != roles] <- dpar_units(model)$sd
    table$scale[rows] <- table$scale[rows] / sd[rows]
  }
  table
}

# The `variable` and the `role` of each row of the prior table.
prior_parameters <- function(model) {
  fields <- c("variable", "role")
  Map(c, model$parameters[fields], pooled_parameters(model)[fields])
}

# Whether each row of the prior table is a default.
default_rows <- function(model) {
  default <- vapply(model$priors, is_default, NA)[prior_parameters(model)$role]
  replace(unname(default), field_of(model$named_priors, "rows"), FALSE)
}

# All that tells apart the priors that two calls gave.
given_prior_numbers <- function(model) {
  default <- default_rows(model)
  c(
    core_priors(model$prior_table)[!default, ],
    which(default),
    hyper_numbers(model)
  )
}

# About how far each prior reaches. Infinite for a flat one.
prior_widths <- function(table) {
  widths <- ifelse(
    is.na(table$rate),
    table$scale,
    pmax(table$shape, 1, na.rm = TRUE) / table$rate
  )
  replace(widths, is.na(widths), Inf)
}

# The columns are the fields of `Prior` in src/model/prior.h.
core_priors <- function(table) {
  codes <- c(
    flat = 0,
    horseshoe = 0,
    normal = 1,
    student_t = 2,
    cauchy = 2,
    laplace = 3,
    exponential = 4,
    gamma = 4,
    beta = 5
  )
  first_known <- function(...) Reduce(\(a, b) ifelse(is.na(a), b, a), list(...))
  cbind(
    codes[table$distribution],
    first_known(table$location, 0),
    first_known(table$rate, 1 / table$scale, table[["shape2"]] %||% NA, 1),
    first_known(table$df, table$shape, 1)
  )
}

abort_improper <- function(why, remedy) {
  abort(
    "model",
    "{why}, and the posterior is improper.",
    "{remedy}",
    why = why,
    remedy = remedy
  )
}

# What can be told without reading the rows. The core looks for separation.
check_flat_priors <- function(table, parameters, family, rows, prior_only) {
  flat <- table$distribution[seq_along(parameters$role)] == "flat"
  remedy <- "Use a proper prior, such as `prior_normal()`."
  if (prior_only && any(flat)) {
    abort_improper("`prior_only = TRUE` has a flat prior to draw from", remedy)
  }
  for (role in intersect(parameters$role[flat], family$unbounded)) {
    why <- sprintf("The data cannot bound `%s` under its flat prior", role)
    abort_improper(why, "Use a proper one, such as `prior_gamma(2, 0.1)`.")
  }
  scales <- sum(flat & parameters$role %in% family$auxiliary_names)
  equations <- rows * max(1, sum(parameters$role == "alpha"))
  if (sum(flat & parameters$role != "threshold") + scales > equations) {
    abort_improper("There are too few rows for so many flat priors", remedy)
  }
}
