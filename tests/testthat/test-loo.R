skip_if_not_installed("loo")

test_back_ends(
  "loo() equals loo's own with 4,000 draws, an outlier and `r_eff`",
  function(back_end) {
    rows <- mixed_rows(30)
    rows[1, c("x", "y")] <- c(8, -15)
    fit <- quick_glm(y ~ x, rows, iter_sampling = 1000)
    expect_same_loo(fit, device = back_end$device)
    expect_same_loo(
      fit,
      device = back_end$device,
      r_eff = seq(0.1, 1.5, length.out = 30)
    )
    expect_warning(
      loo::loo(fit),
      "above 0.7 in 1 row,",
      class = "bayesgpu_pareto_warning"
    )
    expect_warning(loo::waic(fit), class = "bayesgpu_waic_warning")
  },
  double_back_ends
)

test_that("loo() equals loo's own with short tails, tied ones and wide ones", {
  rows <- mixed_rows(10)
  fit <- quick_glm(y ~ 1, rows)
  withr::local_seed(1)
  for (means in list(
    rnorm(12),
    rep(rnorm(4), 50),
    rep(rnorm(100), 3),
    rnorm(200, sd = 6)
  )) {
    suppressWarnings(expect_same_loo(with_values(fit, cbind(means, 1))))
  }
})

repeated_rows <- function(n = 600) {
  withr::local_seed(2)
  rows <- data.frame(x = sample(0:2, n, TRUE), w = sample(1:2, n, TRUE))
  cbind(
    rows,
    y = rbinom(n, 1, plogis(rows$x - 1)),
    count = rpois(n, 1 + rows$x)
  )
}

test_that("loo() leaves out one of the user's rows when rows were collapsed", {
  fit <- quick_glm(y ~ x, repeated_rows(), "binomial", weights = w)
  expect_identical(fit_info(fit)$stored_rows, 3L)
  expect_same_loo(fit)
  expect_identical(nrow(without_k_warnings(loo::loo(fit))$pointwise), 600L)
})

test_that("loo_compare() ranks fits, and the weights can be kept", {
  rows <- mixed_rows()
  right <- quick_glm(y ~ x + g, rows, iter_sampling = 250)
  wrong <- quick_glm(y ~ z, rows, iter_sampling = 250)
  table <- as.data.frame(loo::loo_compare(
    loo::loo(wrong),
    loo::loo(right, cores = 1)
  ))
  expect_identical(table$model %||% rownames(table), c("right", "wrong"))
  expect_output(print(loo::loo(right)), "1000 by 120")
  expect_s3_class(loo::loo(right, save_psis = TRUE)$psis_object, "psis")
  expect_input_error(
    loo::loo(quick_glm(y ~ x, rows, prior_only = TRUE)),
    "prior_only"
  )
  expect_input_error(loo::loo(right, r_eff = 1:2), "`r_eff`")
})

# Each fold's rows, under a separate fit to the others.
separate_folds <- function(formula, rows, folds, ...) {
  elpd <- numeric(nrow(rows))
  for (fold in unique(folds)) {
    fit <- quick_glm(formula, rows[folds != fold, ], ...)
    elpd[folds == fold] <- log(colMeans(exp(log_lik(
      fit,
      rows[folds == fold, ]
    ))))
  }
  elpd
}

test_back_ends(
  "kfold() gives what separate fits do",
  function(back_end) {
    check <- function(formula, rows, ...) {
      # Folds that differ, so that a leak from one to another would show.
      folds <- 1 +
        (rank(
          rows[[all.vars(formula)[[1]]]] + seq_len(nrow(rows)) %% 4,
          ties.method = "first"
        ) >
          nrow(rows) / 2)
      arguments <- list(
        formula,
        rows,
        ...,
        prior = prior_normal(0, 2),
        prior_intercept = prior_normal(0, 2),
        center = FALSE,
        iter_sampling = 1000
      )
      fit <- do.call(quick_glm, c(arguments, back_end))
      ours <- loo::kfold(fit, folds = folds)$pointwise
      expected <- do.call(separate_folds, c(arguments, list(folds = folds)))
      expect_equal(ours[, "elpd_kfold"], expected, tolerance = 0.01)
      expect_gt(mean(ours[, "p_kfold"]) / mean(abs(expected)), 0.03)
    }
    rows <- mixed_rows()
    check(
      count ~ x + offset(log(exposure)),
      rows,
      family = "poisson",
      weights = quote(w)
    )
    check(y ~ x, repeated_rows(), family = "binomial")
    for (weights in list(NULL, quote(w))) {
      check(
        y ~ x,
        rows,
        weights = weights,
        prior_aux = prior_exponential()
      )
    }
    if (back_end$precision == "double") {
      check(
        count ~ g,
        rows,
        family = "neg_binomial_2",
        sparse = TRUE,
        prior_aux = prior_exponential(0.1)
      )
    }
  }
)

test_that("folds are random, stratified, grouped or given", {
  withr::local_seed(1)
  rows <- mixed_rows()
  fit <- quick_glm(event ~ x, rows, "binomial", iter_sampling = 400)
  result <- loo::kfold(fit)
  expect_s3_class(result, c("kfold", "loo"), exact = TRUE)
  expect_output(print(result), "10-fold")
  expect_identical(tabulate(result$folds), rep(12L, 10))
  expect_identical(loo::kfold(fit, folds = result$folds), result)
  expect_identical(nrow(loo::loo_compare(result, result)), 2L)

  spread <- \(x, ...) {
    max(apply(table(loo::kfold(fit, 4, ...)$folds, x), 2, \(n) diff(range(n))))
  }
  expect_lte(spread(rows$event, folds = "stratified"), 1)
  expect_lte(spread(rows$g, folds = "stratified", group = "g"), 1)
  grouped <- table(rows$trials, loo::kfold(fit, 3, group = rows$trials)$folds)
  expect_true(all(rowSums(grouped > 0) == 1))
  expect_identical(attr(loo::kfold(fit, folds = rows$text), "K"), 2L)

  expect_input_error(loo::kfold(fit, 4, group = "g"), "from 2 to 3")
  expect_input_error(loo::kfold(fit, folds = "grouped"), "need `group`")
  expect_input_error(loo::kfold(fit, folds = 1:3), "has 3 values")
  expect_input_error(loo::kfold(fit, group = "G"), "a column of the data")
  expect_warning(
    loo::kfold(quick_glm(y ~ x, rows), 2),
    "folds 1, 2 had problems: .*low ESS"
  )
})

test_that("loo_compare() takes named fits, and loo()'s arguments", {
  small <- quick_glm(breaks ~ wool, warpbreaks, iter_sampling = 500)
  large <- update(small, . ~ . + tension)
  expect_identical(
    loo::loo_compare(a = small, b = large, r_eff = 0.5),
    loo::loo_compare(lapply(list(a = small, b = large), loo::loo, r_eff = 0.5))
  )
  expect_named(loo::loo_model_weights(a = small, b = large), c("a", "b"))
  expect_input_error(loo::loo_compare(small, large, criterion = 1), "criterion")
})
