# From the prior arguments to the parameters that each given prior is for.

prior_arguments <- c("prior", "prior_intercept", "prior_aux", "prior_group")

# The argument that sets the prior of each of these roles.
prior_argument <- function(roles) {
  known <- c(
    beta = "prior",
    alpha = "prior_intercept",
    threshold = "prior_intercept",
    sd = "prior_group",
    rho = "prior_group"
  )
  roles <- base_role(roles)
  unname(ifelse(roles %in% names(known), known[roles], "prior_aux"))
}

# Returns the priors that were given, in the outcome's units:
#   by_role  those for all the parameters of a role
#   named    those for some, each with its `name` and its `rows` of the prior
#            table. A more specific one comes later
# Only the coefficients' may still have `autoscale`.
given_priors <- function(arguments, model) {
  parameters <- prior_parameters(model)
  used <- Filter(\(argument) !is.null(arguments[[argument]]), prior_arguments)
  given <- lapply(used, function(argument) {
    names <- parameter_names(parameters, model)
    read_prior_argument(arguments[[argument]], argument, parameters, names)
  })
  given <- lapply(do.call(c, given), function(one) {
    one$role <- parameters$role[[one$rows[[1]]]]
    check_prior_suits(one$prior, one$role, model)
    one$prior <- in_outcome_units(one$prior, one$role, model)
    one
  })
  whole <- vapply(given, `[[`, NA, "whole")
  by_role <- lapply(given[whole], `[[`, "prior")
  names(by_role) <- field_of(given[whole], "role")
  check_joint_priors(given)
  list(
    by_role = by_role,
    named = lapply(given[!whole], `[`, c("name", "rows", "prior"))
  )
}

# What each row of the prior table goes by, the least specific names first.
parameter_names <- function(parameters, model) {
  roles <- parameters$role
  own <- model$parameters
  pad <- \(x) as.character(x)[seq_along(roles)]
  pooled <- pooled_parameters(model)
  auxiliary <- prior_argument(own$role) == "prior_aux"
  list(
    predictor = c(ifelse(auxiliary, NA, role_dpar(own$role)), pooled$predictor),
    term = c(own$term, pooled$term),
    array = pad(own$array),
    column = pad(model$predictors$names[own$column]),
    variable = parameters$variable
  )
}

# A list of each `prior`, with its `rows` and whether they are a `whole` role.
read_prior_argument <- function(given, argument, parameters, names) {
  rows <- which(prior_argument(parameters$role) == argument)
  alone <- inherits(given, "bayesgpu_prior")
  if (!alone) {
    check_prior_list(given, argument)
  }
  if (length(given) == 0) {
    return(NULL)
  }
  if (alone) {
    return(read_lone_prior(given, argument, rows, parameters$role))
  }
  if (length(rows) == 0) {
    return(warn_unused_prior(argument))
  }
  given <- Filter(Negate(is.null), given)
  found <- unname(Map(
    function(prior, name) {
      one <- find_parameters(name, argument, names, rows, parameters$role)
      role <- parameters$role == parameters$role[[one$rows[[1]]]]
      whole <- (one$level == 1 || argument == "prior_aux") &&
        sum(role) == length(one$rows)
      c(one, list(prior = check_prior(prior, argument, name), whole = whole))
    },
    given,
    names(given)
  ))
  check_distinct_priors(found, argument)
  found[order(vapply(found, `[[`, 0, "level"))]
}

# It is for the first role that its argument sets, and of coefficients for mu's.
read_lone_prior <- function(prior, argument, rows, roles) {
  if (argument %in% c("prior", "prior_intercept")) {
    rows <- rows[role_dpar(roles[rows]) == "mu"]
  }
  if (length(rows) == 0) {
    # `update()` often takes a model's last predictor away, and keeps `prior`.
    return(if (argument != "prior") warn_unused_prior(argument))
  }
  rows <- rows[roles[rows] == roles[[rows[[1]]]]]
  list(list(prior = check_prior(prior, argument), rows = rows, whole = TRUE))
}

check_prior_list <- function(given, argument) {
  if (!is.list(given)) {
    allowed <- "made by `prior_normal()` or its like, or a named list of those"
    abort_argument(argument, allowed, given)
  }
  names <- argument_names(given)
  joined <- any(endsWith(names, "distribution") & vapply(given, is_string, NA))
  if (joined || !all(nzchar(names))) {
    abort_input(
      "`{argument}` must be one prior or a named list, and {why}.",
      "Write it as `list(age = prior_normal(), mu = prior_cauchy())`.",
      argument = argument,
      why = if (joined) "`c()` takes priors apart" else "an entry has no name"
    )
  }
}

warn_unused_prior <- function(argument) {
  warn(
    "prior",
    "`{argument}` is not used, as the model has no {what}.",
    argument = argument,
    what = switch(
      argument,
      prior = "coefficient",
      prior_intercept = "intercept",
      prior_aux = "auxiliary parameter",
      prior_group = "group-level term, smooth or `car()` term"
    )
  )
  NULL
}

