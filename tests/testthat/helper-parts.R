# Models with several formulas, extra zeros or limits, in R's own distribution
# functions. In each, `p` holds mu and the other parameters by name.

# `name` is that of R's functions, and `arguments(p)` gives theirs.
r_law <- function(name, arguments, mean = \(p) p$mu) {
  call <- function(kind, x, p, ...) {
    do.call(paste0(kind, name), c(list(x), arguments(p), list(...)))
  }
  list(
    density = \(y, p) call("d", y, p, log = TRUE),
    tail = \(q, p, lower) call("p", q, p, lower.tail = lower, log.p = TRUE),
    random = \(p) call("r", length(p$mu), p),
    mean = mean
  )
}

laws <- list(
  gaussian = r_law("norm", \(p) list(p$mu, p$sigma)),
  student = list(
    density = \(y, p) dt((y - p$mu) / p$sigma, p$nu, log = TRUE) - log(p$sigma),
    tail = function(q, p, lower) {
      pt((q - p$mu) / p$sigma, p$nu, lower.tail = lower, log.p = TRUE)
    },
    random = \(p) p$mu + p$sigma * rt(length(p$mu), p$nu),
    mean = \(p) p$mu
  ),
  lognormal = r_law(
    "lnorm",
    \(p) list(p$mu, p$sigma),
    \(p) exp(p$mu + p$sigma^2 / 2)
  ),
  Gamma = r_law("gamma", \(p) list(p$shape, p$shape / p$mu)),
  weibull = r_law("weibull", \(p) list(p$shape, p$mu / gamma(1 + 1 / p$shape))),
  exponential = r_law("exp", \(p) list(1 / p$mu)),
  loglogistic = list(
    density = \(y, p) dlogis(log(y), p$mu, p$scale, TRUE) - log(y),
    tail = \(q, p, lower) plogis(log(pmax(q, 0)), p$mu, p$scale, lower, TRUE),
    random = \(p) exp(rlogis(length(p$mu), p$mu, p$scale)),
    mean = \(p) exp(p$mu) * beta(1 + p$scale, 1 - p$scale)
  ),
  poisson = r_law("pois", \(p) list(p$mu)),
  neg_binomial_2 = r_law("nbinom", \(p) list(size = p$phi, mu = p$mu)),
  binomial = r_law("binom", \(p) list(7, p$mu)),
  beta = r_law("beta", \(p) list(p$mu * p$phi, (1 - p$mu) * p$phi)),
  beta_binomial = list(
    density = function(y, p) {
      a <- p$mu * p$phi
      lchoose(7, y) + lbeta(a + y, p$phi - a + 7 - y) - lbeta(a, p$phi - a)
    },
    random = \(p) rbinom(length(p$mu), 7, laws$beta$random(p)),
    mean = \(p) p$mu
  )
)

inflated_law <- function(law) {
  list(
    density = \(y, p) {
      log(p$zi * (y == 0) + (1 - p$zi) * exp(law$density(y, p)))
    },
    random = \(p) law$random(p) * (runif(length(p$mu)) > p$zi),
    mean = \(p) law$mean(p) * (1 - p$zi)
  )
}

hurdle_law <- function(law) {
  above <- \(p) law$tail(0, p, FALSE)
  list(
    density = function(y, p) {
      log(ifelse(y == 0, p$hu, 1 - p$hu)) +
        ifelse(y == 0, 0, law$density(y, p) - above(p))
    },
    random = \(p) random_within(law, p, 0, Inf) * (runif(length(p$mu)) > p$hu),
    mean = \(p) law$mean(p) * (1 - p$hu) / exp(above(p))
  )
}

# By rejection.
random_within <- function(law, p, from, to) {
  y <- law$random(p)
  while (any(outside <- y <= from | y > to)) {
    y[outside] <- law$random(p)[outside]
  }
  y
}

laws <- c(
  laws,
  list(
    zero_inflated_poisson = inflated_law(laws$poisson),
    zero_inflated_negbinomial = inflated_law(laws$neg_binomial_2),
    zero_inflated_binomial = inflated_law(laws$binomial),
    hurdle_poisson = hurdle_law(laws$poisson),
    hurdle_negbinomial = hurdle_law(laws$neg_binomial_2),
    hurdle_gamma = hurdle_law(laws$Gamma),
    hurdle_lognormal = hurdle_law(laws$lognormal),
    zero_one_inflated_beta = list(
      density = function(y, p) {
        ends <- log(p$zoi * ifelse(y == 1, p$coi, 1 - p$coi))
        ifelse(y %in% 0:1, ends, log1p(-p$zoi) + laws$beta$density(y, p))
      },
      random = function(p) {
        n <- length(p$mu)
        ifelse(runif(n) < p$zoi, runif(n) < p$coi, laws$beta$random(p))
      },
      mean = \(p) p$zoi * p$coi + (1 - p$zoi) * p$mu
    )
  )
)

