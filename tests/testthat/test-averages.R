survey_rows <- function(n = 300) {
  withr::local_seed(1)
  rows <- data.frame(
    x = rnorm(n),
    sex = gl(2, 1, n, c("f", "m")),
    area = gl(6, n / 6),
    w = rpois(n, 2) + 1
  )
  rows$yes <- rbinom(n, 1, plogis(rows$x + rnorm(6)[rows$area]))
  rows$grade <- cut(
    rows$x + rnorm(n),
    3,
    c("a", "b", "c"),
    ordered_result = TRUE
  )
  rows
}

test_that("poststratification is the weighted mean of the cells' draws", {
  fit <- quick_glm(yes ~ x + sex + (1 | area), survey_rows(), "binomial")
  cells <- expand.grid(x = -1:1, sex = c("f", "m"), area = 1:8)
  cells$count <- seq_len(48) - 1
  means <- posterior_epred(fit, cells[cells$area <= 6, ])
  by_area <- \(a) {
    means[, cells$area[1:36] == a] %*% proportions(cells$count[cells$area == a])
  }
  expect_message(
    found <- average_prediction(fit, "area", cells, "count", seed = 1),
    "2 of `area`"
  )
  expect_s3_class(found, "draws_matrix")
  expect_identical(colnames(found), paste("area =", 1:8))
  expect_values(found[, 1:6], sapply(1:6, by_area))
  expect_gt(sd(found[, 8]), 2 * sd(found[, 3]))
  expect_values(
    average_prediction(fit, newdata = cells[1:36, ], weights = 0:35),
    means %*% proportions(0:35)
  )
  expect_input_error(
    average_prediction(fit, newdata = cells, allow_new_levels = FALSE),
    "has not seen"
  )
  expect_input_error(
    average_prediction(fit, "area", cells[1:36, ], c(numeric(6), 1:30)),
    "zero where area = 1"
  )
  expect_input_error(
    average_prediction(fit, NULL, cells, -cells$count),
    "row 2"
  )
  expect_input_error(
    average_prediction(fit, NULL, cells, "people"),
    "`weights` must be"
  )
})

test_that("a fit's own rows count by their weights and trials", {
  rows <- survey_rows()
  fit <- quick_glm(
    cbind(yes, w) ~ x,
    rows,
    "binomial",
    weights = as.integer(sex)
  )
  counts <- (rows$yes + rows$w) * as.integer(rows$sex)
  expect_values(weights(fit), counts)
  expect_values(
    average_prediction(fit),
    posterior_epred(fit) %*% proportions(counts)
  )
  expect_values(
    average_prediction(fit, weights = "w"),
    posterior_epred(fit) %*% proportions(rows$w)
  )
  fit <- quick_glm(grade ~ x, rows, "cumulative")
  found <- average_prediction(fit, "sex")
  expect_values(
    found[, "sex = m -> c"],
    rowMeans(posterior_epred(fit)[, rows$sex == "m", 3])
  )
})

test_that("effects come for several variables, with weights, and as ratios", {
  rows <- survey_rows()
  fit <- quick_glm(yes ~ x * sex, rows, "binomial")
  at <- \(...) {
    c(posterior_epred(fit, transform(rows, ...)) %*% proportions(rows$w))
  }
  both <- average_effect(
    fit,
    c("sex", "x"),
    values = list(x = 0:1),
    weights = "w"
  )
  expect_identical(colnames(both), c("sex: m - f", "x: 1 - 0"))
  expect_values(
    both,
    cbind(at(sex = "m") - at(sex = "f"), at(x = 1) - at(x = 0))
  )
  ratios <- average_effect(
    fit,
    c("sex", "x"),
    weights = rows$w,
    comparison = "ratio"
  )
  expect_identical(colnames(ratios), c("sex: m / f", "x: +1"))
  expect_values(
    ratios,
    cbind(at(sex = "m") / at(sex = "f"), at(x = x + 1) / at())
  )
  odds <- average_effect(fit, "sex", weights = "w", comparison = "odds_ratio")
  expect_values(odds, exp(qlogis(at(sex = "m")) - qlogis(at(sex = "f"))))
  expect_input_error(
    average_effect(quick_glm(x ~ sex, rows), "sex", comparison = "odds_ratio"),
    "a probability"
  )
  expect_input_error(
    average_effect(fit, c("x", "sex"), values = 0:1),
    "`values` must be"
  )
})

