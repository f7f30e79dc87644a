# Posteriors on which a Gaussian proposal could look good and be wrong.

auto_fit <- function(x, y, ...) {
  long_fit(x, y, back_ends$native, ..., algorithm = "auto")
}

test_that("\"auto\" is right under separation", {
  x <- -3:3
  y <- c(0, 0, 0, 1, 1, 1, 1)
  for (scale in c(1, 5)) {
    exact <- quadrature(x, y, cells(-6, 6, 240), cells(-3, 30, 660), \(a, b) {
      -(a^2 + (b / scale)^2) / 2
    })
    expect_grid(auto_fit(x, y, prior = prior_normal(0, scale)), exact)
  }
})

test_that("\"auto\" is right for two events in 100,000 rows", {
  x <- rep(c(-1, 0, 1, 2), each = 25000)
  y <- replace(numeric(1e5), c(50001, 75001), 1)
  exact <- grid_posterior(
    list(alpha = cells(-30, -6, 480), beta = cells(-5, 11, 400)),
    function(a, b) {
      row <- function(x, y) dbinom(y, 25000, plogis(a + b * x), TRUE)
      sum_rows(row, -1:2, c(0, 0, 1, 1)) - (a^2 / 100 + b^2 / 9) / 2
    }
  )
  fit <- auto_fit(
    x,
    y,
    prior = prior_normal(0, 3),
    prior_intercept = prior_normal(0, 10),
    adapt_delta = 0.95
  )
  expect_grid(fit, exact)
})

test_that("\"auto\" is right under a prior that is not log-concave", {
  data <- simulate_logit(30, 1)
  grid <- cells(-6, 8, 560)
  exact <- quadrature(data$x, data$y, grid, grid, \(a, b) {
    dnorm(a, log = TRUE) + dcauchy(b, 0, 2.5, log = TRUE)
  })
  fit <- auto_fit(data$x, data$y, prior = prior_cauchy(0, 2.5))
  expect_grid(fit, exact)
})

test_that("a single mode is enough for the independence sampler", {
  withr::local_seed(1)
  y <- rbeta(400, 3, 7)
  fit <- quick_xy(
    NULL,
    y,
    "beta",
    prior_intercept = prior_cauchy(0, 1),
    prior_aux = prior_exponential(0.1),
    iter_sampling = 2500
  )
  expect_identical(fit_info(fit)$algorithm, "independence")
  exact <- grid_posterior(
    list(alpha = cells(-1.1, -0.6, 200), phi = cells(6, 15, 200)),
    function(alpha, phi) {
      a <- plogis(alpha) * phi
      rows <- a * sum(log(y)) + (phi - a) * sum(log1p(-y))
      rows - 400 * lbeta(a, phi - a) + dcauchy(alpha, log = TRUE) - phi / 10
    }
  )
  expect_grid(fit, exact)
})

test_that("one mode with a tail that falls as a power is left to NUTS", {
  x <- -3:3
  for (seed in 1:5) {
    fit <- suppressWarnings(
      quick_xy(x, x > 0, binomial(), prior = prior_cauchy(), seed = seed)
    )
    expect_identical(fit_info(fit)$algorithm, "nuts")
  }
})

test_that("\"auto\" is right for a rare indicator in large data", {
  skip_on_cran()
  data <- simulate_logit(12000, 6)
  for (events in c(1, 4)) {
    rare <- seq_len(60)
    y <- replace(data$y, rare, rare <= events)
    # The other rows pin the other coefficients down, to a hundredth of its sd.
    others <- glm.fit(cbind(1, data$x[-rare, ]), y[-rare], family = binomial())
    eta <- drop(cbind(1, data$x[rare, ]) %*% others$coefficients)
    exact <- grid_posterior(list(b = cells(-24, 0, 2400)), function(b) {
      row <- function(eta, y) plogis((2 * y - 1) * (eta + b), log.p = TRUE)
      sum_rows(row, eta, y[rare]) + dnorm(b, 0, 10, TRUE)
    })
    fit <- auto_fit(
      cbind(data$x, seq_along(y) %in% rare),
      y,
      prior = prior_normal(0, 10),
      adapt_delta = 0.9,
      iter_sampling = 1500
    )
    draws <- fit$draws[, , 8, drop = FALSE]
    expect_lt(max(abs(z_scores(draws, exact$mean, exact$sd))), 4)
    expect_lt(max(abs(tail_z_scores(draws, exact))), 4)
  }
})

