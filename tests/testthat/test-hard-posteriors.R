long_xy <- function(..., iter_sampling = 2500) {
  quick_xy(..., iter_sampling = iter_sampling)
}

flat <- prior_flat()

test_back_ends(
  "a mode on the boundary of the log link has the exact posterior",
  \(where) {
    x <- 0:4
    successes <- c(10, 60, 150, 195, 200)
    fit <- long_xy(
      x,
      cbind(successes, 200 - successes),
      binomial("log"),
      prior = flat,
      prior_intercept = flat,
      device = where$device,
      precision = where$precision
    )
    # In the slope, and the log probability of the last row, which is at most 0.
    exact <- grid_posterior(
      list(top = cells(-0.06, 0, 600), slope = cells(0.15, 0.4, 300)),
      function(top, slope) {
        sum_rows(
          \(x, y) dbinom(y, 200, exp(top + slope * (x - 4)), TRUE),
          x,
          successes
        )
      }
    )
    draws <- fit$draws
    draws[, , 1] <- draws[, , 1] + 4 * draws[, , 2]
    expect_lt(max(abs(z_scores(draws, exact$mean, exact$sd))), 4)
    expect_identical(fit_info(fit)$divergences, 0)
    expect_gt(min(summary(fit)$ess_bulk), 2000)
  },
  which = c("native", "OpenCL, double")
)

test_that("an empty group has an exponential mean under the identity link", {
  data <- data.frame(
    g = factor(rep(1:3, c(50, 8, 20))),
    y = rep(c(0, 0, 3), c(50, 8, 20))
  )
  fit <- quick_glm(
    y ~ 0 + g,
    data,
    poisson("identity"),
    prior = flat,
    iter_sampling = 2500
  )
  expect_posterior(
    fit,
    c(1 / 50, 1 / 8, 61 / 20),
    c(1 / 50, 1 / 8, sqrt(61) / 20)
  )
  expect_identical(fit_info(fit)$divergences, 0)
})

test_that("a start is found without an intercept, or taken from `init`", {
  data <- data.frame(y = c(1, 2, 4, 3, 2, 5), x = c(1, 2, 3, 40, 50, 60))
  expect_s3_class(
    quick_glm(y ~ 0 + x, data, Gamma(), adapt_delta = 0.99),
    "bayesgpu_fit"
  )
  data$x[[1]] <- -1
  expect_error(
    quick_glm(y ~ 0 + x, data, Gamma()),
    "No starting values",
    class = "bayesgpu_model_error"
  )
  # Least squares would take a slope of 0.1, where the first mean is negative.
  data$base <- c(0.01, 0, 0, 0, 0, 0)
  fit <- function(...) {
    quick_glm(y ~ 0 + x + offset(base), data, poisson("identity"), ...)
  }
  expect_error(fit(), "give an `init`")
  start <- suppressWarnings(fit(init = \() list(x = 0.005)))
  expect_true(all(as.matrix(start) > 0 & as.matrix(start) < 0.01))
})

test_that("a linear model with more columns than rows is exact", {
  withr::local_seed(1)
  x <- matrix(rnorm(8 * 30), 8)
  y <- rnorm(8, sd = 3)
  unit <- prior_normal(0, 0.5)
  fit <- long_xy(
    x,
    y,
    prior = unit,
    prior_intercept = unit,
    prior_aux = prior_exponential(1),
    center = FALSE
  )
  # Given sigma, everything is normal.
  x <- cbind(1, x)
  sigma <- cells(0, 15, 1500)
  given <- lapply(sigma, function(s) {
    precision <- solve(tcrossprod(x) / 4 + diag(s^2, 8))
    mean <- c(crossprod(x, precision %*% y)) / 4
    list(
      weight = exp(-s - sum(y * precision %*% y) / 2) * sqrt(det(precision)),
      first = c(mean, s),
      second = c(mean^2 + 1 / 4 - colSums(x * precision %*% x) / 16, s^2)
    )
  })
  weights <- proportions(sapply(given, `[[`, "weight"))
  moment <- function(name) c(sapply(given, `[[`, name) %*% weights)
  expect_posterior(
    fit,
    moment("first"),
    sqrt(moment("second") - moment("first")^2)
  )
  expect_identical(fit_info(fit)$divergences, 0)

  # lp__ is the posterior's own, in the coefficients and log(sigma).
  draws <- as.matrix(fit)[1:50, ]
  own <- apply(draws, 1, function(draw) {
    s <- draw[[32]]
    sum(
      dnorm(y, x %*% draw[-32], s, TRUE),
      dnorm(draw[-32], 0, 0.5, TRUE),
      log(s) - s
    )
  })
  expect_lt(sd(fit$draws[1:50, 1, "lp__"] - own), 1e-8)
})

