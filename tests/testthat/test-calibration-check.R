skip_if_not_installed("bayesplot")

# Whether each bin's point is outside its interval.
misses <- function(fit, seed) {
  table <- bayesplot::pp_check(fit, seed = seed, ndraws = 100)$data
  table$observed < table$lower | table$observed > table$upper
}

small_groups <- function(seed, bend = 0) {
  withr::local_seed(seed)
  rows <- data.frame(g = gl(300, 6), x = rnorm(1800))
  link <- rnorm(300)[rows$g] +
    (1 + bend) * rows$x +
    bend * (rows$x^2 - 1)
  rows$y <- rbinom(1800, 1, plogis(link))
  quick_glm(
    y ~ x + (1 | g),
    rows,
    "binomial",
    chains = 1,
    iter_warmup = 100,
    iter_sampling = 100,
    fit = \(...) suppressWarnings(fit_glm_gpu(...))
  )
}

# The quantiles of 100 simulations miss with a chance of at most 0.12, so 16
# misses in 50 bins have a chance of about 0.0002.
test_that("a right model with many small groups has 90% of its bins covered", {
  fits <- lapply(1:5, small_groups)
  missed <- function() sum(unlist(Map(misses, fits, seq_along(fits))))
  expect_lt(missed(), 16)
  expect_match(bayesplot::pp_check(fits[[1]])$labels$x, "one posterior draw")
  # Bins of the posterior mean fail the same test.
  local_replacement("needs_one_draw", \(...) FALSE)
  expect_gte(missed(), 16)
})

test_that("a wrong model with many small groups is still caught", {
  missed <- lapply(1:2, \(seed) misses(small_groups(seed, bend = 2), seed))
  # A right model would miss about 2 of these 20 bins.
  expect_gte(sum(unlist(missed)), 10)
})

# 60 coefficients of sd 0.15 in 400 rows, whatever the prior says.
many_coefficients <- function(seed, ...) {
  withr::local_seed(seed)
  x <- matrix(rnorm(400 * 60), 400)
  y <- rbinom(400, 1, plogis(x %*% rnorm(60, 0, 0.15)))
  suppressWarnings(
    quick_fit(x, y, ..., chains = 1, iter_warmup = 100, iter_sampling = 100)
  )
}

test_that("many coefficients are covered under a right and a wide prior", {
  missed <- \(fits) sum(unlist(Map(misses, fits, seq_along(fits))))
  right <- lapply(1:5, many_coefficients, prior = prior_normal(0, 0.15))
  wide <- lapply(1:5, many_coefficients, prior = prior_normal(0, 10))
  expect_lt(missed(right), 16)
  expect_lt(missed(wide), 16)
  label <- \(fit) bayesplot::pp_check(fit, "calibration")$labels$x
  expect_match(label(right[[1]]), "one posterior draw")
  expect_identical(label(wide[[1]]), "Fitted probability")
  # One draw under the wide prior fails the same test.
  local_replacement("needs_one_draw", \(...) TRUE)
  expect_gte(missed(wide), 16)
})

test_that("a horseshoe takes one draw, and a small model its fitted values", {
  data <- simulate_logit(100, 3)
  label <- function(...) {
    fit <- suppressWarnings(quick_fit(data$x, data$y, ...))
    bayesplot::pp_check(fit)$labels$x
  }
  expect_identical(label(), "Fitted probability")
  expect_match(label(prior = prior_horseshoe(1)), "one posterior draw")
})
