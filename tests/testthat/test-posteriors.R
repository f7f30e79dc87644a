wide <- prior_normal(0, 2.5)

test_back_ends("German credit matches its reference posterior", \(where) {
  slow <- where$precision == "single" && best_device()$type != "gpu"
  skip_if(slow, "a CPU device runs this in double precision only")
  case <- reference_case("german_credit_logit")
  fit <- long_fit(case$x, case$y, where)
  expect_gt(min(summary(fit)$ess_bulk), 8000)
  expect_posterior(fit, case$posterior$mean, case$posterior$sd, 10000)
})

test_that("so does \"auto\", whether or not it keeps its independence run", {
  case <- reference_case("german_credit_logit")
  fits <- lapply(1:3, \(seed) {
    unit_fit(case$x, case$y, iter_sampling = 2500, seed = seed)
  })
  for (fit in fits) {
    expect_posterior(fit, case$posterior$mean, case$posterior$sd, 10000)
  }
  expect_true("independence" %in% vapply(fits, \(x) fit_info(x)$algorithm, ""))
})

test_that("the Gaussian approximation fails that test", {
  case <- reference_case("german_credit_logit")
  withr::local_seed(1)
  wrong <- laplace_draws(as.matrix(case$x), case$y, 1)
  z <- z_scores(wrong, case$posterior$mean, case$posterior$sd, 10000)
  expect_gt(max(abs(z)), 4)
})

test_back_ends("intercept-only posteriors are the exact ones", \(where) {
  fit <- long_fit(NULL, rep(1:0, c(280, 720)), where, prior_intercept = wide)
  expect_posterior(fit, -0.9448, 0.0704)
  fit <- long_fit(
    NULL,
    1:0,
    where,
    weights = c(280, 720),
    prior_intercept = wide
  )
  expect_posterior(fit, -0.9448, 0.0704)
  fit <- long_fit(NULL, rep(1, 40), where, prior_intercept = wide)
  expect_posterior(fit, 4.5578, 1.2343)
})

test_back_ends("complete separation has the exact posterior", \(where) {
  fit <- long_fit(-3:3, c(0, 0, 0, 1, 1, 1, 1), where)
  expect_posterior(fit, c(0.2836, 1.3435), c(0.7547, 0.6310))
})

test_that("the Gaussian approximation fails the exact answers", {
  withr::local_seed(1)
  wrong <- laplace_draws(NULL, rep(1, 40), 2.5)
  expect_gt(min(abs(z_scores(wrong, 4.5578, 1.2343))), 4)
  wrong <- laplace_draws(-3:3, c(0, 0, 0, 1, 1, 1, 1), 1)
  z <- z_scores(wrong, c(0.2836, 1.3435), c(0.7547, 0.6310))
  expect_gt(max(abs(z)), 4)
})

test_back_ends(
  "a skewed posterior's tails match quadrature",
  \(where) {
    x <- c(0.5, 1, 2, 2.5, 4, 6)
    y <- c(0, 0, 0, 0, 1, 0)
    exact <- quadrature(
      x,
      y,
      seq(-19.95, 15, 0.1),
      seq(-7.99, 8, 0.02),
      \(a, b) dnorm(a, -1, 4, log = TRUE) + dnorm(b, 0.5, 2, log = TRUE)
    )
    fit <- long_fit(
      x,
      y,
      where,
      prior = prior_normal(0.5, 2),
      prior_intercept = prior_normal(-1, 4),
      adapt_delta = 0.9
    )
    expect_posterior(fit, exact$mean, exact$sd)
    for (cut in c(-9, -1)) {
      below <- fit$draws[, , "alpha"] < cut
      error <- mean(below) - sum(exact$weights[exact$grid$alpha < cut])
      expect_lt(abs(error) / posterior::mcse_mean(below), 4)
    }
  },
  which = c("native", "OpenCL, double")
)

test_that("`center` and `autoscale` move the priors as they say", {
  data <- simulate_logit(15, 1)
  x <- 3 + 2 * data$x[, 1]
  exact <- quadrature(x, data$y, seq(-6, 6, 0.02), seq(-2, 2, 0.01), \(a, b) {
    dnorm(a + b * mean(x), 1, 0.5, log = TRUE) +
      dnorm(b, 0, 0.5 / sd(x), log = TRUE)
  })
  fit <- long_fit(
    x,
    data$y,
    back_ends$native,
    prior = prior_normal(0, 0.5, autoscale = TRUE),
    prior_intercept = prior_normal(1, 0.5),
    center = TRUE
  )
  expect_posterior(fit, exact$mean, exact$sd)
})

test_back_ends("a predictor near 3e9 keeps the prior that was given", \(where) {
  data <- simulate_logit(50, 1)
  x <- 3e9 + data$x[, 1]
  # In units of 1e-9, where the slope's normal(0, 1) is flat.
  exact <- quadrature(
    x / 1e9,
    data$y,
    seq(-6, 6, 0.02),
    seq(-2.5, 2.5, 0.005),
    \(a, b) dnorm(a, log = TRUE)
  )
  fit <- long_fit(x, data$y, where)
  expect_posterior(fit, exact$mean * c(1, 1e-9), exact$sd * c(1, 1e-9))
})

test_that("one row has the posterior that quadrature gives", {
  grid <- seq(-6, 6, 0.03)
  exact <- quadrature(2, 1, grid, grid, \(a, b) -(a^2 + b^2) / 2)
  expect_posterior(long_fit(2, 1, back_ends$native), exact$mean, exact$sd)
})

test_that("with more columns than rows, the unseen directions keep the prior", {
  data <- simulate_logit(5, 40)
  fit <- long_fit(data$x, data$y, back_ends$native)
  unseen <- svd(cbind(1, data$x), nv = 41)$v[, 6:10]
  draws <- array(as.matrix(fit) %*% unseen, c(2500, 4, 5))
  expect_lt(max(abs(z_scores(draws, rep(0, 5), rep(1, 5)))), 4)
})

test_that("duplicate columns of huge scale split their effect by the prior", {
  data <- simulate_logit(500, 1)
  x <- 1e8 * data$x[, c(1, 1)]
  expect_warning(
    fit <- long_fit(x, data$y, back_ends$native),
    class = "bayesgpu_collinear_warning"
  )
  difference <- fit$draws[, , 2, drop = FALSE] - fit$draws[, , 3, drop = FALSE]
  expect_lt(max(abs(z_scores(difference, 0, sqrt(2)))), 4)
})

test_that("NUTS passes simulation-based calibration", {
  skip_on_cran()
  withr::local_seed(1)
  p <- calibration_p_values(calibration_sampler(back_ends$native), 1000)
  expect_gt(min(p), 0.001)
})

test_back_ends(
  "NUTS passes a short calibration",
  \(where) {
    withr::local_seed(1)
    expect_gt(min(calibration_p_values(calibration_sampler(where), 150)), 0.001)
  },
  which = "OpenCL, double"
)

test_that("the Gaussian approximation fails calibration", {
  withr::local_seed(1)
  wrong <- \(x, y, seed) matrix(laplace_draws(x, y, 3, 19)[, 1, ], 19)
  expect_lt(min(calibration_p_values(wrong, 150)), 0.001)
})