test_that("\"auto\" is right with more columns than rows", {
  data <- list(x = rbind(1 + sin(1:30), -1 - cos(1:30)^2 / 2), y = c(1, 1))
  x <- cbind(1, data$x)
  # The two linear predictors have a Gaussian prior.
  precision <- solve(tcrossprod(x))
  grid <- cells(-20, 40, 600)
  exact <- grid_posterior(list(a = grid, b = grid), function(a, b) {
    eta <- cbind(a, b)
    rows <- plogis(eta %*% diag(2 * data$y - 1), log.p = TRUE)
    rowSums(rows) - rowSums(eta %*% precision * eta) / 2
  })
  fit <- auto_fit(data$x, data$y, adapt_delta = 0.95)
  draws <- array(as.matrix(fit) %*% t(x), c(2500, 4, 2))
  expect_lt(max(abs(z_scores(draws, exact$mean, exact$sd))), 4)
  expect_lt(max(abs(tail_z_scores(draws, exact))), 4)
})

test_that("a subsample that misleads still leads to the mode", {
  # It holds few of the indicator's rows, and those are separated.
  data <- simulate_logit(20000, 2)
  x <- cbind(data$x, rep(c(1, numeric(99)), 200))
  y <- replace(data$y, x[, 3] == 1, rep(c(1, 1, 1, numeric(17)), 10))
  fit <- quick_xy(
    x,
    y,
    binomial(),
    prior = prior_flat(),
    prior_intercept = prior_flat(),
    iter_sampling = 10
  )
  peer <- glm.fit(cbind(1, x), y, family = binomial())
  expect_equal(fit$modes$points[[1]], peer$coefficients, tolerance = 1e-3)
  expect_warning(
    quick_fit(cbind(x, x[, 1] - x[, 3]), y),
    class = "bayesgpu_collinear_warning"
  )
})

test_that("a prior in conflict with the data leads to the mode with the mass", {
  withr::local_seed(1)
  x <- drop(scale(rnorm(100)))
  noise <- rnorm(100)
  fit_slope <- function(slope) {
    expect_warning(
      fit <- quick_xy(
        x,
        slope * x + noise,
        prior = prior_normal(0, 1),
        iter_sampling = 500
      ),
      class = "bayesgpu_prior_warning"
    )
    fit
  }
  # By quadrature, sigma is under 3 with the probabilities 1, 0.34 and 0.
  expect_lt(max(as.matrix(fit_slope(23))[, "sigma"]), 3)
  expect_warning(both <- fit_slope(25), class = "bayesgpu_modes_warning")
  expect_identical(fit_info(both)$algorithm, "nuts")
  expect_equal(both$modes$shares, c(0.66, 0.34), tolerance = 0.05)
  narrow <- both$draws[, , "sigma"] < 3
  expect_lt(abs(mean(narrow) - 0.34), 0.005 + 4 * posterior::mcse_mean(narrow))
  expect_gt(min(as.matrix(fit_slope(27))[, "sigma"]), 3)

  y <- 15 + drop(scale(1:20)) / 10
  expect_warning(
    fit <- quick_xy(
      NULL,
      y,
      prior_intercept = prior_normal(0, 1),
      prior_aux = prior_exponential(1),
      iter_sampling = 2500
    ),
    class = "bayesgpu_prior_warning"
  )
  exact <- grid_posterior(
    list(mean = cells(-4, 16, 1000), sigma = cells(0, 25, 1000)),
    \(m, s) -m^2 / 2 - s - 20 * log(s) - (20 * (m - 15)^2 + 0.19) / (2 * s^2)
  )
  expect_grid(fit, exact)
})
