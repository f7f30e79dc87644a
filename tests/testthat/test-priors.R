cars <- function(formula = mpg ~ wt + hp, ...) quick_glm(formula, mtcars, ...)

scales <- function(fit) prior_summary(fit)$scale

test_that("default scales count frequencies, and not trials", {
  repeated <- mtcars[rep(1:32, mtcars$carb), ]
  expect_equal(
    prior_summary(cars(weights = carb)),
    prior_summary(quick_glm(mpg ~ wt + hp, repeated))
  )
  per_sd <- signif(2.5 / sd(mtcars$wt), 3)
  expect_equal(scales(cars(cbind(carb, gear) ~ wt, binomial))[[2]], per_sd)
  share <- cars(carb / (carb + gear) ~ wt, binomial, weights = carb + gear)
  expect_equal(scales(share)[[2]], per_sd)
})

test_that("`autoscale` follows the outcome and the predictors", {
  auto <- prior_student_t(4, 0, 2, autoscale = TRUE)
  fit <- cars(mpg ~ wt, prior = auto, prior_intercept = auto, prior_aux = auto)
  expect_equal(scales(fit), 2 * sd(mtcars$mpg) / c(1, sd(mtcars$wt), 1))
  expect_equal(scales(cars(mpg ~ wt, prior = prior_laplace(0, 2)))[[2]], 2)
})

test_that("each distribution is sampled, alone and cut off at zero", {
  laplace <- \(q) 0.5 + sign(q - 1) * pexp(abs(q - 1) / 2) / 2
  cases <- list(
    list(prior_normal(1, 2), \(q) pnorm(q, 1, 2)),
    list(prior_student_t(4, 1, 2), \(q) pt((q - 1) / 2, 4)),
    list(prior_cauchy(1, 2), \(q) pcauchy(q, 1, 2)),
    list(prior_laplace(1, 2), laplace),
    list(prior_exponential(0.5), \(q) pexp(q, 0.5)),
    list(prior_gamma(3, 2), \(q) pgamma(q, 3, 2))
  )
  for (case in cases) {
    prior <- case[[1]]
    cdf <- case[[2]]
    fit <- suppressWarnings(cars(
      mpg ~ wt,
      prior = prior,
      prior_intercept = prior,
      prior_aux = prior,
      prior_only = TRUE,
      iter_sampling = 2000
    ))
    draws <- fit$draws[, , 1:3]
    draws[, , 1] <- draws[, , 1] + mean(mtcars$wt) * draws[, , 2]
    uniform <- cdf(draws)
    uniform[, , 3] <- (uniform[, , 3] - cdf(0)) / (1 - cdf(0))
    z <- z_scores(uniform, rep(0.5, 3), rep(sqrt(1 / 12), 3))
    expect_lt(max(abs(z)), 4, label = format(prior))
  }
  expect_output(print(fit), "prior only")
})

test_that("thresholds have their prior at the predictors' means", {
  fit <- cars(
    gear ~ hp,
    "cumulative",
    prior_intercept = prior_normal(1, 2),
    prior_only = TRUE,
    adapt_delta = 0.95,
    iter_sampling = 2000
  )
  centred <- fit$draws[, , 2:3] - mean(mtcars$hp) * c(fit$draws[, , 1])
  # The smaller and the larger of two normals.
  z <- z_scores(centred, 1 + c(-2, 2) / sqrt(pi), rep(2 * sqrt(1 - 1 / pi), 2))
  expect_lt(max(abs(z)), 4)
})

test_that("fit_logit_gpu() takes every prior, against quadrature", {
  x <- c(-1, 0, 1, 2, 3)
  y <- c(1, 0, 1, 0, 0)
  fit <- long_fit(
    x,
    y,
    back_ends$native,
    prior = prior_gamma(2, 3),
    prior_intercept = prior_laplace(1, 0.5)
  )
  exact <- quadrature(x, y, cells(-7, 7, 700), cells(0, 5, 500), \(a, b) {
    dgamma(b, 2, 3, log = TRUE) - 2 * abs(a - 1)
  })
  expect_posterior(fit, exact$mean, exact$sd)
  expect_identical(prior_summary(fit)$variable, c("alpha", "beta[1]"))
})

test_that("known standard errors give the conjugate posterior", {
  data <- data.frame(
    y = c(28, 8, -3, 7),
    s = c(15, 10, 16, 11),
    w = c(1, 2, 1, 1)
  )
  fit <- quick_glm(
    y ~ 1,
    data,
    se = s,
    weights = w,
    prior_intercept = prior_normal(0, 5),
    iter_sampling = 2500
  )
  precision <- with(data, sum(w / s^2)) + 1 / 25
  expect_identical(names(coef(fit)), "(Intercept)")
  expect_posterior(
    fit,
    with(data, sum(w * y / s^2)) / precision,
    precision^-0.5
  )
  expect_input_error(
    quick_glm(y ~ 1, data, "student", se = s),
    "`se` is for the gaussian"
  )
  expect_input_error(quick_glm(y ~ 1, data, se = s - 10), "`se` is 0 in row 2")
})

test_that("a categorical prior is given by column, or by variable", {
  fit <- function(scale) {
    scales(cars(gear ~ wt + hp, "categorical", prior = prior_normal(0, scale)))
  }
  expect_identical(fit(c(hp = 2, wt = 1)), c(2.5, 1, 2, 2.5, 1, 2))
  expect_identical(
    fit(c("wt[5]" = 3, "wt[4]" = 1, "hp[4]" = 2, "hp[5]" = 4)),
    c(2.5, 1, 2, 2.5, 3, 4)
  )
})

