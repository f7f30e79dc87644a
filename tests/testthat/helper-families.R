# Every family and link, in R's own distribution functions. Nothing here shares
# a formula with the kernels.

# The log probability of the interval (lower, upper), from whichever tail it is
# in.
log_interval <- function(cdf, lower, upper) {
  flip <- lower + upper > 0
  high <- cdf(ifelse(flip, -lower, upper), log.p = TRUE)
  low <- cdf(ifelse(flip, -upper, lower), log.p = TRUE)
  high + log1p(-exp(low - high))
}

inverse_links <- list(
  identity = identity,
  log = exp,
  inverse = \(eta) 1 / eta,
  sqrt = \(eta) eta^2,
  "1/mu^2" = \(eta) 1 / sqrt(eta)
)

binomial_log_probability <- function(y, eta, link) {
  cdf <- switch(link, logit = plogis, probit = pnorm, cauchit = pcauchy)
  if (!is.null(cdf)) {
    return(cdf((2 * y - 1) * eta, log.p = TRUE))
  }
  rate <- if (link == "cloglog") exp(eta) else -eta
  happened <- (y == 1) == (link == "cloglog")
  ifelse(rep_len(happened, length(rate)), pexp(rate, log.p = TRUE), -rate)
}

# By transformation of a chi-squared variable (Michael, Schucany and Haas 1976).
random_inverse_gaussian <- function(mean, lambda) {
  w <- mean * rnorm(length(mean))^2 / (2 * lambda)
  root <- 1 + w + sqrt(w * (2 + w))
  mean * ifelse(runif(length(mean)) < root / (1 + root), 1 / root, root)
}

# `density(y, eta, aux, link)` is the log density of each row, and `random()`
# draws an outcome for each. For the last two, y is a level's number from 1.
distributions <- list(
  gaussian = list(
    density = \(y, eta, aux, link) {
      dnorm(y, inverse_links[[link]](eta), aux, TRUE)
    },
    random = \(eta, aux, link) {
      rnorm(length(eta), inverse_links[[link]](eta), aux)
    }
  ),
  binomial = list(
    density = \(y, eta, aux, link) binomial_log_probability(y, eta, link),
    random = function(eta, aux, link) {
      rbinom(length(eta), 1, exp(binomial_log_probability(1, eta, link)))
    }
  ),
  poisson = list(
    density = \(y, eta, aux, link) dpois(y, inverse_links[[link]](eta), TRUE),
    random = \(eta, aux, link) rpois(length(eta), inverse_links[[link]](eta))
  ),
  neg_binomial_2 = list(
    density = \(y, eta, aux, link) dnbinom(y, aux, mu = exp(eta), log = TRUE),
    random = \(eta, aux, link) rnbinom(length(eta), aux, mu = exp(eta))
  ),
  Gamma = list(
    density = function(y, eta, aux, link) {
      dgamma(y, aux, aux / inverse_links[[link]](eta), log = TRUE)
    },
    random = function(eta, aux, link) {
      rgamma(length(eta), aux, aux / inverse_links[[link]](eta))
    }
  ),
  inverse.gaussian = list(
    density = function(y, eta, aux, link) {
      mean <- inverse_links[[link]](eta)
      dnorm(y, mean, mean * sqrt(y / aux), TRUE) + log(mean / y)
    },
    random = \(eta, aux, link) {
      random_inverse_gaussian(inverse_links[[link]](eta), aux)
    }
  ),
  lognormal = list(
    density = \(y, eta, aux, link) dlnorm(y, eta, aux, TRUE),
    random = \(eta, aux, link) rlnorm(length(eta), eta, aux)
  ),
  student = list(
    density = \(y, eta, aux, link) {
      dt((y - eta) / aux[1], aux[2], log = TRUE) - log(aux[1])
    },
    random = \(eta, aux, link) eta + aux[1] * rt(length(eta), aux[2])
  ),
  beta = list(
    density = function(y, eta, aux, link) {
      dbeta(y, aux * plogis(eta), aux * plogis(-eta), log = TRUE)
    },
    random = \(eta, aux, link) {
      rbeta(length(eta), aux * plogis(eta), aux * plogis(-eta))
    }
  ),
  cumulative = list(
    density = function(y, eta, aux, link) {
      cuts <- c(-Inf, aux, Inf)
      cdf <- if (link == "logit") plogis else pnorm
      log_interval(cdf, cuts[y] - eta, cuts[y + 1] - eta)
    },
    random = function(eta, aux, link) {
      noise <- if (link == "logit") rlogis else rnorm
      findInterval(eta + noise(length(eta)), aux) + 1
    }
  ),
  categorical = list(
    density = function(y, eta, aux, link) {
      eta <- cbind(0, eta)
      own <- cbind(seq_along(y), y)
      gaps <- replace(eta - eta[own], own, -Inf)
      top <- pmax(gaps[cbind(seq_along(y), max.col(gaps, "first"))], 0)
      -top - log1p(expm1(-top) + rowSums(exp(gaps - top)))
    },
    random = function(eta, aux, link) {
      eta <- cbind(0, eta)
      max.col(eta - log(rexp(length(eta))), "first")
    }
  )
)