log_mass <- function(law, from, to, p) {
  upper <- law$tail(from, p, TRUE) > log(0.5)
  near <- ifelse(upper, law$tail(from, p, FALSE), law$tail(to, p, TRUE))
  far <- ifelse(upper, law$tail(to, p, FALSE), law$tail(from, p, TRUE))
  near + log(-expm1(far - near))
}

share_names <- c("zi", "hu", "zoi", "coi")

dpar_inverse <- function(name) {
  if (name %in% share_names) plogis else \(eta) exp(eta) + (name == "nu")
}

# `...` holds the other parameters: a value, or a formula's two coefficients.
# With `cuts`, outcomes up to the first are censored on the left, those above
# the second on the right, and some others in intervals. `bounds` truncate them.
part_case <- function(family, link, ..., cuts = NULL, bounds = NULL) {
  others <- list(...)
  counts <- grepl("poisson|neg", family)
  additions <- c(
    if (grepl("d_binomial|a_binomial", family)) "trials(7)",
    if (!is.null(cuts)) "cens(code, end)",
    if (!is.null(bounds)) {
      sprintf("trunc(%g, %g)", bounds[1] + counts, bounds[2])
    }
  )
  outcome <- paste(
    c("y", paste(additions, collapse = " + ")[length(additions) > 0]),
    collapse = " | "
  )
  dpars <- names(which(lengths(others) == 2))
  formulas <- c(paste(outcome, "~ x"), sprintf("%s ~ z", dpars))
  list(
    family = family,
    link = link,
    law = laws[[family]],
    formulas = lapply(formulas, as.formula, globalenv()),
    dpars = dpars,
    constants = setdiff(names(others), dpars),
    truth = unname(unlist(c(0.8, 0.4, others[order(-lengths(others))]))),
    counts = counts,
    cuts = cuts,
    bounds = bounds
  )
}

part_cases <- list(
  spread = part_case("gaussian", "identity", sigma = c(0, 0.5)),
  tails = part_case("student", "identity", sigma = c(0, 0.5), nu = c(1.5, 0.3)),
  precision = part_case("beta", "logit", phi = c(2, 0.5)),
  dispersion = part_case("neg_binomial_2", "log", phi = c(0.7, 0.5)),
  beta_binomial = part_case("beta_binomial", "logit", phi = 3),
  zip = part_case("zero_inflated_poisson", "log", zi = 0.3),
  zinb = part_case("zero_inflated_negbinomial", "log", zi = c(-1, 1), phi = 3),
  zib = part_case("zero_inflated_binomial", "probit", zi = c(-1, 0.5)),
  zoib = part_case(
    "zero_one_inflated_beta",
    "logit",
    phi = 5,
    zoi = c(-1, 1),
    coi = 0.4
  ),
  hurdle_poisson = part_case("hurdle_poisson", "log", hu = c(-1, 0.5)),
  hurdle_nb = part_case("hurdle_negbinomial", "log", phi = 2, hu = 0.3),
  hurdle_gamma = part_case("hurdle_gamma", "log", shape = c(1, 0.4), hu = 0.3),
  hurdle_lognormal = part_case(
    "hurdle_lognormal",
    "identity",
    sigma = 0.6,
    hu = c(-1, 1)
  ),
  tobit = part_case("gaussian", "identity", sigma = 1, cuts = c(0, 2)),
  student = part_case(
    "student",
    "identity",
    sigma = 1,
    nu = 5,
    cuts = c(0, 2),
    bounds = c(-2, 5)
  ),
  lognormal = part_case(
    "lognormal",
    "identity",
    sigma = c(-0.5, 0.3),
    cuts = c(1, 4)
  ),
  gamma = part_case(
    "Gamma",
    "log",
    shape = 3,
    cuts = c(1, 4),
    bounds = c(0.5, 8)
  ),
  weibull = part_case("weibull", "log", shape = c(0.5, 0.3), cuts = c(1, 4)),
  exponential = part_case(
    "exponential",
    "log",
    cuts = c(1, 4),
    bounds = c(0.2, 9)
  ),
  loglogistic = part_case(
    "loglogistic",
    "identity",
    scale = 0.2,
    cuts = c(1, 4),
    bounds = c(0.5, 9)
  ),
  poisson = part_case("poisson", "log", cuts = c(1, 4), bounds = c(0, 8)),
  negbinomial = part_case("neg_binomial_2", "log", phi = 2, cuts = c(0, 5)),
  truncated = part_case(
    "gaussian",
    "identity",
    sigma = c(0, 0.2),
    bounds = c(0, Inf)
  )
)

# For each of the `rows`, at the model's variables in the order of a fit.
part_parameters <- function(case, values, rows) {
  p <- list(mu = make.link(case$link)$linkinv(values[1] + values[2] * rows$x))
  for (name in case$dpars) {
    at <- 2 * length(p)
    p[[name]] <- dpar_inverse(name)(values[at + 1] + values[at + 2] * rows$z)
  }
  constants <- tail(values, length(case$constants))
  c(p, setNames(lapply(constants, rep, nrow(rows)), case$constants))
}

