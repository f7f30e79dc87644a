smooth_rows <- function(n = 150) {
  withr::local_seed(1)
  rows <- data.frame(
    x = runif(n),
    z = runif(n, 1, 9),
    g = gl(3, 1, n, letters[1:3])
  )
  means <- sin(5 * rows$x) + log(rows$z) + as.integer(rows$g)
  cbind(rows, y = means + rnorm(n, 0, 0.3))
}

test_that("a fit's linear predictor is mgcv's columns times its draws", {
  rows <- smooth_rows()
  fit <- quick_glm(y ~ t2(x, z, k = 4) + g, rows)
  basis <- mgcv_columns(~ t2(x, z, k = 4), rows)
  draws <- as.matrix(fit)
  x <- do.call(
    cbind,
    c(list(model.matrix(~g, rows), basis$free), basis$penalised)
  )
  own <- !grepl("^(sigma|sds_)", colnames(draws))
  expect_values(posterior_linpred(fit), tcrossprod(draws[, own], x), 1e-7)
  expect_identical(
    colnames(draws)[4:11],
    c(paste0("bs_t2xz_", 1:3), "sigma", paste0("sds_t2xz_", 1:3), "s_t2xz_1[1]")
  )
})

test_that("each kind of basis agrees with gam()", {
  rows <- smooth_rows(300)
  rows$o <- as.ordered(rows$g)
  rows$w <- 2 + cos(1:300)
  regions <- list(a = 2, b = c(1, 3), c = c(2, 4), d = 3)
  rows$r <- factor(rows$g, names(regions))
  formulas <- c(
    y ~ s(x, bs = "ps") + s(log(z), bs = "cr", k = 5) + g,
    y ~ s(x, z, k = 25) + s(g, bs = "re"),
    y ~ s(x, by = g) + g + s(z, fx = TRUE, k = 4),
    y ~ s(x) + s(x, by = o) + o + s(z, by = w, k = 5),
    y ~ s(x, g, bs = "fs", k = 6) + z,
    y ~ t2(x, z, k = 3) + g,
    y ~ s(x, bs = "cc") + z + s(r, bs = "mrf", xt = list(nb = regions))
  )
  for (formula in formulas) {
    knots <- if (grepl('"cc"', deparse1(formula))) list(x = c(-0.1, 1.2))
    fit <- quick_glm(formula, rows, knots = knots, iter_sampling = 300)
    peer <- mgcv::gam(
      formula,
      data = rows,
      knots = knots,
      method = "REML",
      drop.unused.levels = FALSE
    )
    at <- predict(peer, se.fit = TRUE)
    gaps <- (predict(fit)$mean - at$fit) / at$se.fit
    expect_lt(sqrt(mean(gaps^2)), 0.35, label = deparse1(formula))
    expect_values(
      posterior_linpred(reopened(fit), newdata = rows[7, ]),
      posterior_linpred(fit)[, 7]
    )
  }
})

test_that("print() gives effective degrees of freedom, and no basis", {
  fit <- quick_glm(accel ~ s(times, k = 20), MASS::mcycle, iter_sampling = 1000)
  peer <- mgcv::gam(
    accel ~ s(times, k = 20),
    data = MASS::mcycle,
    method = "REML"
  )
  lines <- capture.output(print(fit))
  shown <- sub(
    ".*s.times. ([0-9.]+) of 19 .*",
    "\\1",
    grep("^Smooths", lines, value = TRUE)
  )
  expect_equal(as.double(shown), sum(peer$edf) - 1, tolerance = 0.03)
  expect_true(any(startsWith(lines, "sds_stimes_1")))
  expect_false(any(grepl("^b?s_", lines)))
  expect_identical(
    tidy(fit, effects = "ran_pars")$group,
    c("s(times)", "Residual")
  )
})

test_that("smooths work in other parameters' formulas and in categories", {
  rows <- smooth_rows()
  fit <- quick_glm(
    list(y ~ s(x, k = 5) + (1 | g), sigma ~ x + s(z, k = 4)),
    rows
  )
  basis <- mgcv_columns(~ s(z, k = 4), rows)
  names <- c("sigma_Intercept", "sigma_x", "bs_sigma_sz_1", "s_sigma_sz_1")
  sigma <- exp(tcrossprod(
    as.matrix(fit, pars = names),
    cbind(1, rows$x, basis$free, basis$penalised[[1]])
  ))
  expect_values(posterior_epred(fit, dpar = "sigma"), sigma, 1e-7)
  densities <- dnorm(rep(rows$y, each = 120), posterior_epred(fit), sigma, TRUE)
  expect_values(log_lik(fit), densities, 1e-7)

  fit <- quick_glm(g ~ s(z, k = 4), rows, "categorical")
  names <- c("(Intercept)[c]", "bs_sz_1[c]", "s_c_sz_1")
  eta <- tcrossprod(
    as.matrix(fit, pars = names),
    cbind(1, basis$free, basis$penalised[[1]])
  )
  expect_values(posterior_linpred(fit)[, , "c"], eta, 1e-7)
  expect_output(print(fit), "s(z) for c", fixed = TRUE)
})

