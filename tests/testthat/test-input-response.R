x <- simulate_logit(60)$x
y <- simulate_logit(60)$y
clean <- quick_fit(x, y)
answer <- c("no", "yes")[y + 1]

test_that("a binary y gives the same draws in every form", {
  labelled <- structure(
    as.double(y),
    labels = c(dead = 0, alive = 1),
    class = c("haven_labelled", "double")
  )
  forms <- list(
    y == 1,
    as.double(y),
    matrix(y),
    array(y),
    data.frame(y),
    labelled,
    factor(answer),
    ordered(answer),
    factor(answer, c("no", "maybe", "yes")),
    addNA(factor(answer)),
    cbind(y, 1 - y),
    data.frame(y, 1 - y)
  )
  for (form in forms) {
    expect_same_draws(quick_fit(x, form), clean)
  }
  expect_message(quick_fit(x, labelled, refresh = 1), 'event is "alive"')
})

test_that("the event is printed", {
  expect_message(
    fit <- quick_fit(x, factor(answer, c("yes", "no")), refresh = NULL),
    'The event is "no".'
  )
  expect_output(print(fit), 'the event is "no"')
  expect_silent(quick_fit(x, factor(answer), refresh = 0))
})

test_that("a factor keeps two declared levels when only one occurs", {
  only <- function(level) factor(rep(level, 60), c("no", "yes"))
  expect_same_draws(quick_fit(x, only("yes")), quick_fit(x, rep(1, 60)))
  expect_same_draws(quick_fit(x, only("no")), quick_fit(x, rep(0, 60)))
  expect_input_error(quick_fit(x, droplevels(only("no"))), 'has 1: "no"')
})

test_that("counts and proportions with trials give the same draws", {
  trials <- rep(1:4, 15)
  successes <- pmin(trials, y + (x[, 1] > 0))
  prior <- prior_normal(0, 2.5, autoscale = TRUE)
  expect_same_draws(
    quick_fit(x, successes / trials, weights = trials, prior = prior),
    quick_fit(x, cbind(successes, trials - successes), prior = prior)
  )
})

test_that("weights are frequencies, in the likelihood and in the scales", {
  weights <- rep(1:3, 20)
  rows <- rep(1:60, weights)
  fit <- function(...) {
    prior <- prior_normal(0, 0.3, autoscale = TRUE)
    quick_fit(..., prior = prior, center = TRUE, iter_warmup = 0)$draws
  }
  expect_equal(fit(x, y, weights = weights), fit(x[rows, ], y[rows]))
  expect_same_draws(quick_fit(x, y, weights = rep(1, 60)), clean)
})

test_that("zero weights are the same as leaving the rows out", {
  withr::local_seed(1)
  for (i in 1:10) {
    weights <- sample(c(0, 1, if (i > 5) 2.5), 60, replace = TRUE)
    kept <- weights > 0
    spoilt <- x
    spoilt[!kept, ] <- NA
    fit <- quick_fit(spoilt, replace(y, !kept, 9), weights = weights)
    expect_same_draws(
      fit,
      quick_fit(x[kept, ], y[kept], weights = weights[kept])
    )
    expect_identical(nobs(fit), sum(kept))
  }
  no_trials <- rbind(cbind(y, 1 - y), 0)
  expect_same_draws(quick_fit(rbind(x, 1), no_trials), clean)
})

test_that("a y that is not binary shows its values", {
  typed <- c("Yes", "yes", "yes ")[rep(1:3, 20)]
  expect_input_error(quick_fit(x, typed), '"Yes", "yes", "yes "')
  expect_input_error(
    quick_fit(x, factor(typed, unique(typed))),
    'has 3: "Yes", "yes", "yes "'
  )
  expect_input_error(quick_fit(x, answer), "`y` is text")
  expect_input_error(
    quick_fit(x, y + 1),
    "coded 1/2. If 2 is the event, use `y == 2`"
  )
  expect_input_error(
    quick_fit(x, 2 * y - 1),
    "coded -1/1. If 1 is the event, use `y == 1`"
  )
  expect_input_error(quick_fit(x, cbind(y, y, y)), "not 3 columns")
  expect_input_error(quick_fit(x, NULL), "not NULL")
})

test_that("a bad y is reported with its first row, as the user counts rows", {
  at_12 <- function(value) replace(y, c(12, 40), value)
  first_out <- c(0, rep(1, 59))
  expect_input_error(quick_fit(x, at_12(NA)), "`y` is NA in row 12.")
  expect_input_error(
    quick_fit(x, at_12(99), weights = first_out),
    "is 99 in row 12."
  )
  expect_input_error(quick_fit(x, at_12(Inf)), "is Inf in row 12.")
  expect_input_error(quick_fit(x, addNA(factor(at_12(NA)))), "is NA in row 12.")
  expect_input_error(
    quick_fit(x, at_12(0.5)),
    "is 0.5 in row 12.\n  Proportions need"
  )
  expect_input_error(
    quick_fit(x, at_12(0.5), weights = rep(3, 60)),
    "is 1.5 in row 12."
  )
  expect_input_error(
    quick_fit(x, cbind(y, at_12(-1))),
    "(failures) is -1 in row 12."
  )
  expect_input_error(
    quick_fit(x, cbind(at_12(0.5), y)),
    "(successes) is 0.5 in row 12."
  )
  expect_input_error(quick_fit(x, cbind(0 * y, 0)), "no trials")
})

test_that("bad weights are named", {
  bad <- function(weights, text) {
    expect_input_error(quick_fit(x, y, weights = weights), text)
  }
  bad(c(1, -2, rep(1, 58)), "`weights` is -2 in row 2.")
  bad(c(1, 1, NA, rep(1, 57)), "is NA in row 3.")
  bad(rep(0, 60), "all zero")
  bad(1:3, "`weights` has 3 values")
  bad(rep("1,5", 60), '"1,5"')
})

test_that("counts may be a table, and their reading is shown", {
  group <- rep(1:6, 10)
  counts <- table(group, answer)[, 2:1]
  expect_message(
    fit <- quick_fit(1:6, counts, refresh = 1),
    'as successes ("yes") and failures ("no")',
    fixed = TRUE
  )
  expect_same_draws(quick_fit(1:6, I(matrix(counts, 6))), fit)
  expect_output(print(fit), "6 rows (60 with weights and trials)", fixed = TRUE)
  expect_message(quick_fit(NULL, y, refresh = 1), "only an intercept")
})

test_that("weights that add up to 1 warn, and rounding does not move the fit", {
  local_shared_key()
  fit <- function(total) {
    prior <- prior_normal(0, 2.5, autoscale = TRUE)
    weights <- rep(total / 60, 60)
    quick_fit(x, y, weights = weights, prior = prior, iter_warmup = 0)
  }
  expect_warning(below <- fit(1 - 1e-15), class = "bayesgpu_weights_warning")
  expect_warning(above <- fit(1 + 1e-15), "add up to 1")
  expect_equal(above$draws, below$draws)
  expect_input_error(
    quick_fit(x, y, weights = rep(1e308, 60)),
    "add up to more"
  )
})