simulate_part <- function(case, n, values = case$truth) {
  rows <- data.frame(x = runif(n, -1.5, 1.5), z = runif(n, -1, 1))
  p <- part_parameters(case, values, rows)
  y <- if (is.null(case$bounds)) {
    case$law$random(p)
  } else {
    random_within(case$law, p, case$bounds[1], case$bounds[2])
  }
  cuts <- case$cuts %||% c(-Inf, Inf)
  coarse <- !is.null(case$cuts) & runif(n) < 0.3
  rows$code <- ifelse(y <= cuts[1], -1, ifelse(y > cuts[2], 1, 2 * coarse))
  rows$end <- ifelse(rows$code == 2, ceiling(y), NA)
  rows$y <- ifelse(
    rows$code == 2,
    rows$end - 1,
    pmin(pmax(y, cuts[1]), cuts[2])
  )
  rows
}

part_densities <- function(case, values, rows) {
  p <- part_parameters(case, values, rows)
  density <- case$law$density(rows$y, p)
  if (is.null(c(case$cuts, case$bounds))) {
    return(density)
  }
  bounds <- lapply(case$bounds %||% c(-Inf, Inf), rep, nrow(rows))
  from <- ifelse(rows$code == -1, bounds[[1]], rows$y)
  to <- ifelse(
    rows$code == 2,
    rows$end,
    ifelse(rows$code == 1, bounds[[2]], rows$y)
  )
  ifelse(rows$code == 0, density, log_mass(case$law, from, to, p)) -
    log_mass(case$law, bounds[[1]], bounds[[2]], p)
}

# Under normal(0, 1) on coefficients, beta(2, 2) on shares, and gamma(3, 1).
fit_part <- function(case, rows, ...) {
  normals <- \(names) sapply(names, \(name) prior_normal(), simplify = FALSE)
  others <- sapply(case$constants, simplify = FALSE, function(name) {
    if (name %in% share_names) prior_beta(2, 2) else prior_gamma(3, 1)
  })
  without_prior_warnings(quick_glm(
    case$formulas,
    rows,
    case$family,
    link = case$link,
    prior = normals(c("mu", case$dpars)),
    prior_intercept = normals(c("mu", case$dpars)),
    prior_aux = others,
    center = FALSE,
    ...
  ))
}

# "real", "share" or "positive", for each variable.
part_kinds <- function(case) {
  constants <- ifelse(case$constants %in% share_names, "share", "positive")
  c(rep("real", 2 + 2 * length(case$dpars)), constants)
}

part_log_prior <- function(values, kinds) {
  sum(
    dnorm(values[kinds == "real"], log = TRUE),
    dbeta(values[kinds == "share"], 2, 2, log = TRUE),
    dgamma(values[kinds == "positive"], 3, log = TRUE)
  )
}

# The `mean` and `sd` under a `log_density`, and their `ess`, by importance
# sampling from a wide t around some `draws`. Any draws would do in the limit.
importance_posterior <- function(draws, kinds, log_density, count = 4000) {
  links <- lapply(
    c(real = "identity", share = "logit", positive = "log")[kinds],
    make.link
  )
  through <- function(x, what) {
    vapply(seq_along(links), \(j) links[[j]][[what]](x[, j]), x[, 1])
  }
  free <- through(draws, "linkfun")
  z <- matrix(rnorm(count * ncol(free)), count) / sqrt(rchisq(count, 6) / 6)
  points <- z %*% chol(cov(free)) + rep(colMeans(free), each = count)
  values <- through(points, "linkinv")
  log_weights <- suppressWarnings(apply(values, 1, log_density)) +
    rowSums(log(through(points, "mu.eta"))) +
    (6 + ncol(z)) / 2 * log1p(rowSums(z^2) / 6)
  log_weights[!is.finite(log_weights)] <- -Inf
  weights <- exp(log_weights - max(log_weights))
  moments <- cov.wt(values, weights, method = "ML")
  list(
    mean = moments$center,
    sd = sqrt(diag(moments$cov)),
    ess = sum(weights)^2 / sum(weights^2)
  )
}

# The sampler's log likelihood at the fit's draws, and what it leaves out.
sampled_likelihood <- function(fit, back_end, move = identity) {
  job <- new_job(fit, NULL, list(), NULL)
  cases <- fitted_cases(fit)
  terms <- likelihood_terms(cases, fit)
  data <- case_data(job, cases, terms$weights)
  data$family$composition$parts <- 1
  target <- if (back_end$device == "opencl") {
    opencl_target(best_device(), back_end$precision)
  }
  points <- move(t(core_draws(job, data)))
  found <- cpp_log_likelihood(data, target, points)
  c(found, constant = sum(terms$addends))
}
