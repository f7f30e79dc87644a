# A fit's predictions are linear in its coefficients, so lm() can check them.
expect_as_lm <- function(fit, peer, got = fitted(fit), rows = TRUE) {
  x <- model.matrix(peer)[rows, , drop = FALSE]
  expect_values(got$mean, x %*% coef(fit)[seq_len(ncol(x))])
}

test_that("the fit's own rows are evaluated once", {
  withr::local_seed(1)
  d <- data.frame(wave = rep(1:2, each = 150))
  d$x <- replace(rnorm(300, c(20, 80)[d$wave], 5), c(5, 70), NA)
  calls <- new.env()
  fill <- function(v) {
    calls$count <- sum(calls$count, 1)
    replace(v, is.na(v), mean(v, na.rm = TRUE))
  }
  d$y <- fill(d$x) + rnorm(300)
  fit <- quick_glm(y ~ fill(x) + jitter(wave), d, subset = wave == 1)
  before <- calls$count
  filled <- mean(d$x, na.rm = TRUE)
  for (each in list(fit, reopened(fit))) {
    expect_values(model.matrix(each)[c(5, 70), 2], rep(filled, 2))
    expect_same_draws(quick_update(each), fit)
    expect_identical(log_lik(each), log_lik(fit))
    expect_s3_class(suppressWarnings(loo::kfold(each, K = 2)), "kfold")
  }
  expect_identical(calls$count, before)
})

test_that("update() does not pair kept rows with a global that has changed", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(300), z = rnorm(300), f = runif(300) < 0.5)
  d$y <- ifelse(d$f, 2, -2) * d$x + rnorm(300)
  subsetted <- quick_glm(y ~ x, d, subset = d$f)
  termed <- quick_glm(y ~ d$x, d, weights = d$f + 1)
  wanted <- quick_glm(y ~ x + z, d[d$f, ])
  expect_same_draws(quick_update(subsetted, . ~ . + d$z), wanted)

  d <- d[order(d$z), ]
  w <- d$z^2
  expect_same_draws(quick_update(subsetted, . ~ . + z), wanted)
  expect_same_draws(quick_update(termed), termed)
  for (refit in alist(
    update(subsetted, . ~ . + d$z),
    update(termed, subset = d$f),
    update(termed, weights = w)
  )) {
    expect_input_error(eval(refit), "may not be in the order")
  }
  expect_input_error(update(subsetted, data = d), "give `subset` too")
})

test_that("update() finds a local list and a helper that are gone", {
  make <- function(setup) {
    halve <- function(x) x / setup$by
    quick_glm(mpg ~ poly(wt, setup$degree) + halve(hp), mtcars)
  }
  fit <- reopened(make(list(degree = 2, by = 2)))
  some <- mtcars[1:25, ]
  expect_same_draws(
    quick_update(fit, . ~ . + qsec, data = some),
    quick_glm(mpg ~ poly(wt, 2) + I(hp / 2) + qsec, some)
  )
  expect_equal(predict(fit, some), fitted(fit)[1:25, ])
})

test_that("nested and qualified terms keep their constants and levels", {
  withr::local_package("Matrix")
  spline <- splines::ns
  logs <- function(...) {
    total <- 0
    for (x in list(...)) total <- total + log(x)
    total
  }
  cars <- transform(mtcars, gear = factor(gear, 1:5))
  for (formula in c(
    mpg ~ I(wt - mean(wt)),
    mpg ~ scale(poly(wt, 2)),
    mpg ~ base::scale(wt, TRUE, FALSE) + stats::poly(hp, 2)[, 2],
    mpg ~ spline(log(hp / median(hp)), 3),
    mpg ~ relevel(factor(cyl), "6") + factor(am, labels = c("no", "yes")),
    mpg ~ as.numeric(factor(cyl)) + as.integer(gear),
    mpg ~ model.matrix(~ wt + log(hp))[, -1, drop = FALSE],
    mpg ~ logs(wt, hp) + sapply(qsec, function(v) max(v, 17))
  )) {
    fit <- reopened(quick_glm(formula, cars))
    peer <- lm(formula, cars)
    for (rows in list(5, 3:1)) {
      expect_as_lm(fit, peer, predict(fit, cars[rows, ]), rows)
    }
  }
  fit <- quick_glm(mpg ~ as.numeric(factor(cyl)), cars)
  expect_input_error(predict(fit, data.frame(cyl = 5)), "has not seen")
  fit <- quick_glm(mpg ~ relevel(factor(cyl), "6"), cars)
  expect_values(
    average_effect(fit, "cyl", values = c(4, 8)),
    as.matrix(fit)[, 3] - as.matrix(fit)[, 2]
  )
})

test_that("a lone row is read as it is among others", {
  # With so few rows, the fit's own check of its terms meets lone ones too.
  d <- transform(expand.grid(a = 1:5, b = 2:6), y = a * b + sin(1:25))
  product <- function(u, v) cbind(u, v, 1)[, 1:2][, 1] * v
  for (formula in c(
    y ~ poly(a, b, degree = 2, raw = TRUE),
    y ~ poly(a, b, degree = 2),
    y ~ product(a, b)
  )) {
    fit <- reopened(quick_glm(formula, d))
    for (row in c(2, 13, 19)) {
      expect_as_lm(fit, lm(formula, d), predict(fit, d[row, ]), row)
    }
  }
})

