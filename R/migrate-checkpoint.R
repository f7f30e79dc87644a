# Checkpoints of format 1. Their first record is only the run's identity, as
# lines of a name, a tab and a value. It has a hash of all the priors, so the
# defaults of that time must be made again.

migrate_start_1 <- function(bytes) {
  lines <- strsplit(rawToChar(bytes), "\n", fixed = TRUE)[[1]]
  identity <- stats::setNames(sub(".*\t", "", lines), sub("\t.*", "", lines))
  list(
    identity = identity,
    key = as.double(identity[["seed"]]),
    mode_jumps = FALSE,
    level_share = c(1, 1)
  )
}

# They count as given, which puts them into the identity's hash.
default_priors_1 <- function(model, roles) {
  family <- model$family
  width <- 2.5 *
    if (family$link == "probit") stats::dnorm(0) / stats::dlogis(0) else 1
  wide <- prior_normal(0, width, autoscale = TRUE)
  linear <- replace(wide, "location", model$statistics$y$mean)
  lapply(stats::setNames(nm = roles), function(role) {
    prior <- switch(
      role,
      alpha = if (is_linear_model(family)) linear else wide,
      beta = ,
      threshold = wide,
      nu = prior_gamma(2, 0.1),
      sd = prior_decov(),
      prior_exponential(1 / autoscale_unit(model))
    )
    if (model$stan_names) {
      prior <- prior_normal(0, 1)
    }
    replace(in_outcome_units(prior, role, model), "migrated", TRUE)
  })
}

warn_priors_1 <- function(model, path) {
  if (any(vapply(model$priors, \(prior) isTRUE(prior$migrated), NA))) {
    warn(
      "checkpoint",
      "The run in {value_text(path)} began under the default priors of bayesgpu
       0.1.0, and goes on under them.",
      "They can overrule data that is not standardised. For today's defaults,
       give another `checkpoint`.",
      path = path
    )
  }
}
