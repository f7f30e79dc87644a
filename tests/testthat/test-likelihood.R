log_likelihood <- function(x, y, points, back_end, weights = NULL) {
  data <- list(x = x, y = y, weights = weights)
  core_likelihood(family_cases[["binomial logit"]], data, points, back_end)
}

no_x <- function(rows) matrix(0, rows, 0)

test_back_ends(
  "a row keeps its relative accuracy far into the tails",
  \(where) {
    single <- where$precision == "single"
    eta <- c(0, 2^-10, 0.5, 3, 12, 25, 40, 70, if (!single) c(300, 700))
    eta <- c(eta, -eta)
    tolerance <- if (single) 1e-6 else 1e-14
    for (y in 0:1) {
      sign <- 2 * y - 1
      # 64 rows fill a tile, which takes the path that shares one logarithm.
      for (rows in c(1, 64)) {
        got <- log_likelihood(no_x(rows), rep(y, rows), t(eta), where)
        value <- rows * plogis(sign * eta, log.p = TRUE)
        slope <- rows * sign * plogis(-sign * eta)
        expect_lt(max(abs(got$values / value - 1)), tolerance)
        expect_lt(max(abs(got$gradients / slope - 1)), tolerance)
      }
      curvature <- vapply(
        eta,
        function(at) {
          log_likelihood(no_x(1), y, matrix(at), where)$curvature
        },
        0
      )
      expect_lt(max(abs(curvature / dlogis(eta) - 1)), tolerance)
    }
  }
)

test_back_ends("extreme linear predictors give the exact answers", \(where) {
  near_certain <- log_likelihood(no_x(1), 1, matrix(25), where)
  expect_equal(c(near_certain$gradients) / 1.388794e-11, 1, tolerance = 1e-6)
  impossible <- log_likelihood(no_x(1), 0, matrix(800), where)
  expect_identical(impossible$values, -800)
  expect_identical(c(impossible$gradients), -1)
})

test_back_ends("binomial rows match dbinom() and its differences", \(where) {
  withr::local_seed(1)
  x <- matrix(rnorm(300), 100)
  trials <- sample(9, 100, replace = TRUE)
  successes <- rbinom(100, trials, 0.4)
  value <- function(point) {
    p <- plogis(cbind(1, x) %*% point)
    sum(dbinom(successes, trials, p, log = TRUE) - lchoose(trials, successes))
  }
  point <- c(0.3, -1, 0.5, 2)
  slopes <- apply(diag(1e-5, 4), 2, \(h) value(point + h) - value(point - h))
  got <- log_likelihood(x, successes / trials, matrix(point), where, trials + 0)
  lower <- lower.tri(got$curvature, diag = TRUE)

  exact <- if (where$precision == "single") 1e-6 else 1e-13
  expect_equal(got$values, value(point), tolerance = exact)
  expect_equal(c(got$gradients), slopes / 2e-5, tolerance = 1e-6)
  expect_equal(
    got$curvature[lower],
    -optimHess(point, value)[lower],
    tolerance = 1e-5
  )
})
