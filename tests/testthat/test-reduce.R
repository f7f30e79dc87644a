# The log likelihood of the user's own rows, less the fit's, at its draws.
lp_errors <- function(fit, case, data) {
  draws <- as.matrix(fit)
  jacobian <- if (length(case$aux) > 0) log(draws[, ncol(draws)]) else 0
  own <- apply(draws, 1, \(draw) case_log_likelihood(case, data, draw))
  own + jacobian - c(fit$draws[, , "lp__"])
}

flat_fit <- function(case, data, ...) {
  flat <- prior_flat()
  fit_case(
    case,
    data,
    weights = data$weights,
    offset = data$offset,
    prior = flat,
    prior_intercept = flat,
    prior_aux = if (length(case$aux) > 0) flat,
    ...
  )
}

test_back_ends(
  "a linear model runs on a row for each column, with the same density",
  \(where) {
    withr::local_seed(1)
    case <- family_cases[["gaussian identity"]]
    data <- simulate_case(case, 3000, 3)
    data$weights <- rep(c(0, 0.5, 2), 1000)
    data$offset <- rnorm(3000)
    fit <- flat_fit(
      case,
      data,
      device = where$device,
      precision = where$precision
    )
    expect_identical(
      fit_info(fit)[c("rows", "stored_rows")],
      list(rows = 2000L, stored_rows = 5L)
    )
    expect_lt(sd(lp_errors(fit, case, data)), 1e-9)
  },
  which = c("native", "OpenCL, double")
)

test_that("repeated rows collapse, with the same density", {
  withr::local_seed(1)
  for (name in c(
    "binomial probit",
    "poisson log",
    "Gamma log",
    "categorical logit"
  )) {
    case <- family_cases[[name]]
    data <- simulate_case(case, 3000)
    data$x <- sign(data$x)
    data$y <- if (case$family == "Gamma") ceiling(data$y) else data$y
    data$weights <- runif(3000)
    data$offset <- if (case$predictors == 1) rep(c(0, 0.1), 1500)
    fit <- flat_fit(case, data)
    expect_identical(nobs(fit), 3000L)
    expect_lt(
      fit_info(fit)$stored_rows,
      if (case$family %in% c("binomial", "poisson")) 9 else 100
    )
    expect_lt(sd(lp_errors(fit, case, data)), 1e-9)
    expect_output(print(fit), "3,000 rows")
  }
})

test_that("collapsing changes neither the default priors nor the user's data", {
  x <- rep(0:1, c(900, 100))
  y <- rep(c(0, 1, 1, 0, 0), 200) + 0
  before <- y + 0
  fit <- quick_xy(x, y, binomial)
  expect_identical(fit_info(fit)$stored_rows, 2L)
  expect_identical(prior_summary(fit)$scale[[2]], 2.5)
  linear <- prior_summary(quick_xy(x, y))
  expect_identical(linear$scale[[2]], signif(2.5 * sd(y) / sd(x), 3))
  expect_identical(y, before)
})

test_that("rows that differ in a field of the response are never merged", {
  family <- check_family("poisson")
  x <- cbind(rep(0:1, 200))
  design <- matrix_design(x, list(y = rep(1:4, 100)), family, TRUE)
  plain <- new_data(design, family)
  design$response$censored <- rep(c(0, 1), each = 200)
  marked <- new_data(design, family)
  expect_identical(fitted_rows(reduce_data(plain, family, 1)$data), 2L)
  kinds <- reduce_data(marked, family, 1)$kinds
  expect_equal(kinds, c(rep(1:2, 100), rep(3:4, 100)))
  hash <- \(data) cpp_measure_rows(data, NULL, NULL, 1)$hash
  expect_false(identical(hash(plain), hash(marked)))
  expect_false(identical(data_identity(plain, 1), data_identity(marked, 1)))
})
