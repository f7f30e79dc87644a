# The shards differ in their levels and ranges.
sorted_rows <- function(n = 600) {
  withr::local_seed(1)
  rows <- data.frame(
    x = sort(runif(n, 20, 80)),
    code = 1 + (1:n * 4) %/% (n + 1),
    w = rep_len(0:3, n)
  )
  rows$town <- c("d", "b", "a", "c")[sample(
    rows$code + rbinom(n, 1, 0.5) * (rows$code < 4),
    n
  )]
  rows$town[1:(n / 3)] <- c("d", "c")
  rows$days <- rpois(n, exp(rows$x / 50))
  rows$ill <- ifelse(rows$days > 2, "yes", "no")
  rows$grade <- pmin(rows$days, 3)
  rows$x[c(5, n - 7)] <- NA
  rows
}

test_that("a formula on shards gives the fit of the whole data", {
  local_shared_key()
  rows <- sorted_rows()
  cases <- list(
    list(days ~ splines::ns(x, 3) + town + offset(log(code)), "poisson"),
    list(factor(ill) ~ scale(x) + factor(code), "binomial"),
    list(days | trials(days + w) ~ x, "binomial"),
    list(grade ~ I(x - mean(x, na.rm = TRUE)) + town, "cumulative"),
    list(town ~ log(x), "categorical"),
    list(log1p(days) | weights(w) ~ 0 + town + x, "gaussian")
  )
  for (case in cases) {
    fit <- quick_glm(
      case[[1]],
      table_shards(rows),
      case[[2]],
      iter_sampling = 500
    )
    whole <- quick_glm(case[[1]], rows, case[[2]], iter_sampling = 500)
    expect_identical(
      fit$model[c("variables", "dropped_rows", "event")],
      whole$model[c("variables", "dropped_rows", "event")]
    )
    expect_identical(prior_summary(fit), prior_summary(whole))
    expect_lt(largest_difference(fit, whole), 4)
    same <- replace(whole, "draws", list(fit$draws))
    expect_values(
      log_lik(reopened(fit), rows[7:20, ]),
      log_lik(same, rows[7:20, ])
    )
  }
})

test_that("a shard of one row is read as the others are", {
  local_shared_key()
  rows <- transform(expand.grid(a = 1:5, b = 2:6), y = a * b + sin(1:25))
  formula <- y ~ poly(a, b, degree = 2, raw = TRUE)
  shards <- sharded_data(list(1:18, 19, 20:25), \(i) rows[i, ])
  fit <- quick_glm(formula, shards, iter_sampling = 500)
  whole <- quick_glm(formula, rows, iter_sampling = 500)
  expect_lt(largest_difference(fit, whole), 4)
})

test_that("a sample of many rows has every level and both ends", {
  local_replacement("max_sampled_rows", 40)
  rows <- sorted_rows()
  rows$town[[333]] <- "rare"
  rows$code[[444]] <- 9
  formula <- days ~ splines::bs(x, 4) + town + factor(code)
  expect_silent(
    fit <- quick_glm(
      formula,
      table_shards(rows),
      "poisson",
      prior = prior_normal(),
      iter_sampling = 500
    )
  )
  expect_true(all(c("townrare", "factor(code)9") %in% names(coef(fit))))
  peer <- predict(glm(formula, poisson, rows), rows[11:20, ], se.fit = TRUE)
  expect_lt(
    max(abs(predict(fit, rows[11:20, ], "link")$mean - peer$fit) / peer$se.fit),
    1
  )
})

expect_shard_answers <- function(cluster) {
  rows <- sorted_rows()
  shards <- table_shards(rows, cluster)
  fit <- quick_glm(
    days | weights(w) ~ x + town,
    shards,
    "poisson",
    iter_sampling = 200
  )
  same <- quick_glm(
    days | weights(w) ~ x + town,
    rows,
    "poisson",
    iter_sampling = 200
  )
  same$draws <- fit$draws
  expect_equal(loo::loo(fit)$pointwise, loo::loo(same)$pointwise)
  expect_equal(
    average_prediction(fit, c("town", "code")),
    average_prediction(same, c("town", "code"))
  )
  complete <- na.omit(rows)
  expect_equal(
    average_prediction(same, "town", table_shards(complete, cluster), "days"),
    average_prediction(same, "town", complete, "days")
  )
  expect_input_error(loo::loo(reopened(fit)), "does not hold")
  expect_equal(
    loo::loo(reopened(fit), data = shards)$estimates,
    loo::loo(same)$estimates
  )
  expect_lt(max(abs(loo::loo_compare(fit, same)[, "elpd_diff"])), 1e-8)
  changes <- list(
    rows = rows[-2, ],
    outcome = replace(rows, "days", list(rows$days + 1)),
    predictors = replace(rows, "x", list(rows$x + (rows$code == 4)))
  )
  for (name in names(changes)) {
    expect_input_error(
      loo::loo(fit, data = table_shards(changes[[name]])),
      paste("differ from the fit's in their", name)
    )
  }
}

test_that("loo() and averages read the shards again", {
  skip_if_not_installed("loo")
  expect_shard_answers(NULL)
})

test_that("they do so on a cluster", {
  skip_if_not_installed("loo")
  expect_shard_answers(local_cluster(2))
})

