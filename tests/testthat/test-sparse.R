skip_if_not_installed("Matrix")

sparse_rows <- function(n, k, each) {
  Matrix::sparseMatrix(
    rep(seq_len(n), each),
    sample(k, n * each, TRUE),
    x = rnorm(n * each),
    dims = c(n, k)
  )
}

test_back_ends(
  "a sparse X has the posterior of the dense one",
  \(where) {
    withr::local_seed(1)
    x <- cbind(sparse_rows(300, 8, 1), 3e9 + rnorm(300))
    y <- rbinom(300, 1, plogis(x[, 1] - x[, 2]))
    fit <- function(x, ...) quick_xy(x, y, binomial, ...)
    # The effective size of an sd is under half the draws, which are 20,000.
    dense <- fit(as.matrix(x), seed = 2, iter_sampling = 5000)
    sparse <- fit(
      x,
      iter_sampling = 500,
      device = where$device,
      precision = where$precision
    )
    expect_equal(prior_summary(sparse), prior_summary(dense))
    expect_posterior(sparse, coef(dense), summary(dense)$sd, 7000)
  }
)

test_that("every sparse class is read, and bad entries are named", {
  withr::local_seed(1)
  x <- abs(sign(sparse_rows(100, 6, 2)))
  y <- rbinom(100, 1, 0.5)
  fit <- function(x) quick_fit(x, y)
  expect_same_draws(fit(methods::as(x, "TsparseMatrix")), fit(x))
  expect_same_draws(fit(methods::as(x, "RsparseMatrix")), fit(x))
  expect_same_draws(fit(x > 0), fit(x))
  expect_same_draws(fit(methods::as(x, "nMatrix")), fit(x))
  expect_input_error(fit(cbind(x, 1)), "Column 7 of `X` is constant")
  expect_warning(fit(cbind(x[, -1], 0)), "Column 6 of `X` is 0 in every row")
  x[40, 3] <- NA
  expect_input_error(fit(x), "Column 3 of `X` is NA in row 40")
})

test_that("a factor of many levels is exact without a dense metric", {
  withr::local_seed(1)
  k <- 1100
  data <- data.frame(g = factor(rep(seq_len(k), 2)), y = rnorm(2 * k), s = 0.1)
  unit <- prior_normal(0, 1)
  fit <- quick_glm(
    y ~ g,
    data,
    se = s,
    sparse = TRUE,
    prior = unit,
    prior_intercept = unit,
    center = FALSE,
    iter_sampling = 500
  )
  # Given the intercept, the other levels are independent.
  means <- tapply(data$y, data$g, mean)
  shrink <- 200 / 201
  precision <- 1 + 200 + (k - 1) * shrink
  intercept <- (200 * means[[1]] + shrink * sum(means[-1])) / precision
  z <- z_scores(
    fit$draws[, , 1:20],
    c(intercept, shrink * (means[2:20] - intercept)),
    sqrt(c(1 / precision, rep(1 / 201 + shrink^2 / precision, 19)))
  )
  expect_lt(max(abs(z)), 4)
  # Trees would be ten times longer had the intercept's direction been missed.
  expect_lt(mean(fit$sampler_diagnostics[, , "n_leapfrog__"]), 40)
})

test_that("wide models with thresholds, levels or a dispersion find the mode", {
  withr::local_seed(1)
  x <- sparse_rows(4000, 12, 2)
  for (name in c(
    "cumulative probit",
    "categorical logit",
    "neg_binomial_2 log",
    "poisson sqrt"
  )) {
    case <- family_cases[[name]]
    data <- list(x = x, y = simulate_case(case, 4000)$y)
    dense <- fit_case(case, data)
    local({
      local_replacement("has_dense_curvature", function(...) FALSE)
      wide <- fit_case(case, data)
      gap <- (wide$modes$points[[1]] - dense$modes$points[[1]]) /
        summary(dense)$sd
      expect_lt(max(abs(gap)), 0.05)
      expect_lt(mean(wide$sampler_diagnostics[, , "n_leapfrog__"]), 16)
    })
  }
})

test_that("twin columns are named where there are too many to factor", {
  withr::local_seed(1)
  x <- matrix(rnorm(5 * 40), 5)
  x[, 30] <- -2 * x[, 7]
  expect_warning(quick_fit(x, c(0, 1, 1, 0, 1)), "(30 with 7)", fixed = TRUE)
})

test_that("memory follows the non-zeros", {
  skip_on_cran()
  # Dense, this X would take 320 GB.
  x <- Matrix::sparseMatrix(1:2e6, rep(1:2e4, 100), x = 1)
  fit <- suppressWarnings(quick_fit(
    x,
    rep(0:1, each = 1e6),
    chains = 1,
    iter_warmup = 0,
    iter_sampling = 2
  ))
  expect_length(coef(fit), 20001)
})

test_that("columns are twins only if they are so in every row", {
  withr::local_seed(1)
  x <- matrix(rnorm(3000 * 3), 3000)
  twins <- \(x) lengths(twin_columns(plain_data(as_predictors(x))))
  x[, 3] <- 2 * x[, 1]
  expect_identical(twins(x), 2L)
  expect_length(twins(replace(x, 9000, 1)), 0)
  x[1:2000, c(1, 3)] <- 0
  expect_identical(twins(x), 2L)
})
