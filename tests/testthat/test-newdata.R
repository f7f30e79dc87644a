rows <- mixed_rows()

# What glm() predicts with the fit's posterior means as its coefficients.
expect_as_glm <- function(formula, new, ..., sparse = FALSE) {
  fit <- quick_glm(formula, rows, ..., sparse = sparse)
  reference <- glm(formula, data = rows, ...)
  reference$coefficients[] <- coef(fit)[names(coef(reference))]
  expect_values(predict(fit, new, "link")$mean, predict(reference, new))
  expect_values(predict(fit, type = "link")$mean, predict(reference, rows))
}

test_that("new rows take the fitted centres, knots, levels and contrasts", {
  new <- droplevels(rows[rows$g == "b", ][1:3, ])
  for (sparse in c(FALSE, TRUE)) {
    expect_as_glm(
      y ~ scale(x) + poly(z, 2) + splines::ns(exposure, 3),
      new,
      sparse = sparse
    )
    expect_as_glm(y ~ g * x + text + flag + grade, new[1, ], sparse = sparse)
    expect_as_glm(y ~ 0 + g + factor(w):x, new, sparse = sparse)
    expect_as_glm(
      y ~ g,
      new,
      contrasts = list(g = "contr.sum"),
      sparse = sparse
    )
  }
  expect_as_glm(y ~ g, new, contrasts = list(g = contr.helmert))
  expect_as_glm(count ~ x + offset(log(exposure)), new, family = poisson())
  expect_as_glm(y ~ 1, new)
})

test_that("later options and globals change no prediction", {
  cutoff <- 0.5
  fit <- quick_glm(y ~ g + I(x > cutoff), rows)
  expected <- predict(fit)
  cutoff <- 9
  withr::local_options(contrasts = c("contr.sum", "contr.poly"))
  expect_equal(predict(fit, rows), expected)
})

test_that("summaries inside a term keep their fitted values", {
  fit <- quick_glm(
    y ~ I(x - mean(x)) +
      I(scale(z)^2) +
      cut(exposure, quantile(exposure), include.lowest = TRUE),
    rows
  )
  expect_equal(predict(fit, rows[1:2, ]), predict(fit)[1:2, ])
})

test_that("a term that reads other rows is kept, and refused for new ones", {
  for (formula in c(y ~ rank(x), y ~ cut(x, 3), rows$y ~ rows$x)) {
    fit <- quick_glm(formula, rows)
    expect_values(
      predict(fit)$mean,
      model.matrix(formula, rows) %*% head(coef(fit), -1)
    )
    expect_input_error(predict(fit, rows[1:5, ]), "depends on other rows")
  }
})

test_that("ten times the exposure gives ten times the mean", {
  new <- data.frame(x = 1, exposure = c(1, 10))
  ratio <- \(means) means[, 2] / means[, 1]
  inside <- quick_glm(count ~ x + offset(log(exposure)), rows, "poisson")
  beside <- quick_glm(count ~ x, rows, "poisson", offset = log(exposure))
  expect_equal(ratio(posterior_epred(inside, new)), rep(10, 120))
  expect_equal(ratio(posterior_epred(beside, new)), rep(10, 120))
  expect_input_error(
    predict(inside, new, offset = 1),
    "is evaluated on `newdata`"
  )
  expect_input_error(predict(beside, new["x"]), "or give `offset`")

  given <- quick_xy(rows$x, rows$count, "poisson", offset = log(rows$exposure))
  expect_input_error(predict(given, new$x), "needs `offset`")
  expect_equal(
    ratio(posterior_epred(given, new$x, offset = log(new$exposure))),
    rep(10, 120)
  )
})

test_that("NA in new rows gives NA there, and the rows stay aligned", {
  fit <- quick_glm(count ~ x + g + offset(log(exposure)), rows, "poisson")
  new <- rows[1:6, ]
  clean <- predict(fit, new)
  new$x[2] <- new$g[3] <- new$exposure[5] <- new$z[1] <- new$count[6] <- NA
  clean[c(2, 3, 5), ] <- NA
  expect_equal(predict(fit, new), clean)
  expect_equal(unname(colMeans(posterior_epred(fit, new))), clean$mean)
  expect_identical(
    unname(which(is.na(log_lik(fit, new)[1, ]))),
    c(2L, 3L, 5L, 6L)
  )
  expect_identical(predict(fit, transform(new, x = NA))$mean, rep(NA_real_, 6))

  ordinal <- quick_glm(grade ~ x, rows, "cumulative")
  expect_identical(which(is.na(predict(ordinal, new)$mean)), c(2L, 8L, 14L))
  expect_true(all(is.na(posterior_epred(ordinal, new)[, 2, ])))

  matrix_fit <- quick_fit(cbind(rows$x, rows$z), rows$event)
  x <- cbind(c(0, NA, 0, 0), c(0, 0, 1, 0))
  for (new in list(x, Matrix::Matrix(x, sparse = TRUE), as.data.frame(x))) {
    expect_identical(is.na(predict(matrix_fit, new)$sd), 1:4 == 2)
  }
})

