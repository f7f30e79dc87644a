# Small and skewed, so that the proposal by itself is plainly wrong.
x <- c(0.5, 1, 2, 2.5, 4, 6)
y <- c(0, 0, 0, 0, 1, 0)
axes <- list(alpha = cells(-16, 12, 560), beta = cells(-6, 6, 480))
log_prior <- function(a, b) dnorm(a, 0, 3, TRUE) + dnorm(b, 0, 1, TRUE)

forced_fit <- function(x, y, family = binomial(), ...) {
  fit <- quick_xy(
    x,
    y,
    family,
    prior = prior_normal(0, 1),
    prior_intercept = prior_normal(0, 3),
    center = FALSE,
    algorithm = "independence",
    iter_sampling = 2500,
    ...
  )
  expect_identical(fit_info(fit)$algorithm, "independence")
  fit
}

exact_with <- function(row, ...) {
  grid_posterior(axes, \(a, b) {
    log_prior(a, b) + sum_rows(\(x, ...) row(a + b * x, ...), x, ...)
  })
}

skewed <- exact_with(\(eta, y) dbinom(y, 1, plogis(eta), TRUE), y)

test_back_ends("ordinary steps match quadrature, tails and all", \(where) {
  fit <- forced_fit(x, y, device = where$device, precision = where$precision)
  expect_identical(fit_info(fit)$precision, where$precision)
  expect_identical(fit_info(fit)$rows_per_step, 6)
  expect_grid(fit, skewed)
})

test_back_ends("so do subsampled steps", \(where) {
  local_state("always_subsample", TRUE)
  fit <- forced_fit(x, y, device = where$device, precision = where$precision)
  expect_gt(fit_info(fit)$lp_error, 0.1)
  expect_grid(fit, skewed)
})

test_that("the Gaussian at the mode fails in its means and in its tails", {
  withr::local_seed(1)
  wrong <- laplace_draws(x, y, c(3, 1))
  expect_gt(max(abs(z_scores(wrong, skewed$mean, skewed$sd))), 4)
  expect_gt(max(abs(tail_z_scores(wrong, skewed))), 4)
})

test_that("subsampled steps are exact with trials, weights and offsets", {
  local_state("always_subsample", TRUE)
  trials <- c(1, 2, 1, 3, 2, 1)
  fit <- forced_fit(x, cbind(y, trials - y), binomial("probit"))
  expect_false(is.na(fit_info(fit)$lp_error))
  exact <- exact_with(\(eta, y, n) dbinom(y, n, pnorm(eta), TRUE), y, trials)
  expect_grid(fit, exact)

  counts <- c(0, 1, 0, 2, 3, 1)
  weights <- c(2, 0.5, 1, 0, 3, 1)
  fit <- forced_fit(x, counts, poisson(), weights = weights, offset = -x / 4)
  expect_false(is.na(fit_info(fit)$lp_error))
  row <- function(eta, y, w, offset) w * (y * eta - exp(eta + offset))
  expect_grid(fit, exact_with(row, counts, weights, -x / 4))
})

test_that("an auxiliary parameter has its exact, skewed posterior", {
  y <- c(0.4, 1.1, 2.9, 0.7, 1.6, 5.2)
  fit <- forced_fit(NULL, y, Gamma("log"), prior_aux = prior_exponential(0.5))
  exact <- grid_posterior(
    list(alpha = cells(-4, 8, 600), shape = cells(0, 16, 800)),
    function(alpha, shape) {
      dnorm(alpha, 0, 3, TRUE) +
        dexp(shape, 0.5, TRUE) +
        sum_rows(\(y) dgamma(y, shape, shape / exp(alpha), log = TRUE), y)
    }
  )
  expect_grid(fit, exact)
})

for (way in c("independence", "subsampled", "auto")) {
  test_that(paste(way, "passes simulation-based calibration"), {
    skip_on_cran()
    withr::local_seed(1)
    local_state("always_subsample", way == "subsampled")
    algorithm <- if (way == "auto") "auto" else "independence"
    sampler <- calibration_sampler(back_ends$native, algorithm)
    expect_gt(min(calibration_p_values(sampler, 250, rows = 12)), 0.001)
  })
}