test_that("priors that do not fit the model are refused or reported", {
  expect_input_error(
    cars(prior_aux = list(nu = prior_gamma(2))),
    'takes the names "sigma"'
  )
  expect_input_error(
    cars(prior_aux = list(sigma = 1)),
    "`prior_aux$sigma` must"
  )
  expect_input_error(
    cars(gear ~ wt, "cumulative", prior_intercept = prior_gamma(2)),
    "negative thresholds"
  )
  expect_input_error(prior_student_t(0), "`df` must be positive")
  expect_input_error(prior_gamma(), "needs a `shape`")
  expect_input_error(prior_exponential(-1), "`rate` must be positive")
  expect_warning(
    cars(carb ~ wt, poisson, prior_aux = prior_gamma(2)),
    "`prior_aux` is not used"
  )
  expect_warning(
    cars(mpg ~ 0 + wt, prior_intercept = prior_flat()),
    "`prior_intercept` is not used"
  )
})

test_that("a prior that the data contradicts is named in the verdict", {
  lake <- data.frame(level = c(LakeHuron), year = c(time(LakeHuron)))
  cars <- transform(mtcars, price = 1e5 * mpg)
  unit <- prior_normal(0, 1)
  conflicts <- alist(
    # The posterior is the prior here, and `sigma` takes up all the rest.
    wt = quick_glm(price ~ wt, cars, prior = unit),
    "(Intercept)" = quick_glm(level ~ year, lake, prior_intercept = unit),
    sigma = quick_glm(price ~ wt, cars, prior_aux = prior_exponential()),
    alpha = quick_fit(
      rep(2001:2010, 100),
      rep(1:10, 100) > rep(0:9, each = 100),
      prior_intercept = unit
    ),
    sd_Chick__Intercept = quick_groups(
      weight ~ Time + (1 | Chick),
      ChickWeight,
      prior_group = prior_normal(0, 0.5)
    ),
    phi = quick_glm(
      breaks ~ 1,
      warpbreaks,
      "neg_binomial_2",
      prior_aux = prior_gamma(1e4, 100)
    ),
    disp = quick_glm(price ~ disp, cars, prior = prior_student_t(7, 0, 2.5))
  )
  for (name in names(conflicts)) {
    suppressWarnings(expect_warning(
      fit <- eval(conflicts[[name]]),
      paste("given for", name, "conflicts"),
      fixed = TRUE,
      class = "bayesgpu_prior_warning"
    ))
    expect_output(
      print(reopened(fit)),
      paste("the prior conflicts with the data for", name),
      fixed = TRUE
    )
  }
})

test_that("priors that the data was drawn from are not said to conflict", {
  withr::local_seed(1)
  for (run in 1:30) {
    scale <- 10^runif(1, -3, 1)
    x <- matrix(rnorm(300, 2), 100)
    eta <- cbind(1, x) %*% rnorm(4, 0, scale)
    prior <- prior_normal(0, scale)
    logit <- run %% 2 == 0
    fit <- suppressWarnings(quick_xy(
      x,
      if (logit) rbinom(100, 1, plogis(eta)) else rnorm(100, eta),
      if (logit) "binomial" else "gaussian",
      prior = prior,
      prior_intercept = prior,
      center = FALSE
    ))
    expect_identical(fit$conflicts, character())
  }
})

test_that("the verdict names every warning about a fit", {
  cars <- transform(mtcars, twice = 2 * wt)
  fit <- suppressWarnings(
    quick_glm(mpg ~ wt + twice + mpg, cars, iter_sampling = 1000)
  )
  for (each in list(fit, extend_fit(fit, 10))) {
    lines <- capture.output(print(each))
    expect_match(lines, "^The chains converged", all = FALSE)
    expect_identical(
      lines[[length(lines)]],
      "Heed the warnings: a slip in the formula; collinear columns."
    )
  }
})

test_that("`prior_decov()` is only for the sds of groups", {
  expect_input_error(cars(prior = prior_decov()), "only for `prior_group`")
  fit <- quick_groups(mpg ~ (1 | cyl), mtcars, prior_group = prior_decov())
  expect_output(print(fit), "sd ~ exponential(1) * sigma", fixed = TRUE)
})

test_that("priors print as they are written", {
  expect_identical(format(prior_student_t(3, 0, 10)), "student_t(3, 0, 10)")
  expect_identical(format(prior_gamma(2, 0.1)), "gamma(2, 0.1)")
  expect_identical(format(prior_flat()), "flat")
})

test_that("`init` names roles or variables, and respects their ranges", {
  first <- function(...) {
    fit <- suppressWarnings(cars(
      ...,
      iter_warmup = 0,
      iter_sampling = 1,
      chains = 1,
      algorithm = "nuts",
      max_treedepth = 1
    ))
    as.matrix(fit)[1, ]
  }
  # A start this far out diverges, so the first draw is the start itself.
  far <- list(list(
    "(Intercept)" = 500,
    beta = c(hp = 2, wt = 1),
    sigma = 0.001
  ))
  expect_equal(unname(first(init = far)), c(500, 1, 2, 0.001))
  expect_true(all(diff(first(gear ~ 1, "cumulative", init = 2)) > 0))
  expect_input_error(
    first(init = list(list(sigma = 0))),
    "`init$sigma` must be above 0"
  )
  expect_input_error(
    first(gear ~ 1, "cumulative", init = list(list(threshold = 2:1))),
    "rising"
  )
})