test_that("bad new rows get an error that says which", {
  x <- rows$x
  fit <- quick_glm(y ~ x + g + text, rows)
  with_column <- \(...) predict(fit, transform(rows[1:2, ], ...))
  expect_input_error(predict(fit, rows["g"]), 'has no column "x"')
  expect_input_error(
    with_column(g = c("a", "d")),
    '`g` in `newdata` is "d" in row 2'
  )
  expect_input_error(with_column(text = "u "), '"u " in row 1')
  expect_input_error(with_column(x = c("1,5", "2")), '"1,5"')
  expect_input_error(with_column(x = c(1, Inf)), "Inf in row 2")
  expect_input_error(predict(fit, rows[0, ]), "no rows")
  expect_input_error(predict(fit, 1:3), "a data frame")
  expect_input_error(predict(fit, cbind(rows, x = 1)), "several columns")
  expect_input_error(predict(fit, new_data = rows), "Did you mean `newdata`?")
  expect_input_error(
    posterior_predict(fit, draws = 3),
    "Did you mean `ndraws`?"
  )
  expect_identical(ncol(posterior_linpred(fit, rows[1:2, ])), 2L)
  expect_input_error(log_lik(fit, rows[c("x", "g", "text")]), 'no column "y"')
  beside <- quick_glm(y ~ x, rows["y"])
  expect_input_error(predict(beside, rows["y"]), 'has no column "x"')
})

test_that("new rows as users hold them give the same result", {
  rows$wait <- as.difftime(rows$z, units = "days")
  rows$day <- as.Date("2020-01-01") + rows$trials
  fit <- quick_glm(y ~ g + text + flag + wait + day + log(w), rows)
  expected <- predict(fit)$mean
  changed <- transform(
    rows,
    g = as.character(g),
    text = factor(text, c("v", "u")),
    flag = +flag
  )
  units(changed$wait) <- "hours"
  expect_equal(predict(fit, changed)$mean, expected)
  expect_equal(predict(fit, tibble::as_tibble(rows))$mean, expected)
  expect_input_error(
    predict(fit, transform(rows, day = as.POSIXct(day))),
    "was a Date"
  )
  skip_if_not_installed("bit64")
  expect_equal(
    predict(fit, transform(rows, w = bit64::as.integer64(w)))$mean,
    expected
  )
})

test_that("a matrix's new columns go by name, or else by position", {
  x <- as.matrix(rows[c("x", "z")])
  fit <- quick_fit(x, rows$event)
  expected <- predict(fit)$mean
  for (new in list(x[, 2:1], unname(x), rows)) {
    expect_equal(predict(fit, new)$mean, expected)
  }
  expect_equal(predict(fit, x[3, ])$mean, expected[[3]])
  expect_input_error(predict(fit, rows["x"]), 'no column "z"')
  expect_input_error(predict(fit, unname(cbind(1, x))), "has 3 columns")
  expect_input_error(log_lik(fit, x), "needs `y`")
  reversed <- factor(rows$event, c("yes", "no"))
  expect_values(log_lik(fit, x, y = reversed), log_lik(fit))
})

test_that("results are for the fitted rows, padded under na.exclude", {
  rows$x[2] <- NA
  rows$w[4] <- 0
  rownames(rows) <- paste0("r", 1:120)
  fit <- quick_glm(y ~ x, rows, weights = w, subset = -1)
  expect_identical(rownames(fitted(fit)), rownames(rows)[-c(1, 2, 4)])
  expect_equal(fitted(fit), predict(fit, rows[-c(1, 2, 4), ]))
  padded <- quick_glm(y ~ x, rows, na.action = na.exclude)
  expect_equal(fitted(padded), predict(padded, rows))
  expect_identical(ncol(log_lik(padded)), 119L)
  expect_identical(generics::augment(padded)$.fitted, fitted(padded)$mean[-2])
  both <- quick_glm(y ~ x, rows, weights = w, na.action = na.exclude)
  expect_equal(fitted(both)[-4, ], predict(both, rows)[-4, ])
  expect_identical(which(is.na(fitted(both)$mean)), c(2L, 4L))
  weighted <- quick_xy(rows$z, rows$y, weights = rows$w)
  expect_identical(colnames(log_lik(weighted)), as.character(1:120)[-4])
})

test_that("changing a data.table in place leaves the fit alone", {
  skip_if_not_installed("data.table")
  table <- data.table::as.data.table(rows)
  fit <- quick_glm(y ~ x, table)
  expected <- predict(fit)
  data.table::set(table, 1L, "x", 100)
  expect_identical(predict(fit), expected)
})

test_that("a term that reads other rows is found though most rows hide it", {
  rescale <- function(x) (x - min(x)) / diff(range(x))
  for (formula in c(mpg ~ I(duplicated(cyl)), mpg ~ rescale(gear))) {
    fit <- quick_glm(formula, mtcars)
    expect_input_error(predict(fit, mtcars[5, ]), "depends on other rows")
  }
})

test_that("a matrix fit's times keep their units", {
  days <- data.frame(t = as.difftime(mtcars$wt, units = "days"), hp = mtcars$hp)
  hours <- days
  units(hours$t) <- "hours"
  fit <- quick_xy(days, mtcars$mpg)
  expect_equal(predict(fit, hours), predict(fit, days))
  expect_equal(predict(fit, data.matrix(days)), predict(fit, days))
  expect_input_error(predict(fit, transform(days, t = Sys.Date())), "is a Date")
})

test_that("a term may be an array of one dimension", {
  formula <- mpg ~ tapply(wt, cyl, mean)[as.character(cyl)]
  fit <- quick_glm(formula, mtcars)
  expect_equal(predict(fit, mtcars[3:5, ]), predict(fit)[3:5, ])
})