test_that("a Student t with few rows has the exact posterior", {
  y <- c(-1, 0.5, 0.8, 1.1, 6)
  fit <- long_xy(
    NULL,
    y,
    "student",
    prior_intercept = prior_normal(0, 2.5),
    prior_aux = list(sigma = prior_gamma(3, 2), nu = prior_gamma(6, 2))
  )
  exact <- grid_posterior(
    list(cells(-7, 8, 100), cells(0, 9, 90), cells(0, 13, 50)),
    function(location, sigma, nu) {
      dnorm(location, 0, 2.5, TRUE) +
        dgamma(sigma, 3, 2, log = TRUE) +
        dgamma(nu, 6, 2, log = TRUE) +
        sum_rows(
          \(y) dt((y - location) / sigma, nu, log = TRUE) - log(sigma),
          y
        )
    }
  )
  expect_posterior(fit, exact$mean, exact$sd)
})

test_that("thresholds around a level that no row has are exact", {
  y <- ordered(c(1, 1, 3, 3, 3), 1:3)
  expect_message(
    fit <- long_xy(
      NULL,
      y,
      "cumulative",
      prior_intercept = prior_normal(0, 2.5),
      refresh = NULL,
      adapt_delta = 0.95
    ),
    'No row of `y` is "2"'
  )
  exact <- grid_posterior(
    list(cells(-8, 6, 350), cells(0, 9, 300)),
    function(first, gap) {
      dnorm(first, 0, 2.5, TRUE) +
        dnorm(first + gap, 0, 2.5, TRUE) +
        2 * plogis(first, log.p = TRUE) +
        3 * plogis(-first - gap, log.p = TRUE)
    }
  )
  draws <- fit$draws
  draws[, , 2] <- draws[, , 2] - draws[, , 1]
  expect_lt(max(abs(z_scores(draws, exact$mean, exact$sd))), 4)
})

test_that("separation under a Student t prior has the exact tails", {
  x <- c(-2, -1, -0.5, 0.5, 1, 3)
  fit <- suppressWarnings(long_fit(
    x,
    x > 0,
    back_ends$native,
    prior = prior_student_t(3, 0, 2.5)
  ))
  exact <- quadrature(
    x,
    x > 0,
    cells(-5, 5, 100),
    cells(-5, 995, 20000),
    \(a, b) {
      dnorm(a, log = TRUE) + dt(b / 2.5, 3, log = TRUE)
    }
  )
  for (cut in c(1, 3, 10)) {
    below <- fit$draws[, , 2] < cut
    error <- mean(below) - sum(exact$weights[exact$grid$beta < cut])
    expect_lt(abs(error) / posterior::mcse_mean(below), 4)
  }
})

test_that("two distant clusters always give a warning of two modes", {
  for (seed in 1:8) {
    withr::local_seed(seed)
    x <- rnorm(200)
    y <- 3 * x + rnorm(200) + sample(c(-100, 100), 200, replace = TRUE)
    fit <- function(...) {
      quick_xy(
        x,
        y,
        "student",
        ...,
        prior = prior_normal(0, 10),
        prior_intercept = prior_normal(0, 100),
        prior_aux = prior_exponential(),
        seed = seed
      )
    }
    suppressWarnings(expect_warning(
      found <- fit(chains = if (seed %% 2 == 0) 1 else 4),
      "\\(Intercept\\) is -?(99|100)[.0-9]* and -?(99|100)",
      class = "bayesgpu_modes_warning"
    ))
    expect_lt(found$modes$points[[1]][[1]] * found$modes$points[[2]][[1]], 0)
    expect_output(print(found), "Heed the warnings: .*several modes")
  }
})

test_that("every chain shares its time between two equal modes", {
  withr::local_seed(1)
  y <- rnorm(100, 100)
  fit <- suppressWarnings(quick_xy(
    NULL,
    c(y, -y),
    "student",
    prior_intercept = flat,
    prior_aux = prior_exponential(),
    iter_sampling = 400
  ))
  expect_lt(max(abs(colMeans(fit$draws[, , 1] > 0) - 0.5)), 4 * 0.5 / 20)
})

