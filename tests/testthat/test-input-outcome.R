x <- c(0.3, -1, 2, 0.5, 1.2, -0.7)

test_that("a family is an object, a function, a name, or another package's", {
  y <- c(1, 0, 4, 2, 2, 1)
  clean <- quick_xy(x, y, poisson())
  expect_same_draws(quick_xy(x, y, poisson), clean)
  expect_same_draws(quick_xy(x, y, "Poisson", link = "log"), clean)
  theirs <- function(family, link, ...) {
    structure(
      list(family = family, link = link, ...),
      class = c("brmsfamily", "family")
    )
  }
  expect_same_draws(
    quick_xy(x, y, theirs("negbinomial", "log")),
    quick_xy(x, y, "neg_binomial_2")
  )
  expect_identical(check_family(theirs("gamma", "log"))$name, "Gamma")
  expect_identical(check_family("Gamma")$link, "inverse")
  expect_identical(check_family("inverse.gaussian")$link, "1/mu^2")

  expect_input_error(quick_xy(x, y, quasipoisson), 'nearest are "poisson"')
  expect_input_error(quick_xy(x, y, 3), "lists the families")
  expect_input_error(
    quick_xy(x, y, "poisson", link = "logit"),
    '"log", "identity", "sqrt"'
  )
  expect_input_error(
    quick_xy(x, y, poisson(), link = "sqrt"),
    "Give `link` only with"
  )
  expect_input_error(
    check_family(theirs("cumulative", "logit", threshold = "equidistant")),
    "flexible"
  )
})

test_that("outcomes that a family rules out are refused at their first row", {
  refused <- function(y, family, text) {
    expect_input_error(quick_xy(x, y, family), text)
  }
  refused(c(1, 2, -1, 0, 0, 1), poisson, "`y` is -1 in row 3")
  refused(c(1, 2.5, 1, 0, 0, 1), "neg_binomial_2", "`y` is 2.5 in row 2")
  refused(c(1, 2, 3, 0, 1, 1), Gamma, "`y` is 0 in row 4")
  refused(c(1, 2, 3, 1, -2, 1), inverse.gaussian, "`y` is -2 in row 5")
  refused(c(0.5, 0.2, 0.1, 0.3, 0.2, 1), "beta", "`y` is 1 in row 6")
  refused(c(1, NA, 3, 1, 2, 1), gaussian, "`y` is NA in row 2")
  refused(c(1, Inf, 3, 1, 2, 1), "student", "`y` is Inf in row 2")
  refused(factor(1:6), gaussian, "cumulative or categorical `family`")
  refused(c("1,5", 2:6), gaussian, 'row 1 holds "1,5"')
  refused(letters[1:6], "cumulative", "Put them in order")
  refused(x, "categorical", "a factor, or whole numbers")
  refused(rep(1, 6), "cumulative", "from 2 to 100 levels")
  refused(cbind(1:6, 1:6), poisson, "2 columns")
  expect_input_error(quick_xy(1:101, 1:101, "categorical"), "has 101")
  expect_input_error(
    quick_xy(x, rep(1:3, 2), "categorical", offset = x),
    "takes no offset"
  )
  expect_input_error(quick_xy(x, x, offset = 1:2), "`offset` has 2 values")
})

test_that("levels come from a factor, whole numbers or text", {
  y <- c(1, 3, 2, 1, 3, 2)
  ordinal <- quick_xy(x, ordered(y), "cumulative")
  expect_identical(
    names(coef(ordinal)),
    c("beta[1]", "threshold[1]", "threshold[2]")
  )
  expect_same_draws(quick_xy(x, 10 * y, "cumulative"), ordinal)
  expect_message(
    quick_xy(x, factor(y), "cumulative", refresh = NULL),
    'in the order "1", "2", "3"'
  )
  expect_same_draws(quick_glm(y ~ 0 + x, NULL, "cumulative"), ordinal)

  named <- quick_xy(cbind(age = x), letters[y], "categorical")
  expect_identical(
    names(coef(named)),
    c("(Intercept)[b]", "age[b]", "(Intercept)[c]", "age[c]")
  )
  expect_identical(names(posterior::as_draws_rvars(named)$age), c("b", "c"))
  expect_message(
    unused <- quick_xy(x, factor(y, 0:3), "categorical", refresh = NULL),
    'reference level is "1". Dropped "0"'
  )
  expect_same_draws(unused, named)
  expect_identical(names(coef(unused))[[2]], "beta[1,2]")
})

test_that("two levels are a logistic regression, as either family", {
  withr::local_seed(1)
  x <- rnorm(300)
  y <- rbinom(300, 1, plogis(1 + x))
  logit <- summary(quick_xy(x, y, binomial, iter_sampling = 2500))
  expect_posterior(
    quick_xy(x, y, "categorical", iter_sampling = 1000),
    logit$mean,
    logit$sd,
    5000
  )
  ordinal <- quick_xy(x, y, "cumulative", iter_sampling = 1000)
  expect_posterior(ordinal, logit$mean[2:1] * c(1, -1), logit$sd[2:1], 5000)
})

test_that("a weight is a frequency, in every family", {
  withr::local_seed(1)
  for (case in family_cases[c(1, 9, 12, 13, 19:21, 23)]) {
    data <- simulate_case(case, 30)
    rows <- rep(1:30, rep(0:2, 10))
    weighted <- fit_case(case, data, weights = rep(0:2, 10))
    repeated <- fit_case(case, list(x = data$x[rows, ], y = data$y[rows]))
    # Newton's method stops within 0.01 sd of the mode.
    gap <- weighted$modes$points[[1]] - repeated$modes$points[[1]]
    expect_lt(max(abs(gap) / summary(weighted)$sd), 0.02)
  }
})
