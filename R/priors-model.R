# From the priors that were given, or left out, to one for each parameter.

# The roles that take a prior: those of `model_parameters()`, and "sd".
prior_roles <- function(model) {
  c(unique(model$parameters$role), if (length(model$groupings) > 0) "sd")
}

# Returns the priors that were given, by role and in the outcome's units. Only
# the coefficients' may still have `autoscale`.
given_priors <- function(arguments, model) {
  roles <- prior_roles(model)
  anchor <- intersect(roles, c("alpha", "threshold"))
  auxiliaries <- setdiff(roles, c(anchor, "beta", "sd"))
  given <- check_auxiliary_priors(arguments$prior_aux, auxiliaries)
  given$beta <- check_prior(arguments[["prior"]], "prior")
  intercept <- check_prior(arguments$prior_intercept, "prior_intercept")
  if (length(anchor) == 0) {
    warn_unused_prior(intercept, "prior_intercept", "intercept")
  } else {
    given[[anchor]] <- intercept
  }
  if (is_positive_prior(given$threshold$distribution %||% "")) {
    abort_input("`prior_intercept` must allow negative thresholds.")
  }
  given$sd <- check_group_prior(arguments$prior_group, model)
  given <- Filter(Negate(is.null), given[intersect(roles, names(given))])
  Map(in_outcome_units, given, names(given), list(model))
}

check_group_prior <- function(prior, model) {
  if (is.null(check_prior(prior, "prior_group"))) {
    return(NULL)
  }
  if (length(model$groupings) == 0) {
    warn_unused_prior(prior, "prior_group", "group-level term")
    return(NULL)
  }
  if (prior$distribution == "flat") {
    abort_input(
      "`prior_group` cannot be flat, as the posterior may then be improper.",
      "Use a proper one on each sd, such as `prior_exponential()`."
    )
  }
  if (any(lengths(prior_numbers(prior)) > 1)) {
    abort_input(
      "`prior_group` is one prior for every sd, so it takes no vectors."
    )
  }
  prior
}

in_outcome_units <- function(prior, role, model) {
  if (is_horseshoe(prior)) {
    return(complete_horseshoe(prior, model))
  }
  unit <- autoscale_unit(model)
  if (prior$distribution == "decov") {
    # It is `joint` in a term's sds, and `relative` to any sigma.
    prior <- prior_exponential(if (has_sigma(model)) 1 else 1 / unit)
    return(replace(prior, c("joint", "relative"), list(TRUE, has_sigma(model))))
  }
  if (prior$autoscale && role != "nu") {
    prior$scale <- prior$scale * unit
  }
  prior$autoscale <- prior$autoscale && role == "beta"
  prior
}

autoscale_unit <- function(model) {
  if (model$family$normal) sd_or_one(model$census$y) else 1
}

is_default <- function(prior) isTRUE(prior$default)

check_auxiliary_priors <- function(prior_aux, names) {
  if (length(names) == 0 || is.null(prior_aux)) {
    warn_unused_prior(prior_aux, "prior_aux", "auxiliary parameter")
    return(list())
  }
  if (inherits(prior_aux, "bayesgpu_prior")) {
    return(stats::setNames(
      list(check_prior(prior_aux, "prior_aux")),
      names[[1]]
    ))
  }
  known <- intersect(names(prior_aux), names)
  if (!is.list(prior_aux) || length(known) != length(prior_aux)) {
    allowed <- paste("a prior, or a list of them named", value_text(names))
    abort_argument("prior_aux", allowed, names(prior_aux) %||% prior_aux)
  }
  Map(check_prior, prior_aux, paste0("prior_aux$", known))
}

warn_unused_prior <- function(prior, name, what) {
  if (length(prior) > 0) {
    warn(
      "prior",
      "`{name}` is not used, as the model has no {what}.",
      name = name,
      what = what
    )
  }
}

is_positive_prior <- function(distribution) {
  distribution %in% c("exponential", "gamma")
}

# A data frame with a row for each parameter and each group sd, and NA for
# numbers that its distribution does not have.
prior_table <- function(priors, model, center) {
  parameters <- prior_parameters(model)
  table <- data.frame(variable = parameters$variable, distribution = "")
  table[prior_fields] <- NA_real_
  table$centered <- FALSE
  for (role in names(priors)) {
    prior <- priors[[role]]
    rows <- parameters$role == role
    table$distribution[rows] <- prior$distribution
    for (field in names(prior_numbers(prior))) {
      label <- sprintf("The `%s` of `%s`", field, prior_argument(role))
      table[[field]][rows] <-
        per_parameter(prior[[field]], label, parameters, role, model$predictors)
    }
    if (prior$autoscale && !is_horseshoe(prior)) {
      sd <- sd_or_one(model$columns)[model$parameters$column[which(rows)]]
      table$scale[rows] <- table$scale[rows] / sd
    }
    if (role %in% c("alpha", "threshold")) {
      table$centered[rows] <- center || is_default(prior)
    }
  }
  moved <- table$variable %in% centred_sds(model$groupings, priors$sd$centres)
  table$centered[moved] <- TRUE
  table
}

# The `variable` and the `role` of each row of the prior table.
prior_parameters <- function(model) {
  sds <- lapply(model$groupings, \(one) sd_names(one, one$effects))
  sds <- unlist(sds, use.names = FALSE)
  list(
    variable = c(model$parameters$variable, sds),
    role = c(model$parameters$role, rep("sd", length(sds)))
  )
}

# Whether each row of the prior table is a default.
default_rows <- function(model) {
  unname(vapply(model$priors, is_default, NA)[prior_parameters(model)$role])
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

prior_argument <- function(role) {
  switch(
    role,
    beta = "prior",
    alpha = ,
    threshold = "prior_intercept",
    sd = "prior_group",
    "prior_aux"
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
    gamma = 4
  )
  first_known <- function(...) Reduce(\(a, b) ifelse(is.na(a), b, a), list(...))
  cbind(
    codes[table$distribution],
    first_known(table$location, 0),
    first_known(table$rate, 1 / table$scale, 1),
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
