rows <- withr::with_seed(1, {
  rows <- data.frame(x = rnorm(600), z = runif(600), g = gl(20, 30))
  rows$f <- gl(3, 1, 600, c("a", "b", "c"))
  rows$e <- runif(600, 0.5, 2)
  spread <- exp(rows$z + rnorm(20, 0, 0.4)[rows$g]) * rows$e
  rows$y <- rows$x + rnorm(20)[rows$g] + rnorm(600, 0, spread)
  rows$k <- rpois(600, exp(1 + rows$x / 2)) * (runif(600) > plogis(-rows$z))
  rows
})
spread <- quick_glm(
  list(y ~ x + (1 | g), sigma ~ z + f + offset(log(e)) + (1 | g)),
  rows,
  iter_sampling = 300
)
zeros <- quick_glm(list(k ~ x + f, zi ~ z), rows, "zip", iter_sampling = 300)

test_that("a parameter has its own fixed, offset and group-level terms", {
  draws <- as.matrix(spread)
  new <- data.frame(z = 0.3, f = "b", e = 2, g = "4")
  eta <- draws[, c("sigma_Intercept", "sigma_z", "sigma_fb")] %*%
    c(1, 0.3, 1) +
    log(2)
  own <- draws[, "r_g__sigma[4,Intercept]"]
  expect_values(posterior_epred(spread, new, dpar = "sigma"), exp(eta + own))
  expect_values(
    posterior_linpred(spread, newdata = new, dpar = "sigma", re.form = NA),
    eta
  )
  new[c("x", "y")] <- list(1, 2)
  mu <- rowSums(draws[, c("(Intercept)", "x", "r_g[4,Intercept]")])
  expect_values(log_lik(spread, new), dnorm(2, mu, exp(eta + own), TRUE))
  expect_equal(coef(spread)[["sigma_z"]], 1, tolerance = 0.3)
  expect_equal(coef(spread)[["sd_g__sigma_Intercept"]], 0.4, tolerance = 0.4)
  expect_identical(names(fixef(spread))[3:4], c("sigma_Intercept", "sigma_z"))
  expect_identical(names(ranef(spread)), c("g", "g__sigma"))
})

test_that("default priors follow the units of each formula", {
  fit <- function(rows) {
    quick_glm(list(y ~ x, sigma ~ z), rows, iter_sampling = 1000)
  }
  plain <- fit(rows)
  moved <- fit(transform(rows, y = 1e6 * y + 1e9, z = 2000 + z / 100))
  expect_equal(
    predict(moved, data.frame(z = 2000 + 0:1 / 100), dpar = "sigma")$mean / 1e6,
    predict(plain, data.frame(z = 0:1), dpar = "sigma")$mean,
    tolerance = 0.005
  )
})

test_that("a sparse matrix gives the same model", {
  sparse <- quick_update(zeros, sparse = TRUE)
  same <- with_values(sparse, as.matrix(zeros))
  expect_values(log_lik(same), log_lik(zeros))
  expect_posterior(sparse, coef(zeros), summary(zeros)$sd, 800)
})

test_that("effects are on the mean, or on one parameter", {
  draws <- as.matrix(zeros)
  zi <- posterior_epred(zeros, dpar = "zi")
  mu <- posterior_epred(zeros, dpar = "mu")
  slopes <- zi * (1 - zi) * draws[, "zi_z"]
  expect_values(average_effect(zeros, "z", dpar = "zi"), rowMeans(slopes), 1e-5)
  expect_values(average_effect(zeros, "z"), -rowMeans(mu * slopes), 1e-5)
  expect_values(residuals(zeros)$mean, rows$k - colMeans(mu * (1 - zi)))
})

test_that("a truncated outcome's effects are on its own mean", {
  fit <- quick_glm(y | trunc(lb = 0) ~ x, rows[rows$y > 0, ])
  at <- \(x) rowMeans(posterior_epred(fit, data.frame(x = x)))
  expect_values(average_effect(fit, "x", values = 0:1), at(1) - at(0))
  expect_gt(min(posterior_predict(fit, seed = 1)), 0)
})

test_that("emmeans takes a parameter, or the mean", {
  skip_if_not_installed("emmeans")
  found <- \(...) summary(emmeans::emmeans(zeros, ...))[[2]]
  new <- data.frame(x = mean(rows$x), z = mean(rows$z), f = levels(rows$f))
  medians <- \(...) apply(posterior_epred(zeros, new, ...), 2, median)
  expect_values(found("f", type = "response"), medians(dpar = "mu"), 1e-6)
  expect_values(found("f", mode = "mean"), medians(), 1e-6)
  expect_values(
    found("z", dpar = "zi", type = "response"),
    medians(dpar = "zi")[1],
    1e-6
  )
})

test_that("marginaleffects takes `dpar`", {
  skip_if_not_installed("marginaleffects")
  # It expects this of base R, which has it from 4.4 on.
  withr::local_environment(
    list2env(list("%||%" = `%||%`)),
    warn.conflicts = FALSE
  )
  found <- suppressWarnings(marginaleffects::avg_slopes(
    zeros,
    variables = "z",
    dpar = "zi"
  ))
  expect_values(
    found$estimate,
    median(average_effect(zeros, "z", dpar = "zi")),
    1e-3
  )
})

