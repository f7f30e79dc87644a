# A fit whose draws are these coefficients, so that no prior matters.
fit_at <- function(coefficients, formula, rows, family = "gaussian") {
  rows$y <- rep_len(if (identical(family, "binomial")) 0:1 else 1:3, nrow(rows))
  fit <- suppressWarnings(quick_glm(formula, rows, family, chains = 1))
  values <- replace(coef(fit), seq_along(coefficients), coefficients)
  with_values(fit, rbind(values, values))
}

# Each row is its own group, and is held to a share of its own slope.
expect_slopes <- function(fit, wanted, tolerance = 1e-4, least = 0) {
  slopes <- average_effect(fit, "x", by = seq_along(wanted))
  errors <- abs(c(unclass(slopes)[1, ]) - wanted) / (abs(wanted) + least)
  expect_lt(max(errors), tolerance)
}

long_tail <- function(centre, spread) qlnorm(ppoints(80), centre, spread)

test_that("a curved term's slope is right in every row, zeros included", {
  for (x in list(long_tail(6, 1), long_tail(12, 1), long_tail(0, 6))) {
    x <- c(rep(0, 20), x)
    fit <- fit_at(c(0, 2), y ~ log1p(x), data.frame(x))
    expect_slopes(fit, 2 / (1 + x), least = 1e-6)
  }
  x <- long_tail(0, 6)
  expect_slopes(fit_at(0:1, y ~ log(x), data.frame(x)), 1 / x, least = 1e-6)
  x <- 0:40 / 10
  fit <- fit_at(c(1, 1, 1), y ~ I(x^2) + I(x^1.5), data.frame(x))
  expect_slopes(fit, 2 * x + 1.5 * sqrt(x), least = 1)
})

test_that("a small curved term is not lost beside a large straight one", {
  x <- c(0, long_tail(12, 1))
  fit <- fit_at(c(0, 1, 0.1), y ~ x + log1p(x), data.frame(x))
  expect_slopes(fit, 1 + 0.1 / (1 + x))
})

test_that("a link's slope is right in every row of a long-tailed variable", {
  for (x in list(long_tail(0, 4), c(0:30 / 10, long_tail(14, 1)))) {
    fit <- fit_at(c(-1, 0.5), y ~ x, data.frame(x), "binomial")
    expect_slopes(fit, 0.5 * dlogis(x / 2 - 1), least = 1e-5)
  }
  x <- c(0, long_tail(8, 1))
  fit <- fit_at(c(0.1, 1), y ~ x, data.frame(x), Gamma("inverse"))
  expect_slopes(fit, -1 / (0.1 + x)^2, 1e-3)
})

test_that("rounding does not spoil slopes near 3e9 or near 0", {
  x <- 3e9 + 100 * qnorm(ppoints(80))
  fit <- fit_at(c(-3e7, 0.01), y ~ x, data.frame(x), "binomial")
  expect_slopes(fit, 0.01 * dlogis((x - 3e9) / 100), 1e-3)
  fit <- fit_at(0:1, y ~ exp((x - 3e9) / 100), data.frame(x))
  expect_slopes(fit, exp((x - 3e9) / 100) / 100, 1e-3)
  x <- c(1e-15, 1:20)
  expect_slopes(fit_at(c(5, 2), y ~ x, data.frame(x)), rep(2, 21))
})

test_that("an infinite slope is an error that suggests contrasts", {
  rows <- data.frame(x = c(3:1, 0, 4:40))
  for (formula in c(y ~ sqrt(x), y ~ I(100 + sqrt(x)), y ~ sqrt(40 - x))) {
    fit <- fit_at(0:1, formula, rows)
    expect_input_error(average_effect(fit, "x"), "no finite slope in row")
  }
  fit <- fit_at(0:1, y ~ sqrt(x), rows)
  expect_input_error(average_effect(fit, "x"), "row 4, where `x` is 0")
  at <- \(x, ...) average_effect(fit, "x", newdata = data.frame(x), ...)
  expect_input_error(at(0), "`values`")
  expect_values(at(1e-6), c(500, 500), 1e-4)
  expect_values(at(c(0, 4), weights = 0:1), c(0.25, 0.25), 1e-4)
  expect_values(average_effect(fit, "x", values = c(0, 4)), c(2, 2))
})

test_that("a jump close to a row is still a step", {
  rows <- data.frame(x = c(1:40, 20.497))
  fit <- fit_at(0:1, y ~ ifelse(x > 20.5, x, 0), rows)
  expect_input_error(average_effect(fit, "x"), "a factor or a step")
})
