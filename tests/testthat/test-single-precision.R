# What a card with slow doubles, or none, computes. bench/single-families.R
# makes whole fits of a million rows.

single_target <- function() opencl_target(best_device(), "single")

# The sd of the log likelihood's error, near the true `point`.
noise_near <- function(family, x, y, point) {
  design <- matrix_design(x, list(y = y), check_family(family), TRUE)
  data <- new_data(design, design$family)
  points <- point * (1 + matrix(rnorm(8 * length(point)), ncol = 8) / 1000)
  values <- \(target) cpp_log_likelihood(data, target, points)$values
  sd(values(single_target()) - values(NULL))
}

test_that("auxiliary parameters add no noise over a million rows", {
  skip_without_opencl()
  skip_on_cran()
  withr::local_seed(1)
  n <- 1e6
  x <- rnorm(n)
  eta <- 1.3 + 0.4 * x
  line <- c(1.3, 0.4)
  cuts <- c(0.1, 1.2, 2.7)
  cases <- list(
    student = list(eta + 0.7 * rt(n, 5), c(line, 0.7, 5)),
    gaussian = list(rnorm(n, eta, 0.7), c(line, 0.7)),
    neg_binomial_2 = list(rnbinom(n, 1.7, mu = exp(eta)), c(line, 1.7)),
    negbinomial = list(rnbinom(n, 5.3, mu = exp(5 + eta)), c(6.3, 0.4, 5.3)),
    beta = list(rbeta(n, 9 * plogis(eta), 9 * plogis(-eta)), c(line, 9)),
    cumulative = list(findInterval(0.4 * x + rlogis(n), cuts) + 1, c(0.4, cuts))
  )
  for (family in names(cases)) {
    noise <- noise_near(family, x, cases[[family]][[1]], cases[[family]][[2]])
    expect_lt(noise, 0.01, label = paste("The noise of", family, noise))
  }
})

test_that("a linear model of many rows needs no doubles either", {
  skip_without_opencl()
  skip_on_cran()
  withr::local_seed(1)
  x <- rnorm(1000)
  fit <- expect_silent(quick_xy(
    x,
    x + rnorm(1000),
    weights = rep(1000, 1000),
    iter_sampling = 50,
    device = "opencl",
    precision = "single"
  ))
  expect_identical(fit_info(fit)$precision, "single")
})

test_that("counts of any size are summed as dnbinom() sums them", {
  withr::local_seed(1)
  x <- rnorm(3000)
  y <- rnbinom(3000, 3, mu = exp(6 + 3 * x))
  weights <- rep(1:3, 1000)
  family <- check_family("neg_binomial_2")
  design <- matrix_design(x, list(y = y, weights = weights), family, TRUE)
  phi <- c(0.01, 3, 500, 1e6)
  got <- cpp_log_likelihood(new_data(design, family), NULL, rbind(6, 3, phi))
  wanted <- sapply(phi, function(phi) {
    rows <- dnbinom(y, phi, mu = exp(6 + 3 * x), log = TRUE)
    sum(weights * (rows - dpois(y, y, log = TRUE)))
  })
  expect_equal(got$values / wanted, rep(1, 4), tolerance = 1e-11)
})

expect_single_is_double <- function(fit) {
  both <- function(method) {
    list(
      single = method(fit, device = "opencl", precision = "single"),
      double = method(fit, device = "cpu", precision = "double")
    )
  }
  loos <- lapply(suppressWarnings(both(loo::loo)), `[[`, "pointwise")
  gaps <- abs(loos$single - loos$double)
  expect_lt(max(gaps[, c("elpd_loo", "p_loo")]), 1e-4)
  expect_lt(max(gaps[, "influence_pareto_k"], na.rm = TRUE), 0.02)
  means <- lapply(both(predict), \(x) unname(as.matrix(x)))
  expect_lt(max(abs(means$single - means$double) / means$double[, 2]), 0.01)
  !identical(loos$single, loos$double)
}

test_that("loo() and predict() in single precision agree with the CPU", {
  skip_without_opencl()
  skip_if_not_installed("loo")
  withr::local_seed(1)
  data <- data.frame(x = rnorm(300), g = gl(10, 30), year = 1991:2020)
  data$count <- rnbinom(300, 3, mu = exp(1 + data$x))
  # Many rows are all but certain, so that their ratios are all nearly 1.
  data$event <- rbinom(300, 1, plogis(6 * data$x))
  fit <- \(...) quick_glm(..., data = data, iter_sampling = 250)
  expect_true(expect_single_is_double(fit(event ~ x, family = binomial)))
  counts <- fit(count ~ x + year + (1 | g), family = "negbinomial")
  expect_true(expect_single_is_double(counts))

  # A float cannot tell these rows' draws apart, so the host takes them all.
  data$far <- 1e7 + data$x + rnorm(300)
  expect_false(expect_single_is_double(fit(far ~ x)))
})

test_that("a year and its square cost single precision no accuracy", {
  skip_without_opencl()
  data <- data.frame(Seatbelts, year = as.numeric(time(Seatbelts)))
  for (seed in 1:8) {
    model <- drivers ~ year + I(year^2)
    fit <- quick_glm(model, data, "negbinomial", seed = seed)
    single <- fitted(fit, device = "opencl", precision = "single")
    expect_lt(max(abs(single - fitted(fit)) / single$sd), 0.003)
  }
})

test_that("what needs doubles leaves a card that has none", {
  skip_without_opencl()
  fit <- quick_glm(mpg ~ wt, mtcars)
  state <- opencl_state()
  state$devices$double_precision <- "none"
  local_state("opencl", state)
  expect_warning(
    draws <- posterior_epred(fit, device = "opencl"),
    "needs double precision",
    class = "bayesgpu_precision_warning"
  )
  expect_identical(draws, posterior_epred(fit))
  expect_silent(predict(fit, device = "opencl"))
})

test_that("a multilevel model takes single precision where doubles are slow", {
  skip_without_opencl()
  state <- opencl_state()
  state$devices$double_precision <- "slow"
  local_state("opencl", state)
  fit <- quick_glm(weight ~ Time + (1 | Chick), ChickWeight, device = "opencl")
  expect_identical(fit_info(fit)$precision, "single")
  expect_lt(fit_info(fit)$rounding_noise, 0.001)
})
