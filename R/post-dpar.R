# Questions about one of a family's parameters, which a method's `dpar` names.

check_asked_dpar <- function(dpar, fit) {
  if (is.null(dpar)) {
    return(NULL)
  }
  refuse_levels(fit, "`dpar`")
  family <- fitted_family(fit)
  if (is_string(dpar) && dpar %in% names(family$parameter_aliases)) {
    dpar <- family$parameter_aliases[[dpar]]
  }
  own <- setdiff(c(family$dpars, family$auxiliary_names), "baseline")
  check_choice(dpar, "dpar", c("mu", own))
}

# A linear predictor is mu's, unless another is asked for. So is the cox
# family's mean, which is its relative hazard.
with_quantity <- function(job, quantity) {
  family <- fitted_family(job$fit)
  if (!quantity %in% c("link", "mean")) {
    refuse_unused(list(dpar = job$given$dpar), "this result")
  } else if (family$hazards || quantity == "link" && is_composite(family)) {
    job$given$dpar <- job$given$dpar %||% "mu"
  }
  job
}

# The link of any parameter. One that has no formula has none.
asked_link <- function(family, dpar) {
  if (dpar == "mu") {
    return(family$link)
  }
  if (dpar %in% family$dpars) dpar_link(family, dpar) else "identity"
}

# The data of a plain model whose mean is that parameter, or is `less_one`.
dpar_data <- function(fit, cases, dpar) {
  family <- fitted_family(fit)
  link <- asked_link(family, dpar)
  own <- if (dpar == "mu") {
    relative_inputs(cases, family$reference)
  } else {
    cases$dpars[[dpar]]
  }
  plain <- plain_family(if (link == "logm1") "log" else link)
  rows <- list(
    count = cases$count,
    predictors = own$predictors %||%
      as_predictors(matrix(0, cases$count, 0), cases$count),
    linear_predictors = linear_predictors(plain, NULL, own$offset)
  )
  intercept <- if (dpar == "mu") {
    fit$recipe$intercept || family$hazards
  } else {
    own$predictors$intercept %||% TRUE
  }
  data <- new_data(rows, plain, intercept)
  data[c("dpar", "less_one")] <- list(dpar, link == "logm1")
  with_pooled_columns(data, fit, cases, dpar)
}

# Any with this link will do, as only its inverse is used.
plain_family <- function(link) {
  has_link <- vapply(family_table(), \(entry) link %in% entry$links, NA)
  family <- check_family(names(which(has_link))[[1]], link)
  replace(family, "auxiliary_names", list(character()))
}

# The core takes a share as its odds. A baseline hazard is that at the
# predictors' centres, which an intercept takes away.
as_core_parameters <- function(draws, roles, fit, data) {
  family <- fitted_family(fit)
  if (is.null(data$dpar)) {
    shares <- roles %in% family$shares
    draws[, shares] <- draws[, shares] / (1 - draws[, shares])
  }
  if (!family$hazards) {
    return(draws)
  }
  slopes <- draws[, roles %in% "beta", drop = FALSE]
  cbind(-slopes %*% family$baseline$centres, draws)
}
