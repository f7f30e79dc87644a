survey <- withr::with_seed(
  1,
  data.frame(
    y = rpois(120, 3),
    x = rnorm(120),
    z = runif(120, 1, 3),
    f = factor(sample(c("a", "b", "c"), 120, TRUE)),
    o = ordered(sample(4, 120, TRUE)),
    text = sample(c("north", "south"), 120, TRUE),
    flag = runif(120) < 0.5,
    "odd {name}" = rnorm(120),
    check.names = FALSE
  )
)

counts <- function(formula, data = survey, ...) {
  quick_glm(formula, data, poisson(), ...)
}

formulas <- list(
  y ~ x * f,
  y ~ 0 + f + o,
  y ~ 0 + x + x:f + flag,
  y ~ f:text + log(z) - 1,
  y ~ f / x + text * flag,
  y ~ poly(x, 3) + splines::ns(z, 2) * text,
  y ~ scale(x) + I(x > 0 | z > 2) + C(f, contr.sum),
  y ~ `odd {name}` * o,
  y ~ addNA(replace(f, 1:5, NA)),
  y ~ . - text
)

test_that("a formula gives the columns of glm(), dense or sparse", {
  for (formula in formulas) {
    wanted <- model.matrix(formula, survey)
    wanted <- wanted[, colnames(wanted) != "(Intercept)"]
    for (sparse in c(FALSE, TRUE)) {
      frame <- model_frame(formula, survey, list(), "na.omit")
      got <- frame_predictors(frame, list(sparse = sparse))$predictors
      columns <- sapply(
        seq_len(got$count),
        predictor_value,
        predictors = got,
        rows = 1:120
      )
      expect_identical(got$names, colnames(wanted))
      expect_equal(unname(columns), unname(wanted))
    }
  }
})

test_that("estimates are glm()'s, with an offset, a subset and contrasts", {
  arguments <- alist(
    y ~ x * f + offset(log(z)),
    data = survey[rep(1:120, 40), ],
    family = poisson,
    subset = x > -1,
    offset = x / 2,
    contrasts = list(f = "contr.helmert")
  )
  peer <- do.call(glm, arguments)
  for (sparse in c(FALSE, TRUE)) {
    fit <- do.call(
      quick_glm,
      c(arguments, sparse = sparse, iter_sampling = 500)
    )
    expect_identical(names(coef(fit)), names(coef(peer)))
    expect_lt(max(abs(coef(fit) - coef(peer)) / sqrt(diag(vcov(peer)))), 0.15)
    expect_identical(nobs(fit), nobs(peer))
  }
})

test_that("the three fitting functions give one answer", {
  unit <- prior_normal(0, 1)
  same <- function(fit, ...) {
    fit(..., prior = unit, prior_intercept = unit, center = FALSE)
  }
  logit <- quick_fit(survey[c("x", "z")], survey$flag)
  expect_same_draws(quick_glm(flag ~ x + z, survey, binomial), logit)
  expect_same_draws(quick_xy(survey[c("x", "z")], survey$flag, binomial), logit)
  logit <- same(quick_fit, survey[c("x", "z")], survey$flag)
  expect_same_draws(same(quick_glm, flag ~ x + z, survey, binomial), logit)
  expect_same_draws(
    same(quick_xy, survey[c("x", "z")], survey$flag, "binomial"),
    logit
  )
})

test_that("rows with NA are dropped and reported, or refused, by `na.action`", {
  holed <- survey
  holed$x[c(3, 9)] <- NA
  holed$f[20] <- NA
  expect_message(
    fit <- counts(y ~ x + f, holed, refresh = NULL),
    "Dropped 3 rows with NA in `x`, `f`"
  )
  expect_same_draws(fit, counts(y ~ x + f, survey[-c(3, 9, 20), ]))
  expect_output(print(fit), "117 rows after dropping 3 with NA")
  expect_input_error(
    counts(y ~ x, holed, na.action = na.fail),
    "`x` is NA in row 3"
  )
  expect_input_error(
    counts(y ~ x, holed, na.action = na.pass),
    "is NA in row 3"
  )
  expect_input_error(
    counts(y ~ f, holed, na.action = NULL),
    "`f` is NA in row 20"
  )
  holed$z <- NA
  expect_input_error(counts(y ~ z, holed), "Every row has an NA in `z`")
})

