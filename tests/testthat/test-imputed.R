# Only the third imputation has the level "d".
imputations <- function() {
  withr::local_seed(1)
  rows <- data.frame(x = rnorm(90), f = letters[1:3], g = gl(9, 10), w = 1:2)
  rows$y <- rows$x + rnorm(90, 0, 0.3)
  lapply(1:3, function(i) {
    rows$x[1:30] <- rnorm(30, i)
    rows$f[[1]] <- letters[[i + 1]]
    rows
  })
}

test_that("each imputation has its own posterior, under one prior and basis", {
  sets <- imputations()
  expect_silent(
    fit <- quick_glm(y ~ poly(x, 2) + f, sets, iter_sampling = 1000)
  )
  expect_identical(dim(as.array(fit)), c(1000L, 12L, 7L))
  expect_identical(nobs(fit), 90L)
  expect_gt(posterior::rhat(as.array(fit)[, , 2]), 1.05)
  expect_output(print(fit), "3 data sets.*No problems found")
  new <- data.frame(x = c(-1, 1), f = "a")
  parts <- imputed_fits(reopened(fit))
  for (i in 1:3) {
    expect_identical(prior_summary(parts[[i]]), prior_summary(fit))
    peer <- predict(lm(y ~ poly(x, 2) + f, sets[[i]]), new, se.fit = TRUE)
    gaps <- (predict(parts[[i]], new)$mean - peer$fit) / peer$se.fit
    expect_lt(max(abs(gaps)), 0.15)
  }
  expect_values(
    posterior_epred(fit, new),
    do.call(rbind, lapply(parts, posterior_epred, new))
  )
  expect_lt(
    abs(cor(as.matrix(parts[[1]])[, 2], as.matrix(parts[[2]])[, 2])),
    0.06
  )
})

test_that("the fit's own rows pair each draw with its imputation", {
  sets <- imputations()
  fit <- quick_glm(y ~ s(x, k = 4) + (1 | g), sets, weights = sets[[1]]$w)
  parts <- imputed_fits(fit)
  paired <- do.call(rbind, Map(posterior_epred, parts, sets))
  expect_values(posterior_epred(fit), paired)
  expect_values(
    posterior_epred(fit, ndraws = 7),
    paired[spaced_draws(360, 7), ]
  )
  expect_values(average_prediction(fit), paired %*% proportions(sets[[1]]$w))
  expect_values(as.matrix(fitted(fit)), column_summaries(paired))
  expect_values(residuals(fit)$mean, sets[[1]]$y - colMeans(paired))
  expect_values(
    average_effect(fit, "x"),
    unlist(lapply(parts, average_effect, "x"))
  )
  expect_input_error(bayes_R2(fit), "imputed_fits()")
  expect_input_error(update(fit, . ~ x), "imputed_fits()")
  expect_identical(
    dim(as.array(quick_update(fit, . ~ x, data = sets, weights = w)))[[2]],
    12L
  )
  longer <- suppressWarnings(extend_fit(parts[[2]], 10))
  expect_identical(longer$draws[1:30, , ], parts[[2]]$draws[1:30, , ])
})

test_that("copies of one data set have that one's default priors", {
  rows <- imputations()[[1]][1:8, ]
  alone <- quick_glm(y > 0 ~ x + w + f, rows, "binomial")
  copies <- quick_glm(y > 0 ~ x + w + f, rep(list(rows), 5), "binomial")
  expect_equal(
    prior_summary(copies)$scale,
    prior_summary(alone)$scale,
    tolerance = 0.1
  )
})

test_that("an imputation that has not converged is named", {
  expect_warning(
    suppressWarnings(
      fit_glm_gpu(
        y ~ x,
        imputations(),
        iter_sampling = 50,
        device = "cpu",
        seed = 1
      ),
      classes = "bayesgpu_rhat_warning"
    ),
    "In imputation 1: The effective sample size"
  )
})