test_that("what follows a fit reads the smooth", {
  rows <- smooth_rows()
  fit <- quick_glm(y ~ s(x) + log(z) + g, rows, iter_sampling = 200)
  at <- \(x) rowMeans(posterior_epred(fit, replace(rows, "x", x)))
  expect_values(
    average_effect(fit, "x", values = c(0.2, 0.7)),
    at(0.7) - at(0.2)
  )
  middle <- rows[rows$x > 0.1 & rows$x < 0.9, ]
  at <- \(h) rowMeans(posterior_epred(fit, transform(middle, x = x + h)))
  slope <- (at(1e-5) - at(-1e-5)) / 2e-5
  expect_values(average_effect(fit, "x", newdata = middle), slope, 1e-4)

  skip_if_not_installed("loo")
  expect_same_loo(fit)
  folds <- suppressWarnings(loo::kfold(fit, folds = rep(1:5, 30)))$estimates[
    1,
    1
  ]
  expect_lt(abs(folds - without_k_warnings(loo::loo(fit))$estimates[1, 1]), 10)

  skip_if_not_installed("emmeans")
  grid <- emmeans::emmeans(fit, "x", at = list(x = c(0.3, 0.6), z = 2, g = "b"))
  new <- data.frame(x = c(0.3, 0.6), z = 2, g = "b")
  expect_values(predict(grid), colMeans(posterior_epred(fit, new)))
})

test_that("prediction beyond the fitted range says so", {
  fit <- quick_glm(accel ~ s(times), MASS::mcycle)
  expect_warning(
    predict(fit, data.frame(times = c(10, 80))),
    "`times` is 80 in row 2, and s(times) was fitted from 2.4 to 57.6",
    fixed = TRUE,
    class = "bayesgpu_prediction_warning"
  )
  expect_silent(inside <- predict(fit, data.frame(times = c(2.4, NA, 57.6))))
  expect_identical(is.na(inside$mean), c(FALSE, TRUE, FALSE))
})

test_that("update() keeps a smooth as it was, and reads a new one", {
  rows <- smooth_rows()
  fit <- local({
    size <- 5
    quick_glm(
      y ~ s(x, k = size, bs = "cc") + g,
      rows,
      knots = list(x = c(0, 2))
    )
  })
  expect_same_draws(quick_update(reopened(fit)), fit)
  more <- quick_update(fit, . ~ . + s(z, k = 4))
  expect_identical(ncol(as.matrix(more, regex_pars = "^s_")), 3L + 2L)
  fewer <- quick_update(more, . ~ . - s(z, k = 4), data = rows)
  expect_same_draws(fewer, fit)
  expect_identical(deparse1(formula(fit)), 'y ~ g + s(x, k = size, bs = "cc")')
})

test_that("a function of the user's own that is called s() stays theirs", {
  s <- \(x) x^2
  fit <- quick_glm(y ~ s(x) + mgcv::s(z, k = 4), smooth_rows())
  expect_identical(names(coef(fit))[2:3], c("s(x)", "bs_sz_1"))
})

test_that("a basis on many rows has every value that is rare", {
  rows <- data.frame(x = c(1:6, rep(7:12, 4000)), g = rep_len(1:2, 24006))
  rows$g <- factor(replace(rows$g, 100, 3))
  rows$y <- sin(rows$x) + cos(seq_along(rows$x)) / 10
  fit <- quick_glm(y ~ s(x, k = 12) + s(g, bs = "re"), rows)
  expect_identical(ncol(as.matrix(fit, pars = "s_sg_1")), 3L)
  expect_lt(max(abs(fitted(fit)$mean[1:12] - sin(1:12))), 0.2)
})