test_that("so they do for a matrix fit", {
  skip_if_not_installed("loo")
  rows <- na.omit(sorted_rows())
  load <- \(i) {
    with(
      rows[rows$code == i, ],
      list(X = cbind(x, code), y = days, weights = w, offset = w / 9)
    )
  }
  fit <- quick_xy(
    sharded_data(1:4, load),
    family = "poisson",
    iter_sampling = 200
  )
  same <- with(
    rows,
    quick_xy(cbind(x, code), days, "poisson", w, w / 9, iter_sampling = 200)
  )
  same$draws <- fit$draws
  expect_equal(loo::loo(fit)$pointwise, loo::loo(same)$pointwise)
  expect_equal(
    average_prediction(fit, "code"),
    average_prediction(same, "code")
  )
})

test_that("shards that a formula cannot read say why", {
  rows <- sorted_rows()
  refused <- function(formula, text, parts = list(rows, rows), ...) {
    shards <- sharded_data(parts, identity)
    expect_input_error(quick_glm(formula, shards, "poisson", ...), text)
  }
  refused(
    days ~ x,
    "`x` is a column of shard 1, and not of shard 2",
    list(rows, rows[-1])
  )
  refused(
    days ~ town,
    "text in shard 1, and numbers in shard 2",
    list(rows, transform(rows, town = 1))
  )
  refused(days ~ x, "must return a data frame", list(rows, as.list(rows)))
  refused(days ~ rank(code), "a shard at a time")
  refused(days ~ (1 | town), "it has group-level terms")
  refused(days ~ s(x), "it has smooths")
  refused(days ~ x, "in `load`", subset = w > 0)
  rising <- \(levels) transform(rows, town = ordered(town, levels))
  refused(
    days ~ town,
    "no one order",
    list(rising(letters[1:4]), rising(letters[4:1]))
  )
})

test_that("a shard of only NA is counted, and update() finds the shards", {
  rows <- transform(airquality, Ozone = replace(Ozone, Month == 6, NA))
  shards <- sharded_data(split(rows, rows$Month), identity)
  fit <- quick_glm(Ozone ~ Temp, shards, iter_sampling = 1000)
  expect_identical(fit$model$dropped_rows, sum(is.na(rows$Ozone)))
  expect_identical(
    coef(update(fit, . ~ . + Wind)),
    coef(quick_glm(Ozone ~ Temp + Wind, shards, iter_sampling = 1000))
  )
})

test_that("an error names the shard's own row, though a sample met it", {
  local_replacement("max_sampled_rows", 40)
  rows <- sorted_rows()
  rows$days[[450]] <- -1
  expect_input_error(
    quick_glm(days ~ x, table_shards(rows), "poisson"),
    "In shard 3: `days` is -1 in row 50."
  )
})

test_that("a column that `load` centres anew in each shard is an error", {
  rows <- sorted_rows()
  load <- \(i) transform(rows[rows$code == i, ], z = x - mean(x, na.rm = TRUE))
  expect_input_error(
    quick_glm(days ~ z, sharded_data(1:4, load)),
    'centres or scales of column "z" of the data seem to differ'
  )
  fit <- quick_glm(days ~ z, sharded_data(1:4, load, as_is = "z"))
  expect_named(coef(fit), c("(Intercept)", "z", "sigma"))
})

test_that("a factor keeps the contrasts that it came with", {
  rows <- transform(sorted_rows(), town = C(factor(town), contr.sum))
  expect_named(
    coef(quick_glm(days ~ town, table_shards(rows), "poisson")),
    names(coef(lm(days ~ town, rows)))
  )
})

test_that("a summary of the rows is refused where a sample would misstate it", {
  local_replacement("max_sampled_rows", 40)
  shards <- table_shards(na.omit(sorted_rows()))
  refused <- function(text, ...) {
    expect_input_error(quick_glm(..., data = shards), text)
  }
  refused("`sum(w)` needs all the rows", days ~ x, weights = w / sum(w))
  refused("`median(x)` needs", days ~ I(x > median(x)))
  refused("`sum(x)` needs", list(days ~ 1, sigma ~ offset(log(x / sum(x)))))
  refused("`min(days)` needs", days | trunc(lb = min(days)) ~ x)
})

test_that("rows that are left out may have levels that the fit lacks", {
  rows <- transform(airquality, Ozone = replace(Ozone, Month == 6, NA))
  rows$name <- month.name[rows$Month]
  for (formula in c(Ozone ~ factor(Month), Ozone ~ name + is.na(Solar.R))) {
    fit <- quick_glm(
      formula,
      sharded_data(split(rows, rows$Day %% 2), identity)
    )
    told <- c("variables", "dropped_rows")
    expect_identical(fit$model[told], quick_glm(formula, rows)$model[told])
    expect_identical(nobs(fit), sum(!is.na(rows$Ozone)))
  }
})

test_that("a shard may have no trials, and a column may be a Surv", {
  skip_if_not_installed("survival")
  rows <- esoph
  rows[rows$alcgp == "120+", c("ncases", "ncontrols")] <- 0
  shards <- sharded_data(split(rows, rows$alcgp), identity)
  fit <- quick_glm(cbind(ncases, ncontrols) ~ 1, shards, "binomial")
  expect_equal(fit$model$total_weight, sum(rows$ncases, rows$ncontrols))

  rows <- survival::lung
  rows$y <- survival::Surv(rows$time, rows$status)
  fit <- quick_glm(y ~ age, table_shards(rows), "weibull", iter_sampling = 200)
  expect_equal(fit$model$censored, c(right = sum(rows$status == 1)))
})
