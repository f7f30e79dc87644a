# sharded_data() with no cluster.

logit <- simulate_logit(300, 3)
colnames(logit$x) <- c("age", "dose", "bmi")
parts <- list(X = logit$x, y = logit$y)
thirds <- rep(1:3, c(40, 160, 100))

test_that("the posterior and the default priors are those of the whole data", {
  withr::local_seed(1)
  local_without_medians()
  for (case in family_cases) {
    data <- simulate_case(case, 1500)
    own <- list(
      X = data$x,
      y = case_outcome(case, data$y),
      weights = if (runif(1) < 0.5) rpois(1500, 2),
      offset = if (case$family != "categorical") runif(1500, -0.01, 0.01)
    )
    fit <- function(...) {
      without_prior_warnings(quick_shards(
        ...,
        family = case$family,
        link = case$link
      ))
    }
    expect_same_posterior(
      fit(random_shards(own)),
      do.call(fit, c(list(own$X), own[-1]))
    )
  }
})

test_that("that comparison notices one row that is missing", {
  whole <- quick_shards(logit$x, logit$y, "binomial")
  short <- as_shards(parts, replace(thirds, 1, 0))
  fit <- quick_shards(short, family = "binomial")
  expect_gt(distance_between(fit, whole), 0.01)
})

test_that("an exact posterior is found from shards of one row", {
  rows <- list(X = NULL, y = 1:0, weights = c(280, 720))
  fit <- fit_logit_gpu(
    as_shards(rows, 1:2),
    prior_intercept = prior_normal(0, 2.5),
    seed = 1,
    refresh = 0
  )
  expect_posterior(fit, -0.9448, 0.0704)
  expect_output(print(fit), "Shards: +2, visited \\d+ times")
})

test_that("summaries join as those of all the rows, whatever their scale", {
  withr::local_seed(2)
  for (trial in 1:20) {
    x <- cbind(rnorm(60), 3e9 + runif(60), 1e200 * rnorm(60), 0.1, 0)
    x[1:30, 5] <- 7
    weights <- rexp(60) / sample(c(1, 100), 1)
    summary_of <- function(rows) {
      data <- plain_data(as_predictors(x[rows, , drop = FALSE]))
      summarise_predictors(data, weights[rows], 1)
    }
    shards <- split(1:60, sort(sample(8, 60, TRUE)))
    joined <- join_summaries(
      lapply(shards, summary_of),
      vapply(shards, \(rows) sum(weights[rows]), 0)
    )
    whole <- summary_of(1:60)
    expect_equal(joined$mean / whole$mean, rep(1, 5), tolerance = 1e-12)
    expect_equal(joined$sd[-4] / whole$sd[-4], rep(1, 4), tolerance = 1e-6)
    expect_identical(joined$constant, whole$constant)
  }
})

test_that("the middle of all shards is their weighted median", {
  middles <- cbind(c(5, 1, 9), c(2, 3, 1), 7)
  expect_identical(weighted_medians(middles, c(0.3, 0.3, 0.4)), c(5, 2, 7))
  expect_identical(weighted_medians(middles, c(0.1, 0.1, 0.8)), c(9, 1, 7))
})

test_that("a shard may be sparse, constant, fitted exactly or without weight", {
  withr::local_seed(3)
  x <- cbind(a = rnorm(400) * rbinom(400, 1, 0.3), b = rep(0:3, each = 100))
  y <- c(numeric(100), rnorm(300) + x[-(1:100), 1])
  weights <- rep(c(1, 0, 1, 2), each = 100)
  shards <- shard_rows(list(X = x, y = y, weights = weights), x[, "b"] + 1)
  shards[[1]]$X <- Matrix::Matrix(shards[[1]]$X, sparse = TRUE)
  shards[[3]] <- unname(replace(
    shards[[3]],
    1,
    list(data.frame(shards[[3]]$X))
  ))
  loads <- 0
  fit <- quick_shards(sharded_data(shards, function(shard) {
    loads <<- loads + 1
    shard
  }))
  expect_same_posterior(fit, quick_shards(x, y, weights = weights))
  expect_identical(fit_info(fit)$rows, 300L)
  expect_identical(loads, 10)
})

