# Default priors that the data lies far outside of. Only those of a linear model
# follow the outcome's units.

warn_default_units <- function(model) {
  family <- model$family
  in_units <- family$link %in% c("identity", "sqrt", "inverse", "1/mu^2")
  if (is_linear_model(family) || !in_units && family$name != "gaussian") {
    return(invisible())
  }
  # The sizes that the outcome calls for, over the priors' scales.
  typical <- if (family$link == "identity") model$guess$typical else 0
  reach <- c(
    alpha = abs(model$guess$level) / model$priors$alpha$scale[1],
    beta = typical / 2.5,
    sigma = typical / 2.5
  )
  at_risk <- intersect(names(which(reach > 4)), model$defaults)
  if (length(at_risk) > 0) {
    warn(
      "prior",
      "This outcome's scale is far outside the default priors of the {name}
       family with the {link} link, which can pull the estimates towards 0.",
      "Rescale the outcome, or give {arguments}.",
      name = family$name,
      link = family$link,
      arguments = toString(sprintf("`%s`", vapply(at_risk, prior_argument, "")))
    )
  }
}

# An exponential prior moves an estimate by about rate * sd of its own sds.
warn_default_auxiliaries <- function(model, fit) {
  roles <- model$parameters$role
  for (role in intersect(model$defaults, c("phi", "shape", "lambda"))) {
    draws <- fit$draws[, , which(roles == role)]
    if (isTRUE(stats::mad(draws) * model$priors[[role]]$rate > 2)) {
      warn(
        "prior",
        "The default prior, {format(prior)}, holds `{role}` well below what the
         data says, which widens the other intervals.",
        "Give a wider `prior_aux`, such as `prior_exponential({rate})`.",
        prior = model$priors[[role]],
        role = role,
        rate = signif(0.01 / mean(draws), 1)
      )
    }
  }
}