test_that("the check shows the share of zeros", {
  skip_if_not_installed("bayesplot")
  figures <- bayesplot::pp_check(zeros, seed = 1)$data
  expect_identical(figures$observed[[1]], mean(rows$k == 0))
  expect_equal(mean(figures$simulated), mean(rows$k == 0), tolerance = 0.03)
  plain <- bayesplot::pp_check(quick_glm(k ~ x, rows, "poisson"), "zeros")$data
  expect_lt(max(plain$simulated), plain$observed[[1]])
})

test_that("folds agree with leaving one out", {
  skip_if_not_installed("loo")
  for (fit in list(zeros, spread)) {
    folds <- suppressWarnings(loo::kfold(fit, folds = rep_len(1:4, 600)))
    one <- without_k_warnings(loo::loo(fit))
    expect_gt(cor(folds$pointwise[, 1], one$pointwise[, 1]), 0.97)
  }
})

test_that("update() and formula() keep every formula and addition", {
  text <- \(fit) vapply(c(formula(fit)), deparse1, "")
  expect_identical(text(quick_update(zeros, . ~ . - f)), c("k ~ x", "zi ~ z"))
  expect_identical(
    text(quick_update(reopened(zeros), list(. ~ 1, zi ~ . + x))),
    c("k ~ 1", "zi ~ z + x")
  )
  expect_same_draws(quick_update(zeros), zeros)
  expect_same_draws(quick_update(zeros, data = rows), zeros)
  limited <- quick_glm(k | cens(k > 5) + trunc(ub = 90) ~ x, rows, "poisson")
  expect_identical(
    text(quick_update(limited, . ~ . + z)),
    "k | cens(k > 5) + trunc(ub = 90) ~ x + z"
  )
  expect_identical(text(quick_update(limited, round(z) ~ .)), "round(z) ~ x")
  expect_warning(quick_update(limited, k ~ z), "`k` alone, where the fit's")
})

test_that("brms's spellings are the same model", {
  counts <- transform(rows[1:50, ], n = k + 3, w = as.integer(f))
  expect_same_draws(
    quick_glm(k | trials(n) + weights(w) ~ x, counts, "binomial"),
    quick_glm(cbind(k, n - k) ~ x, counts, "binomial", weights = w)
  )
  expect_same_draws(
    quick_glm(y | se(e) ~ x, counts),
    quick_glm(y ~ x, counts, se = e)
  )
  counts$side <- c("left", "none", " Right")[counts$f]
  expect_same_draws(
    quick_glm(y | cens(side) ~ x, counts),
    quick_glm(y | cens(w - 2) ~ x, counts)
  )
  bf <- list(formula = k ~ x + f, pforms = list(zi = zi ~ z), pfix = list())
  class(bf) <- c("brmsformula", "bform")
  expect_same_draws(quick_glm(bf, rows, "zip", iter_sampling = 300), zeros)
  expect_identical(
    names(coef(quick_glm(list(k ~ 1, shape ~ z), counts, "negbinomial"))),
    c("(Intercept)", "phi_Intercept", "phi_z")
  )
})

test_that("a row with NA in any formula is left out of all", {
  holed <- replace(rows, cbind(3, 2), NA)
  fit <- \(rows) {
    suppressMessages(quick_glm(list(k ~ x, hu ~ z), rows, "hurdle_poisson"))
  }
  expect_same_draws(fit(holed), fit(rows[-3, ]))
  expect_identical(
    is.na(predict(fit(holed), holed[2:3, ])$mean),
    c(FALSE, TRUE)
  )
})

test_that("what a model cannot have is named", {
  refused <- \(text, ...) expect_input_error(quick_glm(..., data = rows), text)
  refused("no such parameter", list(k ~ x, zi ~ z), family = "poisson")
  refused("two formulas for `sigma`", list(y ~ x, sigma ~ z, sigma ~ x))
  refused("(1 | p | g)", list(y ~ (1 | p | g), sigma ~ (1 | p | g)))
  refused("`mi()`", y | mi() ~ x)
  refused("no `mo()` terms", y ~ mo(k))
  refused("in row 3", y | cens(as.integer(f)) ~ x)
  refused("in row 1", y | cens(2, y - 1) ~ x)
  refused(paste("in row", which.max(rows$y < -3)), y | trunc(lb = -3) ~ x)
  refused('"zero_inflated_poisson"', k ~ x, family = "zero_inflated_poison")
  refused("0 in every row", 0 * k ~ x, family = "hurdle_poisson")
  expect_input_error(predict(zeros, dpar = "sigma"), "`dpar`")
  expect_input_error(posterior_predict(zeros, dpar = "zi"), "`dpar`")
  expect_input_error(sigma(spread), "has a formula")
  expect_input_error(bayes_R2(zeros), "no R-squared")
})