test_that("a few outliers, or a heavy-tailed prior, make no second mode", {
  withr::local_seed(1)
  x <- rnorm(200)
  y <- x + rnorm(200) + c(1e9, rep(100, 19), numeric(180))
  expect_no_warning(
    fit <- quick_xy(
      x,
      y,
      "student",
      prior = prior_cauchy(),
      iter_sampling = 300
    )
  )
  expect_lt(max(abs(coef(fit)[1:2] - 0:1)), 0.3)
})

test_that("a narrow Cauchy prior against the data makes two modes", {
  suppressWarnings(expect_warning(
    quick_xy(NULL, 5, se = 1, prior_intercept = prior_cauchy(0, 0.001)),
    class = "bayesgpu_modes_warning"
  ))
})

test_that("flat priors that the data does not bound are called improper", {
  withr::local_seed(1)
  x <- rnorm(60)
  rare <- rep(0:1, c(55, 5))
  improper <- function(...) {
    expect_error(
      quick_xy(..., prior = flat, prior_intercept = flat),
      "improper",
      class = "bayesgpu_model_error"
    )
  }
  for (link in c("logit", "probit", "cloglog", "cauchit")) {
    improper(x, x > 0, binomial(link))
    improper(cbind(x, rare), pmax(rare, rbinom(60, 1, 0.5)), binomial(link))
  }
  improper(NULL, rep(1, 40), binomial())
  improper(cbind(x, rare), rpois(60, 3) * (1 - rare), poisson())
  improper(x, cut(x, 3, ordered_result = TRUE), "cumulative")
  improper(iris[1:4], iris$Species, "categorical")
  improper(cbind(x, x), rnorm(60))
  improper(matrix(rnorm(50), 5), rnorm(5))
  improper(2, 1, binomial())
  improper(1:3, c(2, 1, 4), prior_aux = flat)
  improper(x, rpois(60, 3), "neg_binomial_2", prior_aux = flat)
  improper(x, rnorm(60), "student", prior_aux = list(nu = flat))
  improper(x, rnorm(60), prior_only = TRUE)
})

test_that("collinear columns need a proper prior, whatever the intercept's", {
  x <- cbind(a = mtcars$wt, b = 2 * mtcars$wt, c = mtcars$am, d = 1 - mtcars$am)
  flat <- prior_flat()
  for (anchor in list(NULL, prior_normal(20.1, 15.1), prior_normal(0, 100))) {
    for (prior in list(list(a = flat, b = flat), list(c = flat, d = flat))) {
      expect_error(
        quick_xy(x, mtcars$mpg, prior = prior, prior_intercept = anchor),
        "improper",
        class = "bayesgpu_model_error"
      )
    }
  }
  fit <- suppressWarnings(quick_xy(x, mtcars$mpg, prior = list(a = flat)))
  expect_lt(max(abs(coef(fit))), 1000)
})

test_that("flat priors that the data bounds are fitted", {
  withr::local_seed(1)
  x <- rnorm(60)
  y <- rbinom(60, 1, plogis(x))
  proper <- function(...) {
    fit <- suppressWarnings(quick_xy(..., prior = flat, prior_intercept = flat))
    expect_true(all(abs(coef(fit)) < 10))
  }
  proper(c(1, 1, 2, 2), c(0, 1, 0, 1), binomial())
  proper(c(x, 1e9), c(y, 1), binomial())
  proper(x, cut(x + rnorm(60), 3, ordered_result = TRUE), "cumulative")
})

test_that("an outcome that is fitted exactly is refused", {
  expect_error(quick_xy(1:9, 2 * (1:9) + 1), "fits every row exactly")
  expect_error(quick_xy(1:9, rep(3, 9), "student"), "fits every row exactly")
})

test_that("a linear model's posterior follows the outcome's units and origin", {
  withr::local_seed(1)
  x <- rnorm(500)
  noise <- rnorm(500)
  peer <- coef(summary(lm(noise ~ x)))
  for (change in list(
    c(1e9, 0, 1),
    c(0, 0, 1e-30),
    c(0, 0, 1e60),
    c(0, 1, 1e-9)
  )) {
    fit <- long_xy(
      x,
      change[[1]] + change[[2]] * x + change[[3]] * noise,
      iter_sampling = 500
    )
    draws <- sweep(fit$draws[, , 1:2], 3, change[1:2]) / change[[3]]
    expect_lt(max(abs(z_scores(draws, peer[, 1], peer[, 2]))), 4)
  }
})
