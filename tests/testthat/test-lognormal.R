fit <- fit_glm_gpu(
  Volume ~ Girth + Height,
  trees,
  "lognormal",
  seed = 1,
  device = "cpu"
)

test_that("a lognormal model is the linear model of the logarithm", {
  peer <- lm(log(Volume) ~ Girth + Height, trees)
  errors <- sqrt(diag(vcov(peer)))
  expect_lt(max(abs(coef(fit)[1:3] - coef(peer)) / errors), 0.1)
  expect_equal(sigma(fit), sigma(peer), tolerance = 0.05)
  expect_identical(
    prior_summary(fit),
    prior_summary(quick_glm(log(Volume) ~ Girth + Height, trees))
  )
})

test_that("residuals and effects are on the outcome's own scale", {
  means <- posterior_epred(fit)
  expect_values(residuals(fit)$mean, trees$Volume - colMeans(means))
  expect_values(
    average_effect(fit, "Girth"),
    as.matrix(fit)[, "Girth"] * rowMeans(means),
    slope_tolerance
  )
})

test_that("an outcome of zero is refused, with its row", {
  expect_input_error(quick_xy(1:4, c(2, 1, 0, 5), "lognormal"), "0 in row 3")
})

test_that("autoscale takes the logarithm's sd", {
  prior <- prior_normal(0, 1, autoscale = TRUE)
  scaled <- quick_glm(Volume ~ Girth, trees, "lognormal", prior = prior)
  expect_equal(
    prior_summary(scaled)$scale[[2]],
    sd(log(trees$Volume)) / sd(trees$Girth)
  )
})

test_that("emmeans gives medians as the response", {
  skip_if_not_installed("emmeans")
  found <- summary(emmeans::emmeans(fit, "Girth", type = "response"))
  link <- posterior_linpred(fit, as.data.frame(lapply(trees, mean)))
  expect_equal(found$response, median(exp(link)), tolerance = 1e-6)
})
