# In three runs, the first has only zeros and no event, and the last no censored
# row and no offset.
uneven_rows <- function(n = 900) {
  withr::local_seed(2)
  third <- ceiling(3 * seq_len(n) / n)
  rows <- data.frame(x = runif(n), g = sample(6, n, TRUE), w = rep_len(1:3, n))
  rows$class <- 10 * rows$g + sample(3, n, TRUE)
  eta <- sin(4 * rows$x) + rnorm(6, 0, 0.5)[rows$g]
  rows$y <- rnorm(n, eta)
  rows$count <- rnbinom(n, 3, mu = exp(1 + eta)) * (third > 1)
  rows$time <- rweibull(n, 1.5, exp(eta))
  rows$status <- 1 + (third == 3 | third == 2 & runif(n) < 0.5)
  rows$start <- rows$time * runif(n, 0, 0.5) * (third == 2)
  rows$shift <- (third < 3) * rows$x / 4
  rows
}

# With the rows in the same order, the bases and the priors are the same too.
expect_whole_fit <- function(formula, family, rows, cluster = NULL) {
  fit <- \(data) quick_glm(formula, data, family, iter_sampling = 500)
  parts <- fit(table_shards(rows, cluster))
  whole <- fit(rows)
  told <- c("variables", "limits", "censored", "baseline", "total_weight")
  expect_equal(parts$model[told], whole$model[told])
  expect_equal(prior_summary(parts), prior_summary(whole))
  expect_lt(largest_difference(parts, whole), 4)
  whole$draws <- parts$draws
  expect_equal(average_prediction(parts), average_prediction(whole))
  if (requireNamespace("loo", quietly = TRUE)) {
    figures <- \(fit) suppressWarnings(loo::loo(fit))
    ours <- figures(parts)
    theirs <- figures(whole)
    expect_equal(ours$pointwise, theirs$pointwise)
    expect_identical(attr(ours, "yhash"), attr(theirs, "yhash"))
  }
  invisible(parts)
}

test_that("shards take extra zeros, second formulas, limits and known errors", {
  skip_if_not_installed("survival")
  local_shared_key()
  cases <- list(
    list(list(count | weights(w) ~ x, hu ~ scale(x)), "hurdle_poisson"),
    list(list(y ~ x, sigma ~ factor(w) + offset(shift)), "gaussian"),
    list(y | cens(status == 1) ~ x, "gaussian"),
    list(y | se(w) ~ x, "gaussian"),
    list(Surv(start, time, status) ~ x, "weibull"),
    list(Surv(time, status) ~ x + strata(w > 1), "cox")
  )
  for (case in cases) {
    expect_whole_fit(case[[1]], case[[2]], uneven_rows())
  }
})

test_that("a linear model's smooths and groups need no cluster", {
  local_shared_key()
  for (formula in c(y ~ s(x, k = 5), y ~ x + (1 | g / class))) {
    fit <- expect_whole_fit(formula, "gaussian", uneven_rows())
    expect_identical(fit_info(fit)$round_trips, 4L)
  }
})

test_that("a cluster runs the block and the joint samplers", {
  local_shared_key()
  cluster <- local_cluster(2)
  rows <- transform(uneven_rows(), id = seq_along(y) %% 120, up = y > 0.5)
  fit <- expect_whole_fit(up ~ x + (1 | id), "binomial", rows, cluster)
  expect_identical(fit_info(fit)$algorithm, "gibbs")
  w <- grid_neighbours(2, 3)
  dimnames(w) <- list(1:6, 1:6)
  formula <- up ~ s(x, k = 4) + car(w, gr = g, type = "icar")
  fit <- expect_whole_fit(
    formula,
    "binomial",
    rows[names(rows) != "w"],
    cluster
  )
  expect_identical(fit_info(fit)$algorithm, "joint")
})

test_that("a sample has every level of a group, and all rows decide nesting", {
  local_replacement("max_sampled_rows", 30)
  rows <- uneven_rows()
  rows$class[[500]] <- 35
  rows$g[[500]] <- 3
  parents <- function(rows) {
    found <- NULL
    original <- with_priors
    local_replacement("with_priors", function(model, ...) {
      found <<- lapply(model$nesting, `[[`, "parent")
      original(model, ...)
    })
    fit <- quick_glm(y ~ x + (1 | g) + (1 | class), table_shards(rows))
    expect_setequal(rownames(ranef(fit)$class), as.character(rows$class))
    found
  }
  expect_identical(parents(rows), list(g = NULL, class = 0))
  rows$g[[700]] <- rows$g[[700]] %% 6 + 1
  expect_identical(parents(rows), list(g = NULL, class = NULL))
})

test_that("a small sample leaves the rare rows their say", {
  skip_if_not_installed("survival")
  local_replacement("max_sampled_rows", 30)
  rows <- uneven_rows()
  both <- function(formula, family) {
    lapply(list(table_shards(rows), rows), \(x) {
      quick_glm(formula, x, family, iter_sampling = 500)
    })
  }
  local_replacement("min_risk_rows", 300)
  for (formula in c(
    Surv(start, time, status) ~ x,
    Surv(start, time, status) ~ strata(x > 0.98)
  )) {
    splines <- lapply(list(table_shards(rows), rows), \(x) {
      quick_glm(formula, x, "cox", prior_only = TRUE)$model$baseline
    })
    expect_equal(splines[[1]], splines[[2]])
  }
  fits <- both(count ~ x, "hurdle_poisson")
  expect_equal(prior_summary(fits[[1]]), prior_summary(fits[[2]]))
  expect_lt(largest_difference(fits[[1]], fits[[2]]), 4)

  rows$status[[777]] <- 0
  expect_input_error(
    quick_glm(Surv(time, status) ~ x, table_shards(rows), "cox"),
    "In shard 3: `status` is 0 in row 177."
  )
})

test_that("a shard's risk set is thinned within strata, and keeps its weight", {
  data <- list(
    response = c(1:1000, 5, 7),
    frequencies = rep(c(3, 1), c(500, 502)),
    fields = list(stratum = rep(1:2, c(1000, 2)))
  )
  rows <- risk_set(data, 4)$rows
  expect_equal(rows$exit, c(84, 251, 417, 751, 5, 7))
  expect_equal(rows$weight, c(500, 500, 500, 500, 1, 1))
})

test_that("only zeros, and a matrix for such a family, are errors", {
  rows <- transform(uneven_rows(), count = 0)
  expect_input_error(
    quick_glm(count ~ x, table_shards(rows), "hurdle_poisson"),
    "is 0 in every row"
  )
  expect_input_error(
    quick_xy(table_shards(rows), family = "weibull"),
    "needs a formula"
  )
})
