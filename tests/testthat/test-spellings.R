rows <- withr::with_seed(
  1,
  data.frame(y = rnorm(60), age = runif(60, 20, 70), dose = c(0.5, 1.25, 2))
)

test_that("SPSS's declared missing values are missing", {
  skip_if_not_installed("haven")
  spss <- haven::labelled_spss
  coded <- rows
  coded$age <- spss(replace(rows$age, 1:3, 999), na_values = 999)
  coded$y <- spss(replace(rows$y, 4:5, c(-99, -98)), na_range = c(-99, -90))
  for (formula in c(y ~ age, y ~ log(age), y ~ I(age > 40))) {
    fit <- quick_glm(formula, coded)
    expect_same_draws(fit, quick_glm(formula, rows[-(1:5), ]))
    expect_identical(which(is.na(predict(fit, coded)$mean)), 1:3)
  }
  expect_identical(nobs(quick_glm(coded$y ~ coded$age)), 55L)
  expect_input_error(quick_xy(coded["age"], rows$y), "is NA in row 1")
  expect_input_error(quick_xy(rows$age, coded$y), "is NA in row 4")
})

test_that("accents are the same in either Unicode form", {
  composed <- "Orl\u00e9ans"
  apart <- "Orle\u0301ans"
  clean <- cbind(rows, city = c("Lyon", composed, composed, "Nice"))
  mixed <- cbind(rows, city = c("Lyon", composed, apart, "Nice"))
  for (formula in c(
    y ~ city,
    y ~ (1 | city),
    eval(bquote(y ~ I(city == .(composed)))),
    eval(bquote(y ~ I(city == .(apart))))
  )) {
    fit <- quick_groups(formula, clean)
    expect_same_draws(quick_groups(formula, mixed), fit)
    as_factor <- transform(mixed, city = factor(city))
    expect_same_draws(quick_groups(formula, as_factor), fit)
    expect_identical(predict(fit, mixed), predict(fit, clean))
  }
  expect_identical(nobs(quick_glm(y ~ 1, mixed, subset = city == apart)), 30L)
  expect_same_draws(
    quick_xy(rows$age, mixed$city, "categorical"),
    quick_xy(rows$age, clean$city, "categorical")
  )
})

test_that("a decimal comma changes no name, level, table or trace", {
  trace <- withr::local_tempfile()
  results <- function() {
    fit <- quick_groups(
      y ~ cut(age, c(19.5, 40.5, 70.5)) + factor(dose) + (1 | I(dose / 2)),
      rows,
      subset = dose > 0.5,
      trace = trace
    )
    fit$info$seconds[["total"]] <- 1.5
    list(
      printed = capture.output(print(fit)),
      names = c(names(summary(fit)), colnames(confint(fit))),
      interval = posterior_interval(fit, 0.95),
      predicted = predict(fit, rows[2:3, ], allow_new_levels = TRUE),
      ends = colnames(predictive_interval(fit, 0.95)),
      effects = colnames(average_effect(fit, "dose", by = "dose")),
      trace = names(jsonlite::read_json(trace))
    )
  }
  wanted <- results()
  withr::local_options(OutDec = ",")
  expect_identical(results(), wanted)

  # This factor's levels have commas.
  fit <- quick_groups(y ~ (1 | dose), transform(rows, dose = factor(dose)))
  expect_equal(predict(fit, rows, allow_new_levels = TRUE), fitted(fit))
  commas <- transform(rows, k = factor(dose))
  fit <- quick_glm(y ~ I(k == 1.25), commas, subset = k != 0.5)
  expect_identical(nobs(fit), 40L)
  withr::local_options(OutDec = ".")
  expect_equal(predict(fit, commas[2:3, ]), fitted(fit)[1:2, ])
})

test_that("`diag()` gives uncorrelated effects, and other structures fail", {
  fit <- \(formula) quick_groups(formula, ChickWeight)
  diagonal <- fit(weight ~ Time + diag(Time | Chick))
  expect_same_draws(diagonal, fit(weight ~ Time + (Time || Chick)))
  expect_identical(
    deparse1(formula(diagonal)),
    "weight ~ Time + diag(Time | Chick)"
  )
  expect_same_draws(suppressWarnings(update(diagonal, . ~ .)), diagonal)
  expect_same_draws(
    fit(weight ~ us(Time | Chick)),
    fit(weight ~ (Time | Chick))
  )
  # Unlike `||`, it also parts the columns of a factor.
  by_age <- fit(weight ~ diag(0 + cut(Time, c(-1, 5, 12, 30)) | Chick))
  expect_identical(sum(startsWith(names(coef(by_age)), "sd_")), 3L)
  expect_false(any(startsWith(names(coef(by_age)), "cor_")))
  expect_identical(nrow(as.data.frame(VarCorr(by_age))), 4L)
  new <- data.frame(Time = 3, Chick = "new")
  expect_false(anyNA(predict(by_age, new, allow_new_levels = TRUE)))

  expect_input_error(fit(weight ~ ar1(0 + Diet | Chick)), "structure `ar1`")
  expect_input_error(fit(weight ~ cs(Time | Chick)), "structure `cs`")
  expect_input_error(
    fit(weight ~ diag(Time | Chick, hom = TRUE)),
    "`diag` with options"
  )
})