# Those of `rows` that go by this `name`, and the `level` of `names` at which
# they do. A name that is not typed as R prints it may still be only one thing.
find_parameters <- function(name, argument, names, rows, roles) {
  known <- lapply(names, `[`, rows)
  choices <- unique(stats::na.omit(unlist(rev(known), use.names = FALSE)))
  if (!name %in% choices) {
    alike <- choices[loose_name(choices) == loose_name(name)]
    if (length(alike) != 1) {
      abort_prior_name(name, argument, choices, names, roles)
    }
    name <- alike
  }
  level <- max(which(vapply(known, \(x) name %in% x, NA)))
  list(name = name, rows = rows[known[[level]] %in% name], level = level)
}

# Without spaces and backticks, and with an interaction's parts in order.
loose_name <- function(names) {
  parts <- strsplit(gsub("[` ]", "", names), ":", fixed = TRUE)
  vapply(parts, \(x) paste(sort(x, method = "radix"), collapse = ":"), "")
}

abort_prior_name <- function(name, argument, choices, names, roles) {
  elsewhere <- Reduce(`|`, lapply(names[-1], `%in%`, name))
  abort_input(
    "`{argument}` names {value_text(name)}, which it has no parameter for.",
    "It takes the names {enumerate(choices, 12)}.",
    if (any(elsewhere)) "The variable of that name has its prior in `{other}`.",
    argument = argument,
    name = name,
    other = prior_argument(roles[elsewhere][1]),
    choices = encodeString(choices, quote = '"')
  )
}

check_distinct_priors <- function(found, argument) {
  twin <- anyDuplicated(lapply(found, `[`, c("name", "level")))
  if (twin > 0) {
    abort_input(
      "`{argument}` gives two priors for {value_text(name)}.",
      argument = argument,
      name = found[[twin]]$name
    )
  }
}

check_prior_suits <- function(prior, role, model) {
  if (prior$distribution == "beta" && !role %in% share_roles(model)) {
    abort_input(
      "`prior_beta()` is for a probability such as `zi`, in `prior_aux`."
    )
  }
  if (role == "rho" && prior$distribution != "beta") {
    abort_input("`rhocar` is a share, so it takes `prior_beta()`.")
  }
  if (is_horseshoe(prior) && role != "beta") {
    abort_input("The horseshoe is only for the coefficients of `mu`.")
  }
  if (role == "threshold" && is_positive_prior(prior$distribution)) {
    abort_input("`prior_intercept` must allow negative thresholds.")
  }
  if (role == "sd") {
    check_sd_prior(prior, model)
  }
}

check_sd_prior <- function(prior, model) {
  apart <- any(term_dpars(model$groupings) != "mu")
  if (prior$distribution == "decov" && apart) {
    abort_input(
      "`prior_decov()` is in the outcome's units, so it cannot serve the groups
       of another parameter than `mu`."
    )
  }
  if (prior$distribution == "decov" && has_tied_levels(model)) {
    abort_input(
      "`prior_decov()` cannot serve a smooth, or levels that are neighbours or
       kin.",
      "Use a prior on each sd, such as `prior_exponential()`."
    )
  }
  if (prior$distribution == "flat") {
    abort_input(
      "`prior_group` cannot be flat, as the posterior may then be improper.",
      "Use a proper one on each sd, such as `prior_exponential()`."
    )
  }
  if (any(lengths(prior_numbers(prior)) > 1)) {
    abort_input(
      "`prior_group` takes no vectors.",
      "For each sd to have its own prior, give a named list of priors."
    )
  }
}

# A horseshoe, or rstanarm's prior on a covariance, ties parameters together.
check_joint_priors <- function(given) {
  roles <- field_of(given, "role")
  for (one in given) {
    joint <- is_horseshoe(one$prior) || isTRUE(one$prior$joint)
    if (joint && (!one$whole || sum(roles == one$role) > 1)) {
      abort_input(
        "{what} is a joint prior, so it must be the only one in `{argument}`.",
        "Give it alone, not in a list.",
        what = if (one$role == "sd") "`prior_decov()`" else "The horseshoe",
        argument = prior_argument(one$role)
      )
    }
  }
}

in_outcome_units <- function(prior, role, model) {
  if (is_horseshoe(prior)) {
    return(complete_horseshoe(prior, model))
  }
  if (role %in% model$family$shares && prior$distribution == "flat") {
    return(prior_beta())
  }
  unit <- role_unit(role, model)
  if (prior$distribution == "decov") {
    # It is `joint` in a term's sds, and `relative` to any sigma.
    prior <- prior_exponential(if (has_sigma(model)) 1 else 1 / unit)
    return(replace(prior, c("joint", "relative"), list(TRUE, has_sigma(model))))
  }
  if (prior$autoscale && role != "nu") {
    prior$scale <- prior$scale * unit
  }
  prior$autoscale <- prior$autoscale && base_role(role) == "beta"
  prior
}

role_unit <- function(role, model) {
  unitless <- role %in% model$family$shares || base_role(role) != role
  if (unitless) 1 else autoscale_unit(model)
}

autoscale_unit <- function(model) {
  if (model$family$autoscales) sd_or_one(model$statistics$y) else 1
}
