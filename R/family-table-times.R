# The families for times to an event. See R/family-table.R.

time_families <- function() {
  list(
    # The response is the outcome's logarithm, whose sd is 1.28 over the shape.
    weibull = new_family(
      "log",
      read_logarithm,
      composite = TRUE,
      to_outcome = exp,
      to_response = log,
      distribution = weibull_distribution(),
      lowest = 0,
      accelerated = "log",
      times = TRUE,
      auxiliaries = \(mean, sd) c(shape = 1.28 / sd),
      priors = \(y) list(shape = precision_prior(1.28 / y$sd)),
      constant = \(y) -y,
      variance = function(shape) {
        list(0, 0, expm1(lgamma(1 + 2 / shape) - 2 * lgamma(1 + 1 / shape)), 0)
      },
      linked = \(y, link) y,
      start_mean = function(y, link, n) {
        spread <- sd_or_one(y) / 1.28
        exp(y$mean + 0.577 * spread + lgamma(1 + spread))
      },
      row_sd = \(y, mean, slope) sd_or_one(y)
    ),
    exponential = new_family(
      "log",
      read_time,
      distribution = exponential_distribution(),
      lowest = 0,
      accelerated = "log",
      times = TRUE,
      variance = \() list(0, 0, 1, 0),
      linked = \(y, link) log(pmax(y, min(y[y > 0], max(y, 1)))),
      start_mean = \(y, link, n) positive_or(y$mean, 1),
      row_sd = \(y, mean, slope) 1
    ),
    # The response is the outcome's logarithm, whose sd is 1.81 times the scale.
    loglogistic = new_family(
      "identity",
      read_logarithm,
      aliases = c("log_logistic", "log-logistic"),
      to_outcome = exp,
      to_response = log,
      distribution = loglogistic_distribution(),
      lowest = 0,
      accelerated = "identity",
      times = TRUE,
      curved = "identity",
      autoscales = TRUE,
      transformation = "log",
      auxiliaries = \(mean, sd) c(scale = sd / 1.81),
      priors = \(y) list(scale = noise_prior(y$spread)),
      constant = \(y) -y,
      variance = function(scale) {
        ratio <- ifelse(
          scale < 0.5,
          tanpi(pmin(scale, 0.499)) / (pi * scale),
          Inf
        )
        list(0, 0, ratio - 1, 0)
      },
      linked = on_link_scale,
      row_sd = \(y, mean, slope) sd_or_one(y)
    ),
    cox = new_family(
      "log",
      read_time,
      aliases = "coxph",
      composite = TRUE,
      lowest = 0,
      times = TRUE,
      hazards = TRUE,
      unbounded = "baseline",
      start_mean = \(y, link, n) 1,
      row_sd = \(y, mean, slope) 1,
      rarer = \(statistics, n) statistics$events
    )
  )
}

read_time <- function(y, weights, where) {
  list(y = read_within(y, where, \(y) y < 0, "A time cannot be negative."))
}
