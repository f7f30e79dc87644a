# From the priors that were given, or left out, to one for each parameter.

# Returns the priors that were given, by role. See `model_parameters()`.
check_priors <- function(arguments, parameters) {
  roles <- unique(parameters$role)
  anchor <- intersect(roles, c("alpha", "threshold"))
  auxiliaries <- setdiff(roles, c(anchor, "beta"))
  given <- check_auxiliary_priors(arguments$prior_aux, auxiliaries)
  given$beta <- check_prior(arguments[["prior"]], "prior", horseshoe_ok = TRUE)
  intercept <- check_prior(arguments$prior_intercept, "prior_intercept")
  if (length(anchor) == 0) {
    warn_unused_prior(intercept, "prior_intercept", "intercept")
  } else {
    given[[anchor]] <- intercept
  }
  if (is_positive_prior(given$threshold$distribution %||% "")) {
    abort_input("`prior_intercept` must allow negative thresholds.")
  }
  given
}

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

# A prior for every role, in the outcome's units. Only the coefficients' may
# still have `autoscale`. The defaults are rstanarm's.
complete_priors <- function(given, roles, family, y) {
  unit <- if (family$name == "gaussian") sd_or_one(y) else 1
  width <- 2.5 *
    if (family$link == "probit") stats::dnorm(0) / stats::dlogis(0) else 1
  default <- function(role) {
    prior <- switch(
      role,
      alpha = ,
      beta = ,
      threshold = prior_normal(0, width, autoscale = TRUE),
      nu = prior_gamma(2, 0.1),
      prior_exponential()
    )
    if (role == "alpha" && is_linear_model(family)) {
      prior$location <- y$mean
    }
    if (prior$distribution == "exponential") {
      prior$rate <- 1 / unit
    }
    prior
  }
  lapply(stats::setNames(nm = roles), function(role) {
    prior <- given[[role]] %||% default(role)
    if (is_horseshoe(prior)) {
      return(prior)
    }
    if (prior$autoscale && role != "nu") {
      prior$scale <- prior$scale * unit
    }
    prior$autoscale <- prior$autoscale && role == "beta"
    prior
  })
}

# A data frame with a row for each parameter, and NA for numbers that its
# distribution does not have.
prior_table <- function(priors, parameters, predictors, columns) {
  table <- data.frame(variable = parameters$variable, distribution = "")
  table[prior_fields] <- NA_real_
  for (role in names(priors)) {
    prior <- priors[[role]]
    rows <- parameters$role == role
    table$distribution[rows] <- prior$distribution
    for (field in names(prior_numbers(prior))) {
      label <- sprintf("The `%s` of `%s`", field, prior_argument(role))
      table[[field]][rows] <-
        per_parameter(prior[[field]], label, parameters, role, predictors)
    }
    if (prior$autoscale && !is_horseshoe(prior)) {
      sd <- sd_or_one(columns)[parameters$column[rows]]
      table$scale[rows] <- table$scale[rows] / sd
    }
  }
  table
}

prior_argument <- function(role) {
  switch(
    role,
    beta = "prior",
    alpha = ,
    threshold = "prior_intercept",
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
  flat <- table$distribution == "flat"
  remedy <- "Use a proper prior, such as `prior_normal()`."
  if (prior_only && any(flat)) {
    abort_improper("`prior_only = TRUE` has a flat prior to draw from", remedy)
  }
  unbounded <- c("nu", if (family$name == "neg_binomial_2") "phi")
  for (role in intersect(parameters$role[flat], unbounded)) {
    why <- sprintf("The data cannot bound `%s` under its flat prior", role)
    abort_improper(why, "Use a proper one, such as `prior_gamma(2, 0.1)`.")
  }
  scales <- sum(flat & parameters$role %in% family$auxiliary_names)
  equations <- rows * max(1, sum(parameters$role == "alpha"))
  if (sum(flat & parameters$role != "threshold") + scales > equations) {
    abort_improper("There are too few rows for so many flat priors", remedy)
  }
}
