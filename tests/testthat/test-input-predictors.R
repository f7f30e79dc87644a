y <- simulate_logit(60)$y
x <- round(3 * simulate_logit(60)$x)
clean <- quick_fit(x, y)
frame <- data.frame(a = x[, 1], b = as.integer(x[, 2]))

test_that("X gives the same draws in every container", {
  expect_same_draws(quick_fit(`storage.mode<-`(x, "integer"), y), clean)
  expect_same_draws(quick_fit(frame, y), clean)
  expect_same_draws(quick_fit(data.frame(m = I(x)), y), clean)
  expect_same_draws(quick_fit(ts(x), y), clean)
  expect_same_draws(quick_fit(x > 0, y), quick_fit((x > 0) + 0, y))
  expect_same_draws(quick_fit(x[, 1], y), quick_fit(x[, 1, drop = FALSE], y))
  expect_same_draws(quick_fit(frame[0], y), quick_fit(NULL, y))
  expect_same_draws(quick_fit(x[, 0], y), quick_fit(NULL, y))
  for (package in c("tibble", "data.table", "Matrix")) {
    skip_if_not_installed(package)
  }
  expect_same_draws(quick_fit(tibble::as_tibble(frame), y), clean)
  expect_same_draws(quick_fit(data.table::as.data.table(frame), y), clean)
  expect_same_draws(quick_fit(Matrix::Matrix(x, sparse = TRUE), y), clean)
})

test_that("dates, times and integer64 are taken by value", {
  with_first <- function(column) {
    frame$a <- column
    quick_fit(frame, y)
  }
  expect_same_draws(with_first(.Date(x[, 1])), clean)
  expect_same_draws(with_first(.POSIXct(x[, 1], "UTC")), clean)
  expect_same_draws(with_first(as.difftime(x[, 1], units = "days")), clean)
  expect_same_draws(
    quick_fit(as.POSIXlt(.POSIXct(x[, 1], "UTC")), y),
    quick_fit(x[, 1], y)
  )
  skip_if_not_installed("bit64")
  long <- bit64::as.integer64(x[, 1])
  expect_same_draws(with_first(long), clean)
  expect_same_draws(quick_fit(x, bit64::as.integer64(y)), clean)
  long[7] <- bit64::as.integer64("9007199254740993")
  expect_input_error(
    with_first(long),
    'Column "a" of `X` holds 9007199254740993 in row 7'
  )
  long[7] <- NA
  expect_input_error(with_first(long), "is NA in row 7")
})

test_that("variables take the columns' names only if they are distinct", {
  variables <- function(names) {
    fit <- quick_fit(`colnames<-`(x, names), y)
    expect_same_draws(fit, clean)
    names(coef(fit))[-1]
  }
  by_position <- c("beta[1]", "beta[2]")
  expect_identical(variables(NULL), by_position)
  expect_identical(variables(c("a", "a")), by_position)
  expect_identical(variables(c("a", "")), by_position)
  expect_identical(variables(c(NA, "b")), by_position)
  expect_identical(
    variables(c("gr\u00f6\u00dfe (cm)", "{a}, b")),
    c("beta[gr\u00f6\u00dfe (cm)]", "beta[{a}, b]")
  )
  expect_identical(
    variables(c("alpha", "lp__")),
    c("beta[alpha]", "beta[lp__]")
  )
})

test_that("names stay text in messages", {
  name <- "{stop('run')} %s {?a/b}"
  colnames(x) <- c(name, "b")
  expect_output(print(quick_fit(x, y)), name, fixed = TRUE)
  expect_warning(
    fit_logit_gpu(x, y, device = "cpu", iter_sampling = 2),
    name,
    fixed = TRUE
  )
  expect_warning(
    quick_fit(x * 1e-9, y, prior = prior_normal()),
    name,
    fixed = TRUE
  )
  x[3, 1] <- NA
  expect_input_error(quick_fit(x, y), name)
})

test_that("collinear columns are fitted, and named", {
  frame$copy <- frame$a
  frame$mix <- 1 + frame$a - 2 * frame$b
  expect_warning(
    fit <- quick_fit(frame, y),
    '("copy" with "a"), ("mix" with "a", "b")',
    fixed = TRUE,
    class = "bayesgpu_collinear_warning"
  )
  expect_length(coef(fit), 5)
})

test_that("a column too small to speak is fitted, named, and keeps its prior", {
  for (scale in c(1e-6, 1e-200)) {
    frame$a <- x[, 1] * scale
    expect_warning(
      fit <- long_fit(frame, y, back_ends$native),
      'Column "a" of `X` varies so little',
      class = "bayesgpu_scale_warning"
    )
    expect_lt(max(abs(z_scores(fit$draws[, , 2, drop = FALSE], 0, 1))), 4)
  }
})