test_that("a helper that reads other rows is refused, if only one shows it", {
  withr::local_seed(1)
  d <- data.frame(x = runif(3000, 40, 60), y = rnorm(3000), g = gl(30, 100))
  d$x[[1234]] <- 500
  top <- \(v) replace(v, v > 100, 2 * sum(v) / length(v))
  capped <- \(v) pmin(v, mean(v) + 300 * sd(v))
  for (formula in c(y ~ top(x), y ~ capped(x), y ~ ave(x, g), y ~ cumsum(x))) {
    fit <- quick_glm(formula, d)
    expect_as_lm(fit, lm(formula, d))
    expect_input_error(predict(fit, d[1:3, ]), "constants cannot be kept")
  }
  # No fitted row shows it here, and a new one does.
  fit <- quick_glm(y ~ top(x), d[-1234, ])
  expect_identical(nrow(predict(fit, d[1:3, ])), 3L)
  expect_input_error(predict(fit, d[1233:1235, ]), "constants cannot be kept")
})

holds <- function(object, text) {
  length(grepRaw(text, serialize(object, NULL, ascii = TRUE), fixed = TRUE)) > 0
}

people <- withr::with_seed(
  1,
  data.frame(
    id = factor(paste0("P", 101:200)),
    site = factor(rep(c("SiteA", "SiteB", "SiteC", "SiteD"), 25)),
    x = replace(rnorm(100), 4, 123.456789),
    z = rnorm(100),
    y = replace(rnorm(100), 1, 98.7654321),
    row.names = paste0("row", 101:200)
  )
)

test_that("a saved fit holds only the rows and columns that the model used", {
  withdrawn <- c("P108", "P112")
  counted <- rep(c(1, 1, 1, 0), 25)
  fits <- function(keep) {
    list(
      quick_glm(
        y ~ . - id - z,
        people,
        subset = site != site[[4]] & !id %in% withdrawn,
        keep_data = keep
      ),
      quick_glm(
        y ~ log(x + 9) + relevel(factor(site), "SiteB"),
        people,
        weights = counted,
        keep_data = keep
      ),
      quick_groups(
        y ~ x + (1 | site),
        people,
        subset = !grepl("D", site),
        keep_data = keep
      ),
      quick_xy(people["x"], people$y, weights = counted, keep_data = keep)
    )
  }
  for (keep in c(TRUE, FALSE)) {
    for (fit in fits(keep)) {
      for (text in c("P107", "P108", "SiteD", "123.456789", "row104")) {
        expect_false(holds(fit, text), label = text)
      }
      expect_identical(holds(fit, "98.7654321"), keep)
      expect_identical(holds(fit, "row101"), keep)
    }
  }
  expect_true(all(vapply(fits("all"), holds, NA, "123.456789")))
})

test_that("`keep_data = FALSE` holds no vector that the formula reads", {
  x <- people$x
  y <- people$y
  train <- 5:60
  centred <- \(v) v - mean(x)
  for (fit in list(
    quick_glm(y[train] ~ x[train], keep_data = FALSE),
    quick_glm(y ~ people$x, keep_data = FALSE),
    quick_glm(y ~ as.integer(factor(paste(x))), keep_data = FALSE),
    quick_glm(y ~ I(x %in% x[1:60]), keep_data = FALSE),
    quick_glm(y ~ centred(z) + c(0, x[-100]), people, keep_data = FALSE),
    do.call(quick_glm, list(y ~ z, people, offset = x, keep_data = FALSE))
  )) {
    expect_false(holds(fit, "123.456789") || holds(fit, "98.7654321"))
  }
})

test_that("a saved fit does without a variable that was only taken away", {
  fit <- reopened(quick_glm(terms(y ~ . - z, data = people[3:5]), people))
  expect_identical(all.vars(terms(fit)), c("y", "x"))
  expect_same_draws(quick_update(fit), fit)
  skip_if_not_installed("emmeans")
  expect_identical(nrow(summary(emmeans::emmeans(fit, "x"))), 1L)
})

test_that("other columns are at hand until the fit is saved", {
  fit <- local(quick_glm(y ~ x, transform(people, w = z^2), subset = z > -1))
  gc()
  wanted <- quick_glm(y ~ x + z, people, subset = z > -1)
  whole <- reopened(quick_update(fit, keep_data = "all"))
  for (each in list(fit, whole, quick_update(fit, seed = 1))) {
    expect_same_draws(quick_update(each, . ~ . + z), wanted)
    expect_identical(nobs(quick_update(each, subset = NULL)), 100L)
    expect_identical(ncol(average_effect(each, "x", by = "site")), 4L)
  }

  saved <- reopened(fit)
  z <- rev(people$z)
  expect_same_draws(quick_update(saved), fit)
  expect_identical(fitted(quick_update(saved)), fitted(fit))
  expect_input_error(update(saved, . ~ . + z), "the data's `z`")
  expect_input_error(update(saved, weights = w), "Give `data`")
  expect_input_error(update(saved, subset = NULL), "rows that were not fitted")
  expect_input_error(average_effect(saved, "x", by = "site"), "data's `site`")
  expect_same_draws(quick_update(saved, . ~ . + z, data = people), wanted)
})
