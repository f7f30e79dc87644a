# The default priors, which follow the units and the origins of the data.
# vignette("families") states the rule.

# The priors of these `roles`. `sums` is from `measure_rows()`.
default_priors <- function(model, roles, sums, threads) {
  scales <- outcome_scales(model)
  measured <- list(scales = scales, sums = sums, threads = threads)
  priors <- c(
    model$family$priors(scales$response),
    lapply(stats::setNames(nm = model$family$shares), \(share) prior_beta()),
    ask_types("priors", model, roles, measured),
    pooled_priors(model, roles, measured)
  )
  priors <- with_room_to_cancel(priors[roles], model, measured)
  lapply(priors, replace, "default", TRUE)
}

# On the link's scale: the `level` of each intercept or threshold, and the
# `unit`, a large change in the linear predictor. And the `response`'s own
# `mean`, `sd` and `spread`, for the auxiliary parameters.
outcome_scales <- function(model) {
  statistics <- model$statistics
  net <- statistics$net
  y <- statistics$y
  # With no intercept, the coefficients or the noise must make up the level.
  spread <- function(summary, least = 0) {
    level <- if (has_anchor(model)) 0 else summary$mean
    size <- hypotenuse(hypotenuse(summary$sd, level), least)
    positive_or(size, positive_or(abs(summary$mean), 1))
  }
  noise <- spread(if (model$family$link == "identity") net else y)
  sd <- positive_or(y$sd, positive_or(abs(y$mean), 1))
  scales <- list(response = list(mean = y$mean, sd = sd, spread = noise))
  if (model$family$link %in% links_with_units) {
    errors <- typical_error(model)
    return(c(scales, list(level = net$mean, unit = spread(net, errors))))
  }
  level <- model$guess$anchors
  unit <- max(1, net$sd / 2.5)
  if (!has_anchor(model)) {
    unit <- hypotenuse(unit, max(abs(level)) / 2.5)
  }
  c(scales, list(level = level, unit = unit))
}

has_anchor <- function(model) {
  data <- model$data
  data$intercept || data$family$ordinal || !is.null(data$spline)
}

# Known errors are weights of 1 / se^2.
typical_error <- function(model) {
  if (!isTRUE(model$family$known_errors)) {
    return(0)
  }
  sqrt(model$outcome$total_weight / stored_weight(model$data))
}

coefficient_priors <- function(model, roles, measured) {
  if (!any(c("alpha", "beta", "threshold") %in% roles)) {
    return(NULL)
  }
  scales <- measured$scales
  total <- model$outcome$total_weight
  outcomes <- model$family$rarer(model$statistics, total) / copy_count(model)
  columns <- model$columns
  spreads <- own_spreads(
    columns,
    measured$sums$plan,
    measured$sums,
    model$family,
    outcomes,
    measured$threads
  )
  # With about as many columns as outcomes, shrinkage is what predicts well.
  width <- min(max(outcomes / max(length(spreads$own), 1) - 0.5, 1), 2.5)
  # A long tail takes a column's mean far from where most rows are.
  away <- sum(((columns$mean - spreads$typical) / spreads$own)^2)
  reach <- 2.5 * scales$unit * sqrt(1 + away)
  anchor <- normal_prior(round_beside(scales$level, reach), reach)
  list(
    alpha = anchor,
    threshold = anchor,
    beta = normal_prior(0, width * scales$unit / spreads$own)
  )
}

# Defaults have three digits, so that they do not change with the rounding of
# another machine, or of another split of the rows.
normal_prior <- function(location, scale) {
  as_prior("normal", list(location = location, scale = signif(scale, 3)))
}

# To the third digit of `scale`.
round_beside <- function(x, scale) {
  step <- 10^(floor(log10(scale)) - 2)
  round(x / step) * step
}

noise_prior <- function(spread) {
  as_prior("exponential", list(rate = signif(1 / spread, 3)))
}

# For a parameter that rises as the outcome's variance falls. Its `estimate`
# ignores the predictors, which may raise it a thousandfold: hence the tail.
precision_prior <- function(estimate) {
  scale <- signif(10 * positive_or(estimate, 1), 3)
  as_prior("cauchy", list(location = 0, scale = scale))
}
