cars <- transform(mtcars, cyl = factor(cyl), gear = factor(gear))
unit <- prior_normal(0, 1)
wide <- prior_student_t(4, 0, 30)

prior_of <- function(fit, field = "distribution") {
  table <- prior_summary(fit)
  stats::setNames(table[[field]], table$variable)
}

test_that("a named prior holds, and the rest keep their defaults", {
  rows <- transform(cars, noise = 2)
  default <- prior_summary(quick_glm(mpg ~ wt + qsec, rows, se = noise))
  fit <- fit_glm_gpu(
    mpg ~ wt + qsec,
    rows,
    se = noise,
    prior = list(wt = prior_normal(-4, 0.3)),
    seed = 1,
    device = "cpu"
  )
  table <- prior_summary(fit)
  expect_identical(table[-2, ], default[-2, ])
  x <- cbind(1, scale(cars[c("wt", "qsec")], scale = FALSE))
  location <- replace(default$location, 2, -4)
  precision <- 1 / replace(default$scale, 2, 0.3)^2
  covariance <- solve(crossprod(x) / 4 + diag(precision))
  mean <- covariance %*% (crossprod(x, cars$mpg) / 4 + precision * location)
  sds <- sqrt(diag(covariance))[-1]
  expect_lt(max(abs(coef(fit)[-1] - mean[-1]) / sds), 0.1)
  expect_equal(sqrt(diag(vcov(fit)))[-1], sds, tolerance = 0.06)
})

test_that("the most specific name wins, in any order", {
  priors <- list(cyl8 = prior_cauchy(0, 9), cyl = prior_laplace(0, 9))
  priors$mu <- wide
  for (order in list(1:3, 3:1, c(2, 1, 3))) {
    fit <- quick_glm(mpg ~ cyl + wt, cars, prior = priors[order])
    expect_identical(
      prior_of(fit)[2:4],
      c(cyl6 = "laplace", cyl8 = "cauchy", wt = "student_t")
    )
    expect_identical(unname(is.na(prior_of(fit, "df")[2:4])), 1:3 < 3)
  }
  expect_output(
    print(reopened(fit)),
    "cyl ~ laplace.*cyl8 ~\\s+cauchy.*other\\s+coefficients ~\\s+student_t"
  )
})

test_that("a list that covers every coefficient is that prior alone", {
  alone <- quick_glm(mpg ~ wt + hp, cars, prior = wide)
  for (prior in list(list(mu = wide), list(hp = wide, wt = wide))) {
    expect_same_draws(quick_glm(mpg ~ wt + hp, cars, prior = prior), alone)
  }
})

test_that("a term may be typed as in the formula", {
  cars$`top speed` <- cars$qsec
  fit <- quick_glm(
    mpg ~ poly(hp, 2) + wt * am + `top speed`,
    cars,
    prior = list(
      "poly(hp,2)" = prior_laplace(0, c(50, 60)),
      "am:wt" = wide,
      "top speed" = prior_cauchy(0, 2, autoscale = TRUE)
    )
  )
  expect_identical(
    unname(prior_of(fit)[2:7]),
    c("laplace", "laplace", "normal", "normal", "cauchy", "student_t")
  )
  expect_equal(
    unname(prior_of(fit, "scale")[c(2, 3, 6)]),
    c(50, 60, 2 * sd(cars$mpg) / sd(cars$qsec))
  )
})

test_that("columns, levels and thresholds go by name too", {
  x <- as.matrix(mtcars[c("wt", "qsec")])
  for (name in c("qsec", "beta[qsec]")) {
    fit <- quick_fit(x, mtcars$am, prior = stats::setNames(list(wide), name))
    expect_identical(unname(prior_of(fit)), c("normal", "normal", "student_t"))
  }
  fit <- quick_glm(
    gear ~ wt + qsec,
    cars,
    "categorical",
    prior = list(wt = wide, "wt[5]" = prior_cauchy(0, 5))
  )
  expect_identical(
    prior_of(fit)[c("wt[4]", "wt[5]", "qsec[5]")],
    c("wt[4]" = "student_t", "wt[5]" = "cauchy", "qsec[5]" = "normal")
  )
  ordinal <- function(...) {
    quick_glm(
      ordered(gear) ~ wt,
      cars,
      "cumulative",
      prior_intercept = list("threshold[2]" = wide),
      ...
    )
  }
  expect_identical(unname(prior_of(ordinal())[2:3]), c("normal", "student_t"))
  expect_input_error(ordinal(center = FALSE), "or for none")
})

test_that("one sd has a prior of its own, on the sd as it is printed", {
  rows <- transform(ChickWeight, Time = Time + 100)
  draw <- function(prior) {
    fit_glm_gpu(
      weight ~ Time + (Time | Diet) + (1 | Chick),
      rows,
      prior_group = prior,
      prior_only = TRUE,
      seed = 1,
      device = "cpu"
    )
  }
  fit <- suppressWarnings(draw(list(
    Chick = prior_gamma(50, 10),
    sd_Diet__Intercept = prior_gamma(20, 10)
  )))
  table <- prior_summary(fit)
  sds <- table[startsWith(table$variable, "sd_"), ]
  expect_identical(sds$distribution, c("gamma", "student_t", "gamma"))
  expect_false(any(sds$centered))
  means <- colMeans(as.matrix(fit)[, sds$variable[-2]])
  expect_equal(unname(means), c(2, 5), tolerance = 0.03)
})

test_that("named priors last through saving, extending and updating", {
  prior <- list(wt = prior_normal(-4, 0.5))
  fit <- reopened(quick_glm(mpg ~ wt + qsec, cars, prior = prior))
  longer <- suppressWarnings(extend_fit(fit, 10))
  expect_identical(prior_summary(longer), prior_summary(fit))
  expect_identical(prior_of(quick_update(fit, . ~ . - qsec), "scale")[[2]], 0.5)
})

test_that("a named prior that the data contradicts is the one blamed", {
  cars$price <- 1e5 * cars$mpg
  prior <- list(wt = unit, qsec = NULL)
  fit <- suppressWarnings(quick_glm(price ~ wt + qsec, cars, prior = prior))
  expect_identical(fit$conflicts, "wt")
})

test_that("a name that is wrong gets the names that are right", {
  refused <- function(message, ...) {
    expect_input_error(quick_glm(mpg ~ wt + cyl, cars, ...), message)
  }
  refused('takes the names "wt", "cyl6", "cyl8"', prior = list(wtt = unit))
  refused("in `prior_intercept`", prior = list("(Intercept)" = unit))
  refused("in `prior_aux`", prior = list(sigma = unit))
  refused("two priors", prior = list(wt = unit, wt = wide))
  refused("has no name", prior = list(unit, wt = wide))
  refused("`c()` takes priors apart", prior = c(wt = unit, cyl = wide))
  refused("`prior$wt` must be", prior = list(wt = 1))
  refused("3 values for 2", prior = list(cyl = prior_normal(1:3)))
  refused("joint prior", prior = list(mu = prior_horseshoe(1), wt = unit))
  refused("joint prior", prior = list(cyl = prior_horseshoe(1)))
})