test_that("with no cluster, a shard is let go before the next is loaded", {
  local_replacement("bytes_between_collections", 0)
  alive <- most <- 0
  load <- function(shard) {
    most <<- max(most, alive <<- alive + 1)
    attr(shard$X, "watch") <- watch <- new.env(parent = emptyenv())
    reg.finalizer(watch, let_go)
    shard
  }
  let_go <- \(watch) alive <<- alive - 1
  quick_xy(sharded_data(shard_rows(parts, thirds), load))
  expect_identical(most, 1)
})

test_that("a linear model needs three passes, whatever the sampler", {
  y <- c(logit$x %*% 1:3)
  by_row <- function(y) {
    sharded_data(1:30, \(i) list(logit$x[i, ], y[[i]]))
  }
  fit <- \(...) {
    quick_xy(..., algorithm = "nuts", iter_warmup = 5, iter_sampling = 5)
  }
  sharded <- fit(by_row(y + logit$y))
  expect_identical(fit_info(sharded)$round_trips, 3L)
  expect_lt(
    distance_between(sharded, fit(logit$x[1:30, ], (y + logit$y)[1:30])),
    1e-4
  )
  expect_error(fit(by_row(y)), "fits every row exactly")
})

test_that("levels are those of all shards, though each lacks some", {
  withr::local_seed(4)
  local_without_medians()
  x <- rnorm(900)
  steps <- findInterval(x + rlogis(900), c(-1, 1))
  same <- function(y, family, each = identity) {
    shards <- shard_rows(list(X = x, y = y), 3 - steps)
    shards <- lapply(shards, \(shard) list(shard$X, each(shard$y)))
    fit <- quick_shards(sharded_data(shards, identity), family = family)
    whole <- quick_shards(x, each(y), family)
    expect_same_posterior(fit, whole)
    expect_equal(
      posterior_epred(fit, 1:2),
      posterior_epred(whole, 1:2),
      tolerance = 1e-5
    )
    expect_identical(fit$model$event, whole$model$event)
  }
  words <- c("low", "mid", "high")[steps + 1]
  same(c(2, 9, 10)[steps + 1], "cumulative")
  same(factor(words, c("low", "mid", "high"), ordered = TRUE), "cumulative")
  same(words, "categorical")
  guessed <- \(code, order) expect_warning(code, order, fixed = TRUE)
  guessed(same(words, "categorical", factor), '"high", "low", "mid"')
  guessed(same(c(2, 9, 10)[steps + 1], "cumulative", ordered), '"2", "9", "10"')
  expect_input_error(same(words, "cumulative", ordered), "declare them all")
  same(factor(words, c("mid", "unused", "low", "high")), "categorical")
  guessed(same(ifelse(steps > 0, "yes", "no"), "binomial", factor), "No shard")
})

test_that("weights are trials in every shard if one has proportions", {
  withr::local_seed(5)
  trials <- rep(c(2, 9), each = 150)
  y <- rbinom(300, trials, plogis(logit$x[, 1])) / trials
  own <- list(X = logit$x, y = y, weights = trials)
  expect_same_posterior(
    quick_shards(as_shards(own, 1 + (y %% 1 > 0)), family = "binomial"),
    quick_shards(logit$x, y, "binomial", trials)
  )
  own <- list(X = logit$x, y = cbind(y, 1 - y) * trials * (thirds > 1))
  expect_same_posterior(
    quick_shards(as_shards(own, thirds), family = "binomial"),
    quick_shards(logit$x, own$y, "binomial")
  )
})