large <- simulate_logit(60000, 5)
large_fit <- function(...) {
  unit_fit(large$x, large$y, iter_sampling = 1000, ...)
}

lp_errors <- function(fit, data) {
  draws <- matrix(fit$draws[seq_len(25), , ], 100)
  point <- t(draws[, -ncol(draws)])
  rows <- plogis((2 * data$y - 1) * cbind(1, data$x) %*% point, log.p = TRUE)
  draws[, ncol(draws)] - colSums(rows) + colSums(point^2) / 2
}

test_that("many rows give a default fit that reads few of them", {
  fit <- expect_silent(large_fit(threads = 1))
  info <- fit_info(fit)
  expect_identical(info$algorithm, "independence")
  expect_lt(info$rows_per_step, 100)
  expect_gt(info$acceptance, 0.9)
  expect_lt(info$pareto_k, 0.7)
  expect_lt(info$longest_rejection_run, 10)
  expect_gt(min(summary(fit)$ess_bulk), 3000)
  expect_equal(sd(lp_errors(fit, large)), info$lp_error, tolerance = 0.5)
  expect_equal(
    mean(fit$sampler_diagnostics[, , "accept_stat__"]),
    info$acceptance,
    tolerance = 0.01
  )
  expect_same_draws(large_fit(threads = 2), fit)
  expect_output(print(fit), "Sampler: Independence.*acceptance.*Pareto k")
})

test_that("`lp__` is exact where every row is read", {
  data <- simulate_logit(2000, 5)
  fit <- unit_fit(data$x, data$y, iter_sampling = 1000)
  expect_identical(fit_info(fit)$algorithm, "independence")
  expect_identical(fit_info(fit)$lp_error, NA_real_)
  expect_lt(sd(lp_errors(fit, data)), 1e-9)
})

test_that("an expansion that rounding would spoil is not used", {
  local_state("always_subsample", TRUE)
  data <- simulate_logit(500, 1)
  expect_warning(
    fit <- unit_fit(1e8 * data$x[, c(1, 1)], data$y),
    class = "bayesgpu_collinear_warning"
  )
  expect_identical(fit_info(fit)$algorithm, "independence")
  expect_identical(fit_info(fit)$lp_error, NA_real_)
})

test_that("chains start at `init`, and leave a far one at once", {
  data <- simulate_logit(2000)
  fit <- quick_fit(data$x, data$y, init = 50, algorithm = "independence")
  expect_lt(max(abs(as.matrix(fit))), 2)
  expect_error(
    quick_xy(
      NULL,
      c(3, 5, 4, 6),
      poisson("identity"),
      algorithm = "independence",
      init = \() list(`(Intercept)` = -1)
    ),
    "not finite at the initial values"
  )
})

test_that("a run that turns out badly is replaced by NUTS, which is said", {
  fit_with <- function(algorithm) {
    fit_logit_gpu(
      -3:3,
      c(0, 0, 0, 1, 1, 1, 1),
      prior = prior_cauchy(0, 2.5),
      prior_intercept = prior_normal(0, 1),
      algorithm = algorithm,
      seed = 1,
      device = "cpu"
    )
  }
  warnings <- capture_warnings(fit <- fit_with("independence"))
  expect_match(warnings[[1]], "Using NUTS in place of the independence sampler")
  expect_identical(fit_info(fit)$algorithm, "nuts")
  expect_same_draws(fit, suppressWarnings(fit_with("nuts")))
  expect_output(print(fit), "Sampler: NUTS")

  dropped <- list(
    algorithm = "nuts",
    algorithm_reason = refusal_text(6),
    longest_rejection_run = 500
  )
  expect_message(
    report_algorithm(dropped, "auto"),
    "rejected too many",
    class = "bayesgpu_algorithm_message"
  )
})