test_that("mice's object is its completed data, and unlike sets are refused", {
  sets <- imputations()
  expect_input_error(
    quick_glm(y ~ x, list(sets[[1]], sets[[2]][-1, ])),
    "89 rows, not 90"
  )
  expect_input_error(
    quick_glm(y ~ x, list(sets[[1]], transform(sets[[2]], x = "a"))),
    "`x` is of another type"
  )
  skip_if_not_installed("mice")
  imputed <- mice::mice(mice::nhanes2, m = 2, seed = 1, printFlag = FALSE)
  expect_same_draws(
    quick_glm(hyp ~ age + bmi, imputed, "binomial"),
    quick_glm(
      hyp ~ age + bmi,
      lapply(1:2, mice::complete, data = imputed),
      "binomial"
    )
  )
})

test_that("unimputed or stacked data sets are not taken for more rows", {
  filled <- transform(airquality, Ozone = replace(Ozone, is.na(Ozone), 30))
  expect_input_error(
    quick_glm(Ozone ~ Temp, list(airquality, filled, filled)),
    "`Ozone` has NA in data set 1, and none in data set 2"
  )
  long <- cbind(rbind(filled, filled), .imp = rep(1:2, each = 153), .id = 1:153)
  expect_input_error(quick_glm(Ozone ~ Temp, long), "numbered by `.imp`")
  expect_identical(nobs(quick_glm(Ozone ~ Temp, split(long, ~.imp))), 153L)
  expect_identical(
    nobs(quick_glm(Ozone ~ Temp, long, subset = .imp == 2)),
    153L
  )
})

test_that("what depends on other rows is computed in each imputation", {
  sets <- imputations()
  beside <- cos(1:90)
  formula <- rank(y) ~ ave(x, g) +
    scale(x / rowsum(x^2, w)[w], FALSE, FALSE) +
    beside
  fit <- quick_glm(
    formula,
    sets,
    weights = 30 / ave(x, f == "a", FUN = length),
    prior = prior_flat(),
    iter_sampling = 1000
  )
  for (i in 1:3) {
    peer <- lm(formula, sets[[i]], weights = 1 / ave(x, f == "a", FUN = length))
    own <- imputed_fits(fit)[[i]]
    expect_equal(sum(weights(own)), 60)
    gaps <- (coef(own)[1:4] - coef(peer)) / sqrt(diag(vcov(own)))[1:4]
    expect_lt(max(abs(gaps)), 0.1)
  }
})

test_that("a survival curve pairs each draw with its imputation", {
  fit <- quick_glm(exp(y) ~ x, imputations(), "weibull")
  curve <- \(fit) survival_curve(fit, times = 1:2, summary = FALSE)[, , 1]
  expect_equal(curve(fit), do.call(rbind, lapply(imputed_fits(fit), curve)))
})

test_that("imputations keep contrasts, Surv columns and the other columns", {
  rows <- warpbreaks
  contrasts(rows$wool) <- c(-0.5, 0.5)
  formula <- breaks ~ tension * wool
  fit <- quick_glm(formula, list(rows, rows))
  expect_equal(
    c(model.matrix(imputed_fits(fit)[[2]])),
    c(model.matrix(formula, rows))
  )
  sets <- imputations()
  fit <- reopened(quick_glm(y ~ x, sets, subset = g != 1, keep_data = "all"))
  expect_equal(
    c(average_prediction(fit, "w")),
    c(average_prediction(fit, rep(1:2, 40)))
  )
  expect_input_error(quick_glm(y ~ cut(ave(x, g), 2), sets), "other levels")
  skip_if_not_installed("survival")
  rows$time <- survival::Surv(rows$breaks, rows$tension != "H")
  fit <- quick_glm(time ~ wool, list(rows, rows), "weibull")
  expect_identical(fit$model$censored[["right"]], 18L)
})

test_that("levels keep their order when the first imputation lacks one", {
  levels_of <- function(...) {
    sets <- lapply(list(...), \(levels) {
      data.frame(y = ordered(rep_len(levels, 12), levels), x = sin(1:12))
    })
    quick_glm(y ~ x, sets, "cumulative")$model$levels
  }
  words <- c("low", "mid", "high")
  expect_identical(levels_of(words[-2], words), words)
  expect_identical(levels_of(c(9, 11), c(8, 10, 11)), paste(8:11))
  expect_input_error(levels_of(words[-2], words[-1]), "the same `levels`")
})