test_back_ends(
  "shards go to the device in turn",
  \(where) {
    fit <- quick_shards(
      as_shards(parts, thirds),
      family = "binomial",
      device = where$device,
      precision = where$precision
    )
    split <- fit_info(fit)$split
    expect_identical(split$precision, where$precision)
    expect_identical(split$rows, 300)
    expect_same_posterior(fit, quick_shards(logit$x, logit$y, "binomial"), 1e-3)
  },
  which = c("OpenCL, double", "OpenCL, single")
)

test_that("NUTS is refused with the way round, at once where that is known", {
  unread <- sharded_data(1:2, \(shard) stop("loaded"))
  counts <- \(...) quick_xy(..., family = "poisson")
  expect_input_error(counts(unread, algorithm = "nuts"), "a `cluster`")
  expect_input_error(counts(unread, prior = prior_horseshoe()), "horseshoe")
  wide <- as_shards(list(X = logit$x[1:3, ], y = 1:3), 1:3)
  expect_input_error(quick_xy(wide, algorithm = "nuts"), 'is "nuts"')
  few <- as_shards(list(X = 1:4, y = c(0, 0, 1, 5)), 1:4)
  expect_input_error(counts(few, link = "identity"), "too far from Gaussian")
  fit <- quick_xy(
    as_shards(parts, thirds),
    family = "binomial",
    prior = prior_cauchy(0, 2.5)
  )
  expect_identical(fit_info(fit)$algorithm, "independence")
})

test_that("shards that differ are refused, by name", {
  refused <- function(change, text, family = "binomial", first = parts) {
    shards <- list(`{a}` = first, b = utils::modifyList(parts, change))
    expect_input_error(
      quick_xy(sharded_data(shards, identity), family = family),
      text
    )
  }
  renamed <- `colnames<-`(logit$x, c("age", "{dose}", "bmi"))
  refused(
    list(X = renamed),
    'only shard 1 ("{a}") has "dose"; only shard 2 ("b") has "{dose}"'
  )
  refused(list(X = logit$x[, 3:1]), 'column 1 is "age" in one and "bmi"')
  refused(list(X = cbind(logit$x, 1)), "they have 3 and 4")
  dated <- transform(as.data.frame(logit$x), age = as.Date("2020-01-01") + age)
  refused(
    list(X = dated),
    '"age" of `X` holds numbers in shard 1 ("{a}"), and D'
  )
  refused(list(offset = logit$y), '`offset` for shard 2 ("b"), and none for')
  refused(
    list(X = replace(logit$x, 1:300, NA)),
    "every other row of this shard"
  )
  refused(list(y = factor(logit$y)), "`y` is numbers in shard 1")
  refused(
    list(y = factor(logit$y, 1:0)),
    '"0", "1" in shard 1 ("{a}"), and "1", "0" in shard 2',
    first = list(logit$x, factor(logit$y))
  )
  refused(
    list(X = replace(logit$x, 307, NA)),
    'In shard 2 ("b"): Column "dose" of `X` is NA in row 7'
  )
  refused(list(weight = 1), 'not a list of "X", "y", "weight"')
  refused(list(y = NULL), "must return `list(X, y)`")
  refused(list(X = logit$x[0, ]), "In shard 2")
})