test_that("a level's total coefficient is its effect and the fixed one", {
  fit <- quick_glm(
    list(x ~ w + (w + yes | area), sigma ~ (1 | area)),
    survey_rows()
  )
  totals <- ranef(fit, total = TRUE, summary = FALSE)
  of <- \(...) rowSums(as.matrix(fit, pars = c(...)))
  expect_values(totals$area[, "3", "w"], of("w", "r_area[3,w]"))
  expect_values(totals$area[, "3", "yes"], of("r_area[3,yes]"))
  expect_values(
    totals$area__sigma[, "2", 1],
    of("sigma_Intercept", "r_area__sigma[2,Intercept]")
  )
})

test_that("predictive errors are the outcomes less random ones", {
  rows <- survey_rows()
  fit <- quick_glm(cbind(yes, w) ~ x, rows, "binomial")
  drawn <- posterior_predict(fit, seed = 1)
  expect_values(
    predictive_error(fit, seed = 1),
    rep(rows$yes, each = 120) - drawn
  )
  rows$x[[2]] <- NA
  expect_identical(
    unname(is.na(predictive_error(fit, rows[1:3, ])[1, ])),
    c(FALSE, TRUE, FALSE)
  )
})

test_that("loo's comparisons take fits", {
  skip_if_not_installed("loo")
  rows <- survey_rows()
  small <- quick_glm(yes ~ 1, rows, "binomial", iter_sampling = 500)
  large <- quick_update(small, . ~ x)
  loos <- list(small = loo::loo(small, r_eff = NA), large = loo::loo(large))
  expect_identical(loo::loo_compare(small, large), loo::loo_compare(loos))
  expect_identical(
    loo::loo_model_weights(small, large, method = "pseudobma", BB = FALSE),
    loo::loo_model_weights(loos, method = "pseudobma", BB = FALSE)
  )
  expect_input_error(
    loo::loo_compare(small, quick_update(small, subset = x > -1)),
    "different outcomes"
  )
})

test_that("a row with a high Pareto k gets its exact score from a refit", {
  skip_if_not_installed("loo")
  rows <- data.frame(x = c(1:11 / 10, 9), y = c(sin(1:11), 5))
  unit <- prior_normal(0, 10)
  fit <- quick_glm(
    y ~ x,
    rows,
    se = rep(1, 12),
    prior = unit,
    prior_intercept = unit,
    center = FALSE,
    iter_sampling = 4000
  )
  expect_warning(plain <- loo::loo(fit), "k_threshold")
  expect_message(result <- loo::loo(fit, k_threshold = 0.7), "each of 1 row")
  covariance <- 100 * (1 + tcrossprod(rows$x)) + diag(12)
  inverse <- solve(covariance)
  exact <- dnorm(
    (inverse %*% rows$y)[12] / inverse[12, 12],
    0,
    inverse[12, 12]^-0.5,
    TRUE
  )
  expect_lt(abs(result$pointwise[12, "elpd_loo"] - exact), 0.15)
  expect_gt(abs(plain$pointwise[12, "elpd_loo"] - exact), 0.3)
  expect_identical(result$pointwise[-12, ], plain$pointwise[-12, ])
})

test_that("loo_R2() is that of least squares' predictions without each row", {
  skip_if_not_installed("loo")
  for (n in c(60, 3000)) {
    rows <- survey_rows(n)
    formula <- x ~ grade + area + yes
    peer <- lm(formula, rows)
    errors <- residuals(peer) / (1 - hatvalues(peer))
    found <- without_k_warnings(loo_R2(
      quick_glm(formula, rows, iter_sampling = 500),
      seed = 1
    ))
    expect_lt(abs(median(found) - 1 + var(errors) / var(rows$x)), 0.02)
    resampled <- withr::with_seed(
      1,
      replicate(400, {
        i <- sample(n, replace = TRUE)
        1 - var(errors[i]) / var(rows$x[i])
      })
    )
    expect_lt(abs(log(sd(found) / sd(resampled))), 0.25)
  }
})
