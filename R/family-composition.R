# A family as one model has it: which of its parameters have formulas, and
# whether its outcome is censored or truncated. See inst/kernels/composition.cl.

# A `dpar` is a parameter other than `mu`, as in brms. Adds the `dpars` that
# have formulas, which are then no auxiliary parameters.
with_dpars <- function(family, dpars) {
  if (length(dpars) == 0) {
    return(family)
  }
  family$dpars <- dpars
  family$auxiliary_names <- setdiff(family$auxiliary_names, dpars)
  if (!all(dpars %in% family$shares)) {
    family$non_concave <- family$links
    family$information_power <- 0
    family$heavy_tails <- FALSE
  }
  as_composite(family)
}

# `limits` is any of "censored", "truncated" and "entry".
with_limits <- function(family, limits) {
  if (length(limits) == 0) {
    return(family)
  }
  family$limits <- limits
  family$row_cost <- 2 * family$row_cost
  if ("truncated" %in% limits) {
    family$non_concave <- family$curved <- family$links
  }
  as_composite(family)
}

as_composite <- function(family) {
  if (isTRUE(family$known_errors)) {
    abort_input(
      "`se` cannot go with censoring, truncation or a formula for `sigma`.",
      "For errors known up to a factor, write `sigma ~ offset(log(se))`."
    )
  }
  replace(family, c("least_squares", "linear_in_y"), list(character(), FALSE))
}

is_composite <- function(family) {
  family$composite || length(c(family$dpars, family$limits)) > 0
}

dpar_link <- function(family, dpar) {
  if (dpar %in% family$shares) {
    "logit"
  } else if (dpar == "nu") {
    "logm1"
  } else {
    "log"
  }
}

on_dpar_scale <- function(x, link) {
  switch(link, logit = stats::qlogis(x), logm1 = log(x - 1), log(x))
}

# The family's own name for a parameter that was given a formula.
check_dpar <- function(name, family) {
  own <- setdiff(family$parameter_names, "baseline")
  name <- unname(c(family$parameter_aliases, stats::setNames(nm = name))[name])
  if (!name %in% own) {
    others <- Filter(
      \(entry) name %in% family_parameters(entry),
      family_table()
    )
    abort_input(
      "There is a formula for `{name}`, and the {family} family has no such
       parameter.",
      if (length(own) > 0) "It has {own}." else "It has only its mean.",
      if (length(others) > 0) "These have `{name}`: {enumerate(others)}.",
      name = name,
      family = family$name,
      own = toString(sprintf("`%s`", own)),
      others = encodeString(as.character(names(others)), quote = '"')
    )
  }
  name
}

family_parameters <- function(entry) {
  c(names(entry$auxiliaries(1, 1)), entry$shares, if (entry$hazards) "baseline")
}

# `Composition`, for rows with these `fields`. Places count from 0.
core_composition <- function(family, fields) {
  own <- names(family$auxiliaries(1, 1))
  predictors <- c("mu", family$dpars)
  if (family$hazards) {
    own <- c("cumulative", "hazard")
    predictors <- c(predictors, own)
  }
  slots <- c("mu", as.character(own)[1:2], family$shares[1:2])
  place <- \(names, among) match(names, among, 0L) - 1L
  links <- if (family$hazards) 0 else 1 + slots[2:3] %in% "nu"
  has_units <- family$link %in% links_with_units
  is_location <- family$link == "identity" && !is_bounded(family)
  c(
    list(
      mixture = place(
        family$mixture,
        c("none", "inflated", "hurdle", "separate")
      ),
      unit = if (is_location) 1 else 2 * has_units,
      parts = 1,
      predictor = place(slots, predictors),
      auxiliary = place(slots, family$auxiliary_names),
      link = replace(rep(1, 5), 2:3, links),
      offset = place(paste0("offset_", slots), fields),
      per_trial = as.integer(family$per_trial)
    ),
    lapply(
      stats::setNames(nm = c("special", "other", "lower", "upper", "trials")),
      place,
      if (!family$hazards) fields
    )
  )
}