test_that("mistakes in the arguments and in load() are named", {
  shards <- as_shards(parts, thirds)
  expect_output(print(shards), "3 shards of data, read one at a time")
  expect_input_error(sharded_data(character(), identity), "`shards` is empty")
  expect_input_error(sharded_data(mtcars, identity), "is a table")
  expect_input_error(sharded_data(1:2, "readRDS"), "`load`")
  expect_input_error(sharded_data(1:2, identity, 4), "`cluster`")
  expect_warning(sharded_data(c("a", "a"), identity), 'repeats "a"')
  expect_input_error(quick_xy(shards, binomial()), "`y` comes from `load`")
  expect_input_error(quick_xy(shards, se = 1), "`se` needs a formula")
  fit_to <- \(load) {
    quick_xy(sharded_data(c("p", "q"), load), family = "binomial")
  }
  expect_input_error(fit_to(\(x) stop("{no}")), '1 ("p"): `load` failed: {no}')
  expect_identical(shard_labels(list("p")), 'shard 1 ("p")')
  expect_input_error(fit_to(\(x) NULL), "not NULL")
  expect_input_error(fit_to(\(x) list(numeric(), numeric())), "No shard has")
  expect_input_error(fit_to(\(x) list(c(1, 1), 0:1)), "is constant")
  expect_input_error(fit_glm_gpu(y ~ age, shards), "must return a data frame")
  own_scale <- function(x) {
    rows <- if (x == "p") 1:100 else 101:300
    list(
      cbind(
        scale(logit$x[rows, 1]),
        poly(logit$x[rows, 2], 1),
        logit$x[rows, 3]
      ) |>
        unname(),
      logit$y[rows]
    )
  }
  expect_input_error(fit_to(own_scale), "scales of columns 1, 2 of `X`")
  withr::local_seed(6)
  expect_input_error(fit_to(\(x) list(rnorm(300), logit$y)), "gave other rows")
  said <- capture_warnings(fit_to(function(x) {
    warning("odd")
    parts
  }))
  expect_identical(said, sprintf('In shard %d ("%s"): odd', 1:2, c("p", "q")))
})

test_that("the fit is plain data that predicts, and says what it cannot do", {
  own <- c(parts, list(offset = logit$x[, 1] / 10))
  shards <- as_shards(own, thirds)
  fit <- quick_shards(shards, family = "binomial")
  whole <- quick_shards(logit$x, logit$y, "binomial", offset = own$offset)
  expect_lt(
    length(serialize(fit, NULL)),
    4 * length(serialize(fit$draws, NULL))
  )
  new_rows <- function(fit) {
    log_lik(fit, logit$x[1:5, 3:1], y = logit$y[1:5], offset = rep(1, 5))
  }
  expect_equal(new_rows(fit), new_rows(whole), tolerance = 1e-6)
  expect_input_error(predict(fit), "holds none")
  expect_input_error(predict(fit, shards), "Only `average_prediction()`")
  expect_input_error(extend_fit(fit), "holds no rows")
  again <- \(...) suppressWarnings(update(...))
  expect_same_draws(again(fit, X = shards), fit)
  expect_same_draws(again(whole, X = shards), fit)
  expect_identical(
    again(fit, X = own$X, y = own$y, offset = own$offset)$data,
    whole$data
  )
  expect_input_error(update(fit, X = own$X, y = own$y), "`y`, `offset`")
  expect_same_posterior(
    quick_shards(shards, family = "binomial", prior_only = TRUE),
    quick_shards(
      logit$x,
      logit$y,
      "binomial",
      prior_only = TRUE,
      offset = own$offset
    )
  )
  twins <- list(X = cbind(logit$x, twin = logit$x[, 1]), y = logit$y)
  expect_warning(
    quick_shards(as_shards(twins, thirds), family = "binomial"),
    '"twin" with "age"'
  )
})

test_that("a checkpoint resumes, and knows its shards", {
  path <- withr::local_tempfile()
  fit <- function(shards) {
    quick_shards(shards, family = "binomial", checkpoint = path)
  }
  first <- fit(as_shards(parts, thirds))
  again <- fit(as_shards(parts, thirds))
  expect_same_draws(again, first)
  expect_identical(fit_info(again)$resumed_at, 40L)
  parts$y[[300]] <- 1 - parts$y[[300]]
  expect_error(fit(as_shards(parts, thirds)), "differs in outcome")
  expect_error(fit(as_shards(parts, pmin(thirds, 2))), "differs in sharding")
})

test_that("more than 2^31 rows are counted", {
  real <- shard_report
  local_replacement("shard_report", \(...) replace(real(...), "rows", 2^30))
  fit <- quick_shards(as_shards(parts, thirds), family = "binomial")
  expect_identical(fit_info(fit)$rows, 3 * 2^30)
  expect_output(print(fit), "3,221,225,472 rows")
})