test_that("errors count the user's rows, whatever was left out before them", {
  data <- survey
  data$x[1:3] <- NA
  data$z[50] <- Inf
  expect_input_error(
    counts(y ~ x + z, data, subset = -(4:9)),
    'Column "z" of the model matrix is Inf in row 50'
  )
  data$y[60] <- -1
  expect_input_error(
    counts(y ~ x, data, weights = rep(0:1, c(20, 100))),
    "`y` is -1 in row 60"
  )
  expect_input_error(
    counts(y ~ offset(log(z - z)), subset = 7:9),
    "The offset is -Inf in row 7"
  )
})

test_that("rows of no weight are left out, and so are their levels", {
  kept <- survey$f != "a"
  expect_same_draws(
    counts(y ~ f + x, weights = as.numeric(kept)),
    counts(y ~ f + x, survey[kept, ])
  )
})

test_that("`weights` is in the data, beside the formula, or in the caller", {
  wrapped <- function(formula, weights) {
    fit_glm_gpu(
      formula,
      survey,
      poisson,
      weights,
      iter_sampling = 1000,
      seed = 1,
      device = "cpu",
      refresh = 0
    )
  }
  expect_same_draws(
    wrapped(y ~ x, survey$z),
    counts(y ~ x, weights = z, iter_sampling = 1000)
  )
  expect_same_draws(
    with(survey, counts(y ~ x, NULL, weights = z)),
    counts("y ~ x", weights = z)
  )
  expect_input_error(
    counts(y ~ x, weights = nowhere),
    "`weights` cannot be evaluated"
  )
  expect_input_error(
    counts(y ~ x, weights = 1:3),
    "has 3 values and the data has 120 rows"
  )
})

test_that("dates, integer64, tibbles and data.tables are taken by value", {
  skip_if_not_installed("bit64")
  data <- data.frame(y = survey$y, n = 18000 + seq_len(120))
  clean <- counts(y ~ n, data)
  with_n <- function(n, formula = y ~ n) counts(formula, `$<-`(data, "n", n))
  expect_same_draws(with_n(as.Date(data$n, "1970-01-01")), clean)
  expect_same_draws(with_n(as.difftime(data$n, units = "days")), clean)
  expect_same_draws(with_n(.POSIXct(data$n, "UTC")), clean)
  big <- bit64::as.integer64(data$n)
  expect_same_draws(with_n(big, y ~ .), clean)
  expect_same_draws(with_n(big, y ~ poly(n, 2)), counts(y ~ poly(n, 2), data))
  expect_input_error(with_n(big * 1000000000L * 10000L), "past 2^53")
  expect_same_draws(
    counts(y ~ n, tibble::as_tibble(data), subset = TRUE),
    clean
  )
  expect_same_draws(counts(y ~ n, data.table::as.data.table(data)), clean)
})

test_that("numbers that were read as text are refused, unless made a factor", {
  with_text <- function(text, formula = y ~ t) {
    counts(formula, data.frame(y = survey$y, t = rep_len(text, 120)))
  }
  expect_input_error(
    with_text(c("2", "1,5", "3")),
    '`t` is text that looks like numbers: row 2 holds "1,5"'
  )
  expect_input_error(with_text(c("2", "3.5", "n/a")), 'row 3 holds "n/a"')
  expect_input_error(with_text(c("$1,200", "$900")), '"$1,200"')
  expect_input_error(with_text(c("2", "n/a"), y ~ log(t)), '"n/a"')
  expect_input_error(with_text(c("10,5", "2"), y ~ I(t > 3)), '"10,5"')
  expect_input_error(with_text(c("10,5", "2"), y ~ offset(t)), '"10,5"')
  expect_input_error(
    counts(y ~ x, transform(survey, t = "1,5"), subset = t > 1),
    '"1,5"'
  )
  expect_length(coef(with_text(c("1", "2", "3+"), y ~ factor(t))), 3)
  expect_length(coef(with_text(c("18-24", "25-34", "65+"))), 3)
  expect_warning(
    with_text(c("yes", "Yes ", "no")),
    '"yes", "Yes "|"Yes ", "yes"',
    class = "bayesgpu_levels_warning"
  )
  expect_warning(
    with_text(c("yes", "", "no")),
    class = "bayesgpu_levels_warning"
  )
})