test_that("a bad value is reported with its column and first row", {
  x[c(9, 30), 2] <- c(NA, Inf)
  x[20, 1] <- -Inf
  expect_input_error(quick_fit(x, y), "Column 2 of `X` is NA in row 9.")
  expect_input_error(quick_fit(x[, 1], y), "is -Inf in row 20.")
  expect_input_error(quick_fit(cbind(frame, c = NA), y), "drop this column")
  frame$b[4] <- NA
  expect_input_error(quick_fit(frame, y), 'Column "b" of `X` is NA in row 4.')
})

test_that("numbers read as text are reported with the text", {
  frame$b <- replace(as.character(frame$b), c(2, 5, 8), c("", "1,5", "n/a"))
  text <- 'Column "b" of `X` is text, not numbers: row 5 holds "1,5".'
  expect_input_error(quick_fit(frame, y), text)
  expect_input_error(quick_fit(as.matrix(frame), y), text)
  frame$b <- factor(frame$b)
  expect_input_error(quick_fit(frame, y), text)
  frame$b <- factor(y)
  expect_input_error(quick_fit(frame, y), 'Column "b" of `X` is a factor')
  expect_input_error(quick_fit(as.character(x[, 1]), y), "`as.numeric()`")
})

test_that("other faults of X are named", {
  expect_input_error(
    quick_fit(model.matrix(~a, frame), y),
    'Column "(Intercept)" of `X` is constant: it is 1 in every row.'
  )
  expect_input_error(quick_fit(cbind(x, 0), y), "intercept is added already")
  expect_input_error(quick_fit(x[0, ], y[0]), "`X` has no rows")
  expect_input_error(
    quick_fit(x, y[-1]),
    "`y` has 59 values and `X` has 60 rows"
  )
  expect_input_error(quick_fit(y ~ a, frame), "not a formula")
  expect_input_error(quick_fit(x + 0i, y), "of type complex")
  expect_input_error(quick_fit(array(0, c(60, 2, 2)), y), "3 dimensions")
})

test_that("rescaling columns and their priors rescales the draws", {
  withr::local_seed(1)
  local_shared_key()
  clean <- quick_fit(x, y, prior = prior_normal())
  for (i in 1:10) {
    # Powers of two change no rounding, so the draws must agree exactly.
    scale <- 2^sample(-300:300, 2)
    fit <- quick_fit(t(t(x) * scale), y, prior = prior_normal(0, 1 / scale))
    expect_identical(t(t(as.matrix(fit)) * c(1, scale)), as.matrix(clean))
  }
})

test_that("a class's own value and missingness count, not its storage", {
  minutes <- methods::setClass(
    "minutes",
    contains = "numeric",
    where = environment()
  )
  .S3method("as.double", "minutes", function(x, ...) 60 * x@.Data)
  expect_same_draws(quick_fit(minutes(x[, 1]), y), quick_fit(60 * x[, 1], y))

  .S3method("is.na", "coded", function(x) unclass(x) == -99)
  frame$a <- structure(replace(x[, 1], 6, -99), class = "coded")
  expect_input_error(quick_fit(frame, y), "is NA in row 6")
  frame$a <- array(1:240, c(60, 2, 2))
  expect_input_error(quick_fit(frame, y), "3 dimensions")
})

test_that("a wild value that agrees with the other rows changes nothing", {
  data <- simulate_logit(500)
  plain <- summary(long_fit(data$x, data$y, back_ends$native))
  for (value in c(1e5, 999999999, 1e12, 1e20)) {
    wild <- long_fit(rbind(data$x, c(value, 0)), c(data$y, 1), back_ends$native)
    expect_posterior(wild, plain$mean, plain$sd, 5000)
    expect_lt(fit_info(wild)$passes, 30000)
  }
})

test_that("a wild value that makes the sampler struggle is named", {
  data <- simulate_logit(500)
  expect_warning(
    suppressWarnings(
      quick_fit(rbind(data$x, c(99999, 0)), c(data$y, 0)),
      classes = c("bayesgpu_divergence_warning", "bayesgpu_ebfmi_warning")
    ),
    "Column 1 of `X` is 99999 in row 501",
    class = "bayesgpu_outlier_warning"
  )
})

test_that("single precision calls columns collinear only if they are", {
  skip_without_opencl()
  year <- rep(2015:2020, 10)
  single <- function(x) quick_fit(x, y, device = "opencl", precision = "single")
  expect_silent(single(cbind(year, year^2)))
  expect_warning(single(cbind(year, 2 * year)), "collinear")
})