test_that("smooths that cannot be fitted say why", {
  rows <- smooth_rows()
  refused <- \(formula, text, ...) {
    expect_input_error(quick_glm(formula, rows, ...), text)
  }
  refused(y ~ te(x, z), "Write `t2(x, z)`")
  refused(y ~ ti(x, z, k = 4), "Write `t2(x, z, k = 4)`")
  refused(y ~ s(x):g, "`s(x)` must be added as a term of its own")
  refused(y ~ s(x - z), "inside `I()`")
  refused(y ~ s(g), "`g` is a factor")
  refused(y ~ s(round(x)), "This one has 2.")
  refused(y ~ s(x, sp = 1), "has `sp`")
  refused(y ~ s(x, bs = "ad", k = 20), "penalties that overlap")
  refused(y ~ s(x, k = size), "object 'size' not found")
  refused(y ~ s(x), "`knots` must be", knots = list(z = 1:4))
  refused(y ~ s(x), "cannot serve a smooth", prior_group = prior_decov())
  rows$x[[7]] <- Inf
  refused(y ~ s(x), "in row 7")
})

test_that("each sd takes a prior by its name or its smooth's", {
  given <- list("s(x)" = prior_exponential(3), sds_sxgb_1 = prior_normal(0, 2))
  fit <- quick_glm(
    y ~ g + s(x, by = g) + s(z),
    smooth_rows(),
    prior_group = given
  )
  expect_identical(
    utils::tail(prior_summary(fit)$distribution, 4),
    c("exponential", "normal", "exponential", "student_t")
  )
})

test_that("the block sampler gives way to NUTS", {
  expect_warning(
    quick_groups(y ~ s(x) + (1 | g), smooth_rows(), algorithm = "gibbs"),
    "the model has a smooth"
  )
})

test_that("plot() draws each curve that prediction uses", {
  skip_if_not_installed("bayesplot")
  rows <- smooth_rows()
  fit <- quick_glm(y ~ s(x), rows)
  curve <- plot(fit, "smooths", prob = 0.8)$data
  draws <- posterior_linpred(fit, newdata = curve["x"]) - as.matrix(fit)[, 1]
  expect_values(curve$mean, colMeans(draws))
  expect_values(curve$upper, apply(draws, 2, quantile, 0.9))

  skip_if_not_installed("gridExtra")
  withr::local_pdf(NULL)
  fit <- quick_glm(
    y ~ s(x, z, k = 10) + s(g, bs = "re") + s(x, by = g, k = 4),
    rows
  )
  expect_length(plot(fit, "smooths")$bayesplots, 3)
  expect_input_error(plot(quick_glm(y ~ x, rows), "smooths"), "no smooths")
})

test_that("a basis for groups needs a factor, and its sd is the effects' own", {
  withr::local_seed(1)
  rows <- data.frame(id = rep(1:30, each = 10), day = 0:9 * 10)
  rows$y <- rnorm(30, 0, 0.2)[rows$id] * rows$day + rnorm(300)
  for (formula in c(y ~ s(id, bs = "re"), y ~ s(day, id, bs = "fs", k = 4))) {
    expect_input_error(quick_glm(formula, rows), "factor(id)")
  }
  formula <- y ~ day + s(day, factor(id), bs = "re")
  fit <- quick_glm(formula, rows, iter_sampling = 300)
  slopes <- coef(lm(y ~ day:factor(id), rows))[-1]
  sds <- as.matrix(fit, regex_pars = "^sds")
  expect_lt(abs(mean(sds) - sd(slopes)), sd(sds))
})

test_that("a smooth of dates is drawn over dates, and wants them in new rows", {
  skip_if_not_installed("bayesplot")
  rows <- transform(airquality, date = as.Date("1973-05-01") + 0:152)
  fit <- quick_glm(Temp ~ s(date), rows)
  expect_identical(range(plot(fit, "smooths")$data$x), range(rows$date))
  expect_input_error(predict(fit, data.frame(date = "1973-06-01")), "as.Date")
})

test_that("a dot may leave out a smooth's variable again", {
  rows <- smooth_rows()
  expect_silent(fit <- quick_glm(y ~ . - x + s(x), rows, iter_sampling = 1000))
  expect_named(fixef(fit), c("(Intercept)", "z", "gb", "gc", "bs_sx_1"))
})

test_that("a cubic spline's columns are those of PredictMat()", {
  rows <- smooth_rows()
  formula <- y ~ s(log(x), bs = "cr") + s(z, bs = "cr", k = 5, pc = 2)
  values <- list("log(x)" = c(-9, log(rows$x), 1), z = c(0, rows$z, 12))
  for (smooth in quick_glm(formula, rows)$recipe$smooths) {
    own <- basis_columns(smooth, values, TRUE)
    expect_values(
      cbind(own$free, own$penalised),
      mgcv::PredictMat(smooth$object, mgcv_data(values, smooth)) %*% smooth$map
    )
  }
})