# `level` is a linear predictor that the link allows, and `swing` a change in it
# that it allows many times over.
family_case <- function(family, link, aux = NULL, level = 0.3, swing = 0.5) {
  bind <- function(f) function(...) f(..., link = link)
  list(
    family = family,
    link = link,
    aux = aux,
    level = if (family == "cumulative") 0 else level,
    swing = swing,
    predictors = if (family == "categorical") 2 else 1,
    density = bind(distributions[[family]]$density),
    random = bind(distributions[[family]]$random)
  )
}

family_cases <- list(
  family_case("gaussian", "identity", 1.5),
  family_case("gaussian", "log", 0.7, 1, 0.3),
  family_case("gaussian", "inverse", 0.1, 2, 0.2),
  family_case("binomial", "logit"),
  family_case("binomial", "probit"),
  family_case("binomial", "cloglog"),
  family_case("binomial", "cauchit"),
  family_case("binomial", "log", NULL, -1.5, 0.15),
  family_case("poisson", "log"),
  family_case("poisson", "identity", NULL, 4, 0.4),
  family_case("poisson", "sqrt", NULL, 2, 0.2),
  family_case("neg_binomial_2", "log", 2, 1),
  family_case("Gamma", "log", 3),
  family_case("Gamma", "inverse", 3, 2, 0.2),
  family_case("Gamma", "identity", 3, 2, 0.2),
  family_case("inverse.gaussian", "log", 3, 0.3, 0.3),
  family_case("inverse.gaussian", "1/mu^2", 3, 2, 0.2),
  family_case("inverse.gaussian", "inverse", 3, 2, 0.2),
  family_case("lognormal", "identity", 0.6),
  family_case("student", "identity", c(1.5, 5)),
  family_case("beta", "logit", 8),
  family_case("cumulative", "logit", c(-1, 0.2, 1)),
  family_case("cumulative", "probit", c(-1, 0.2, 1)),
  family_case("categorical", "logit")
)
names(family_cases) <- vapply(family_cases, \(x) paste(x$family, x$link), "")

case_levels <- function(case) {
  switch(case$family, cumulative = length(case$aux) + 1, categorical = 3)
}

# The outcome as a user gives it.
case_outcome <- function(case, y) {
  levels <- case_levels(case)
  if (is.null(levels)) y else ordered(y, seq_len(levels))
}

case_design <- function(case, x) {
  if (case$family == "cumulative") x else cbind(1, x)
}

# At the model's variables, in the order of a fit.
case_log_likelihood <- function(case, data, values) {
  x <- case_design(case, data$x)
  count <- ncol(x) * case$predictors
  eta <- x %*% matrix(values[seq_len(count)], ncol(x), case$predictors)
  eta <- (if (case$predictors == 1) c(eta) else eta) + (data$offset %||% 0)
  aux <- unname(values[seq_along(values) > count])
  sum((data$weights %||% 1) * case$density(data$y, eta, aux))
}

# Predictors are bounded, so that a link's boundary is kept.
simulate_case <- function(case, n = 200, k = 2) {
  x <- matrix(runif(n * k, -1.7, 1.7), n)
  slopes <- case$swing * rep_len(c(1, -0.5), k) / max(k / 4, 1)
  coefficients <- c(if (case$family != "cumulative") case$level, slopes)
  coefficients <- outer(coefficients, c(1, -0.7)[seq_len(case$predictors)])
  eta <- drop(case_design(case, x) %*% coefficients)
  list(x = x, y = case$random(eta, case$aux), truth = c(coefficients, case$aux))
}

# Without the warnings that only more draws would cure.
quick_glm <- function(
  ...,
  iter_sampling = 30,
  seed = 1,
  device = "cpu",
  refresh = 0,
  fit = fit_glm_gpu
) {
  suppressWarnings(
    fit(
      ...,
      iter_sampling = iter_sampling,
      seed = seed,
      device = device,
      refresh = refresh
    ),
    classes = paste0("bayesgpu_", c("rhat", "ess", "ebfmi"), "_warning")
  )
}

quick_xy <- function(...) quick_glm(..., fit = fit_glm_gpu_xy)

fit_case <- function(case, data, ...) {
  y <- case_outcome(case, data$y)
  quick_xy(data$x, y, case$family, link = case$link, ...)
}

# The core's log likelihood at each column of `points`, for unscaled columns.
core_likelihood <- function(case, data, points, back_end) {
  target <- if (back_end$device == "opencl") {
    opencl_target(best_device(), back_end$precision)
  }
  given <- c(
    data[intersect(names(data), c("weights", "offset"))],
    list(y = case_outcome(case, data$y))
  )
  family <- check_family(case$family, case$link)
  design <- matrix_design(data$x, given, family, case$family != "cumulative")
  data <- new_data(design, family, design$intercept)
  cpp_log_likelihood(data, target, as.matrix(points))
}
