rows <- mixed_rows()

test_that("the parts of a model are those of glm()", {
  rows$x[3] <- NA
  formula <- count ~ poly(z, 2) + g * x + text + offset(log(exposure))
  fit <- quick_glm(formula, rows, "poisson", weights = w, subset = g != "a")
  reference <- glm(formula, poisson, rows, weights = w, subset = g != "a")
  expect_equal(formula(fit), formula, ignore_formula_env = TRUE)
  expect_equal(model.matrix(fit), model.matrix(reference))
  expect_equal(
    model.frame(fit),
    model.frame(reference),
    ignore_attr = c("terms", "na.action", "class", "coefs", "degree")
  )
  expect_identical(
    family(fit)[c("family", "link")],
    list(family = "poisson", link = "log")
  )
  expect_identical(family(fit)$linkinv(0), 1)
  sparse <- update(
    fit,
    sparse = TRUE,
    prior = prior_normal(),
    iter_sampling = 1000
  )
  expect_values(as.matrix(model.matrix(sparse)), model.matrix(reference))
  expect_identical(
    colnames(model.matrix(quick_glm(grade ~ g, rows, "cumulative"))),
    c("gb", "gc")
  )

  plain <- quick_fit(cbind(a = rows$z), rows$event)
  expect_values(model.matrix(plain), cbind(1, rows$z))
  expect_identical(model.frame(plain)$y, rows$event)
  expect_input_error(formula(plain), "made from a matrix")
})

test_that("intervals are quantiles of the draws, labelled as usual", {
  fit <- quick_glm(y ~ x, rows)
  draws <- as.matrix(fit)
  expect_equal(posterior_interval(fit, 0.8), posterior_interval(draws, 0.8))
  expect_identical(
    dimnames(confint(fit, 2)),
    dimnames(confint(lm(y ~ x, rows), 2))
  )
  expect_values(
    confint(fit, "sigma", 0.5),
    quantile(draws[, "sigma"], c(0.25, 0.75))
  )
  expect_input_error(confint(fit, level = 95), "between 0 and 1")
  expect_identical(as.data.frame(fit)$x, draws[, "x"])
})

test_that("update() is the call with the changes made", {
  outside <- rows$exposure
  fit_with <- function(formula, data = rows, prior = prior_normal(0, 3), ...) {
    quick_glm(
      formula,
      data,
      "poisson",
      weights = w,
      offset = log(outside),
      subset = z > 1.2,
      prior = prior,
      contrasts = list(g = "contr.sum"),
      ...
    )
  }
  fit <- fit_with(count ~ g + x)
  expect_same_draws(quick_update(fit), fit)
  expect_same_draws(quick_update(fit, . ~ . + z), fit_with(count ~ g + x + z))
  expect_same_draws(
    quick_update(fit, . ~ . - x, chains = 2),
    fit_with(count ~ g, chains = 2)
  )
  expect_same_draws(
    quick_update(fit, prior = NULL),
    fit_with(count ~ g + x, prior = NULL)
  )
  doubled <- transform(rows, x = 2 * x)
  expect_same_draws(
    suppressWarnings(update(fit, data = doubled)),
    fit_with(count ~ g + x, doubled)
  )
  expect_identical(
    quick_update(fit, weights = trials, subset = NULL)$model$total_weight,
    sum(as.double(rows$trials))
  )
  expect_identical(
    family(suppressWarnings(update(fit, family = "gaussian")))$link,
    "identity"
  )
  expect_input_error(update(fit, iters = 2), "`iter_sampling`")

  given <- do.call(
    quick_glm,
    list(y ~ x, rows, weights = rows$w, subset = 1:50)
  )
  expect_same_draws(quick_update(given), given)
  expect_identical(
    quick_update(
      quick_glm(y ~ ., rows[c("y", "x")]),
      . ~ . + rows$z
    )$model$predictors,
    2L
  )
})

test_that("update() refits a matrix", {
  fit <- quick_fit(rows$x, rows$event, weights = rows$w)
  expect_same_draws(
    quick_update(fit, seed = 2),
    quick_fit(rows$x, rows$event, weights = rows$w, seed = 2)
  )
  fit <- quick_xy(rows$x, rows$y, intercept = FALSE)
  expect_same_draws(
    quick_update(fit, X = rows$z),
    quick_xy(rows$z, rows$y, intercept = FALSE)
  )
  expect_input_error(update(fit, . ~ . + z), "made from a matrix")
})

test_that("tidy(), glance() and augment() make tables", {
  rows$x[2] <- NA
  fit <- quick_glm(
    I(z + count) ~ x,
    rows,
    Gamma("log"),
    na.action = na.exclude,
    prior_aux = prior_exponential(0.1)
  )
  table <- tidy(fit, conf.int = TRUE, conf.level = 0.8, exponentiate = TRUE)
  figures <- cbind(coef(fit), confint(fit, level = 0.8))
  expect_values(
    as.matrix(table[c("estimate", "conf.low", "conf.high")]),
    rbind(exp(figures[1:2, ]), figures[3, ])
  )
  expect_named(tidy(fit), c("term", "estimate", "std.error"))
  expect_identical(
    as.list(glance(fit)[c("pss", "nobs")]),
    list(pss = 120L, nobs = 119L)
  )

  added <- augment(fit)
  expect_identical(added$.fitted, fitted(fit)$mean[-2])
  expect_equal(added$.resid, residuals(fit)$mean[-2])
  expect_identical(added$g, rows$g[-2])
  expect_identical(augment(fit, rows), added)
  expect_identical(
    augment(fit, newdata = rows, type.predict = "link")$.upper,
    predict(fit, rows, "link")$q97.5
  )
  ordinal <- augment(quick_glm(grade ~ z, rows, "cumulative"))
  expect_equal(
    ordinal$.fitted_low + ordinal$.fitted_mid + ordinal$.fitted_high,
    rep(1, 120)
  )
  expect_identical(augment(quick_xy(cbind(a = rows$z), rows$y))$a, rows$z)
})

test_that("update() reads what is typed anew, and keeps the rest", {
  least <- 1.2
  degree <- 2
  fit <- quick_glm(y ~ poly(x, degree), rows, subset = z > least)
  least <- 1.5
  degree <- 3
  expect_identical(nobs(quick_update(fit)), sum(rows$z > 1.2))
  expect_identical(
    nobs(suppressWarnings(update(fit, subset = z > least))),
    sum(rows$z > 1.5)
  )
  expect_length(coef(suppressWarnings(update(fit, . ~ poly(x, degree)))), 5)

  holes <- transform(rows, z = replace(z, 3, NA))
  contrasts(holes$g) <- "contr.sum"
  fit <- quick_glm(y ~ g, rows, subset = 1:50, na.action = na.exclude)
  again <- quick_update(fit, . ~ . + z, data = holes)
  expect_identical(nobs(again), 49L)
  expect_identical(which(is.na(fitted(again)$mean)), 3L)
  expect_named(coef(again), c("(Intercept)", "g1", "g2", "z", "sigma"))
  expect_identical(sigma(again), coef(again)[["sigma"]])

  fit <- do.call(quick_glm, list(y ~ x, rows, weights = rows$w))
  expect_input_error(update(fit, data = rows[1:9, ]), "give `weights` too")
})
