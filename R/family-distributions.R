# Distribution functions, for the means and the outcomes of truncated rows. In
# each, `p` holds `mu` and the auxiliary parameters, by name.

# `tail(q, p, lower)` is the logarithm of a tail's probability, and `quantile()`
# its inverse. `mean(from, to, p)` is of the outcome above one and up to the
# other. `arguments(p)` gives R's own functions theirs.
new_distribution <- function(cdf, quantile, arguments, mean) {
  on_log_scale <- function(f) {
    function(x, p, lower) {
      do.call(f, c(list(x), arguments(p), lower.tail = lower, log.p = TRUE))
    }
  }
  tail <- on_log_scale(cdf)
  list(
    tail = tail,
    quantile = on_log_scale(quantile),
    mean = \(from, to, p) mean(from, to, p, log_between(tail, from, to, p)$all)
  )
}

# The log probability of `all` that is between two values; and of the tail that
# lies `outside` them, on the side that is `lower` or not.
log_between <- function(tail, from, to, p) {
  below <- tail(from, p, TRUE)
  lower <- below < log(0.5)
  inner <- ifelse(lower, tail(to, p, TRUE), tail(from, p, FALSE))
  outside <- ifelse(lower, below, tail(to, p, FALSE))
  all <- inner + log(-expm1(outside - inner))
  list(all = all, outside = outside, lower = lower)
}

# For a positive outcome, y times its density is its `mean` times the density
# that has this `tail`.
by_size_bias <- function(tail, mean = \(p) p$mu) {
  function(from, to, p, log_mass) {
    mean(p) * exp(log_between(tail, from, to, p)$all - log_mass)
  }
}

# `moment(z, p)` is the logarithm of the integral of z times the density, from
# z up.
by_moments <- function(moment) {
  function(from, to, p, log_mass) {
    at <- \(y) exp(moment((y - p$mu) / p$sigma, p) - log_mass)
    p$mu + p$sigma * (at(from) - at(to))
  }
}

gaussian_distribution <- function() {
  new_distribution(
    stats::pnorm,
    stats::qnorm,
    \(p) list(p$mu, p$sigma),
    by_moments(\(z, p) stats::dnorm(z, log = TRUE))
  )
}

student_distribution <- function() {
  new_distribution(
    \(q, p, ...) stats::pt((q - p$mu) / p$sigma, p$nu, ...),
    \(x, p, ...) p$mu + p$sigma * stats::qt(x, p$nu, ...),
    \(p) list(p),
    function(from, to, p, log_mass) {
      part <- \(z, p) (1 - p$nu) / 2 * log1p(z^2 / p$nu)
      scale <- p$nu / (p$nu - 1) * stats::dt(0, p$nu)
      shift <- by_moments(part)(from, to, p, log_mass) - p$mu
      p$mu + scale * shift
    }
  )
}

lognormal_distribution <- function() {
  new_distribution(
    stats::plnorm,
    stats::qlnorm,
    \(p) list(p$mu, p$sigma),
    by_size_bias(
      \(q, p, lower) stats::plnorm(q, p$mu + p$sigma^2, p$sigma, lower, TRUE),
      \(p) exp(p$mu + p$sigma^2 / 2)
    )
  )
}

gamma_distribution <- function(shape = \(p) p$shape) {
  new_distribution(
    stats::pgamma,
    stats::qgamma,
    \(p) list(shape(p), shape(p) / p$mu),
    by_size_bias(function(q, p, lower) {
      x <- q * shape(p) / p$mu
      stats::pgamma(x, shape(p) + 1, lower.tail = lower, log.p = TRUE)
    })
  )
}

exponential_distribution <- function() gamma_distribution(\(p) 1)

weibull_distribution <- function() {
  scale <- \(p) p$mu / gamma(1 + 1 / p$shape)
  new_distribution(
    stats::pweibull,
    stats::qweibull,
    \(p) list(p$shape, scale(p)),
    by_size_bias(function(q, p, lower) {
      x <- (pmax(q, 0) / scale(p))^p$shape
      stats::pgamma(x, 1 + 1 / p$shape, lower.tail = lower, log.p = TRUE)
    })
  )
}

# Its mean is NaN from a scale of 1 up.
loglogistic_distribution <- function() {
  new_distribution(
    \(q, ...) stats::plogis(log(pmax(q, 0)), ...),
    \(...) exp(stats::qlogis(...)),
    \(p) list(p$mu, p$scale),
    by_size_bias(
      function(q, p, lower) {
        sign <- if (lower) 1 else -1
        x <- stats::plogis(sign * (log(pmax(q, 0)) - p$mu) / p$scale)
        shift <- ifelse(p$scale < 1, sign * p$scale, NaN)
        stats::pbeta(x, 1 + shift, 1 - shift, log.p = TRUE)
      },
      \(p) exp(p$mu) * pi * p$scale / sinpi(p$scale)
    )
  )
}

poisson_distribution <- function() {
  new_distribution(
    stats::ppois,
    stats::qpois,
    \(p) list(p$mu),
    by_size_bias(\(q, p, lower) stats::ppois(q - 1, p$mu, lower, TRUE))
  )
}

negative_binomial_distribution <- function() {
  new_distribution(
    stats::pnbinom,
    stats::qnbinom,
    \(p) list(size = p$phi, mu = p$mu),
    by_size_bias(function(q, p, lower) {
      mu <- p$mu * (1 + 1 / p$phi)
      stats::pnbinom(
        q - 1,
        p$phi + 1,
        mu = mu,
        lower.tail = lower,
        log.p = TRUE
      )
    })
  )
}