test_that("columns that say nothing are refused or named", {
  data <- transform(survey, one = 1, zero = 0, twice = 2 * x, same = "k")
  expect_input_error(
    counts(y ~ x + one, data),
    "The intercept is added already"
  )
  expect_input_error(
    counts(y ~ x + zero, data),
    "The intercept is added already"
  )
  expect_input_error(counts(y ~ same, data), '`same` is constant: it is "k"')
  expect_length(coef(counts(y ~ 0 + one + x, data)), 2)
  expect_length(coef(counts(y ~ x + same - same, data)), 2)
  expect_warning(
    counts(y ~ x + twice, data),
    '"twice" with "x"',
    class = "bayesgpu_collinear_warning"
  )
  expect_warning(
    counts(y ~ f * flag, subset = f != "c" | !flag),
    '"fc:flagTRUE" of the model matrix is 0'
  )
})

test_that("a predictor with a parameter's name is refused", {
  data <- transform(survey, sigma = x, lp__ = x, threshold = x)
  expect_input_error(quick_glm(y ~ sigma, data), 'Column "sigma"')
  expect_input_error(counts(y ~ lp__, data), "Rename it")
  expect_input_error(quick_glm(o ~ threshold, data, "cumulative"), "Rename it")
  expect_length(coef(counts(y ~ sigma, data)), 2)
})

test_that("formulas that cannot be fitted say why", {
  expect_input_error(counts(~x), "formula with an outcome")
  expect_input_error(counts(y | trials(z) ~ x), "not for the poisson")
  expect_input_error(counts(y ~ nowhere), "nowhere")
  expect_input_error(counts(y ~ 0), "no parameters")
  expect_input_error(counts(y ~ x, survey[0, ]), "no rows")
  expect_input_error(counts(y ~ x, subset = x > 99), "leaves no rows")
  expect_input_error(counts(y ~ x, subset = 500), "`subset` must be")
  expect_input_error(
    counts(y ~ f, contrasts = list(f = "nope")),
    "contrasts for `f` do not work"
  )
  expect_input_error(counts(y ~ x, priors = 1), "Did you mean `prior`")
  many <- data.frame(y = 1, id = sprintf("id%d", 1:20000))
  expect_input_error(counts(y ~ id, many), "`id` makes 19,999 of them")
})

test_that("slips that glm() survives are fitted, with a warning", {
  slip <- function(...) {
    expect_warning(fit <- counts(...), class = "bayesgpu_formula_warning")
    names(coef(fit))[-1]
  }
  expect_identical(slip(y ~ x + y), "x")
  expect_identical(slip(y ~ x + y, sparse = TRUE), "x")
  expect_identical(slip(y ~ x, contrasts = list(f = "contr.sum")), "x")
  expect_identical(
    slip(y ~ f + fb, transform(survey, fb = x)),
    c("fb", "fc", "fb.1")
  )
  expect_identical(nobs(counts(y ~ x, subset = c(1:50, NA))), 50L)
})

test_that("a formula's environment is not saved with the fit", {
  fit <- local({
    ballast <- numeric(1e6)
    counts(y ~ x)
  })
  expect_lt(length(serialize(fit, NULL)), 1e5)
  expect_output(print(fit), "poisson family, log link\nFormula: y ~ x")
})

test_that("a POSIXlt time is a time within a term too", {
  rows <- data.frame(y = sin(1:20), from = ISOdate(2020, 1, 1:20))
  rows$to <- rows$from + 86400 * (1:20)^2
  formula <- y ~ I(to - from) + I(from > "2020-01-08")
  fit <- quick_glm(formula, rows)
  rows$from <- as.POSIXlt(rows$from)
  rows$to <- as.POSIXlt(rows$to)
  expect_identical(quick_glm(formula, rows)$draws, fit$draws)
})
