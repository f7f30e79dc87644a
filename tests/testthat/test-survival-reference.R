skip_if_not_installed("survival")
Surv <- survival::Surv # nolint: object_name_linter.
strata <- survival::strata

split <- survival::survSplit(
  Surv(futime, death) ~ age + sex,
  survival::mgus2,
  cut = c(24, 96),
  episode = "period"
)
split$born <- 1980 - split$age
split$period <- factor(split$period)
by_period <- Surv(tstart, futime, death) ~ born:period + strata(sex)
periods <- full_fit(by_period, split, "cox")

test_that("slopes by stratum are coxph()'s, from any origin", {
  rows <- survival::rotterdam[c(TRUE, FALSE), ]
  formula <- Surv(dtime, death) ~ year + year:meno + strata(meno)
  peer <- survival::coxph(formula, rows)
  fit <- full_fit(formula, rows, "cox")
  expect_near_peer(fit, peer)
  expect_near_peer(update(fit, sparse = TRUE), peer)
  expect_values(
    colMeans(posterior_linpred(fit, rows[1:5, ])),
    predict(`[[<-`(peer, "coefficients", coef(fit)[1:2]), rows[1:5, ]),
    1e-6
  )
  moved <- update(fit, data = transform(rows, year = year - 1990))
  expect_identical(prior_summary(moved), prior_summary(fit))
  expect_input_error(average_effect(fit, "meno"), "makes the strata")
})

test_that("slopes by period are coxph()'s, on shards too", {
  peer <- survival::coxph(by_period, split)
  expect_near_peer(periods, peer, 0.5)
  shards <- sharded_data(list(1:999, -(1:999)), \(i) split[i, ])
  expect_equal(
    quick_glm(by_period, shards, "cox")$model$reference,
    periods$model$reference
  )

  rows <- survival::veteran
  cuts <- rows$time[rows$status == 1]
  rows <- survival::survSplit(Surv(time, status) ~ ., rows, cut = unique(cuts))
  rows$ageing <- rows$karno * log(rows$time + 20)
  formula <- Surv(tstart, time, status) ~ karno + ageing
  peer <- survival::coxph(formula, rows)
  expect_near_peer(full_fit(formula, rows, "cox"), peer)
})

test_that("cuts may differ by stratum, leave gaps, and change an offset", {
  cut_at <- \(sex, cut) {
    rows <- survival::mgus2[survival::mgus2$sex == sex, ]
    survival::survSplit(Surv(futime, death) ~ ., rows, cut = cut, episode = "p")
  }
  rows <- rbind(cut_at("F", 24), cut_at("M", 60))
  rows <- transform(rows, born = 1980 - age, tstart = tstart + (p - 1) / 2)
  for (formula in c(
    Surv(tstart, futime, death) ~ born:factor(p) + strata(sex),
    Surv(tstart, futime, death) ~ born +
      offset(born * (1 - p) / 30) +
      strata(sex)
  )) {
    fit <- full_fit(formula, rows, "cox")
    expect_near_peer(fit, survival::coxph(formula, rows), 0.5)
  }
  person <- data.frame(born = 1910, p = 2, sex = "M")
  piece <- \(death) log_lik(fit, cbind(person, tstart = 70, futime = 90, death))
  hazard <- suppressMessages(survival_curve(fit, person, 90, "hazard"))
  expect_values(hazard$mean, mean(exp(piece(1) - piece(0))), 1e-8)
})

test_that("a relative hazard is that in its row's period, from any origin", {
  moved <- update(periods, data = transform(split, born = born - 1000))
  same <- with_values(moved, as.matrix(periods))
  expect_values(fitted(same)$mean, fitted(periods)$mean, 1e-5)
  expect_values(predict(periods, split[1:9, ])$mean, fitted(periods)$mean[1:9])
  expect_input_error(survival_curve(periods), "a row for each person")
  expect_input_error(
    quick_glm(update(by_period, ~ (0 + born | period)), split, "cox"),
    "Centre their predictor"
  )
})

test_that("a smooth is fitted beside strata of its own variable", {
  formula <- Surv(time, status) ~ s(age, k = 5) + strata(age %/% 10)
  expect_s3_class(quick_glm(formula, survival::lung, "cox"), "bayesgpu_fit")
})

test_that("rows that are split where nothing changes have one baseline", {
  fit <- quick_glm(Surv(tstart, futime, death) ~ born, split, "cox")
  whole <- transform(survival::mgus2, born = 1980 - age, tstart = 0)
  expect_values(rowSums(log_lik(fit, whole)), rowSums(log_lik(fit)))
})

test_that("a column that the baseline takes is named, and changes nothing", {
  formula <- Surv(tstart, futime, death) ~ born * period + sex + strata(sex)
  expect_warning(
    fit <- full_fit(formula, split, "cox"),
    '"period2", "period3", "sexM" of the model matrix are the same'
  )
  expect_lt(
    abs(coef(fit)[["born"]] - coef(periods)[[1]]),
    0.1 * sqrt(vcov(periods)[[1]])
  )
  expect_input_error(
    quick_glm(update(formula, ~ . + one), cbind(split, one = 1), "cox"),
    "it is 1 in every row"
  )
})

test_that("curves and random times follow the likelihood over periods", {
  rows <- transform(split, treated = (period != "1") * (age > 70))
  fit <- full_fit(
    Surv(tstart, futime, death) ~ age + treated + strata(sex),
    rows,
    "cox"
  )
  people <- data.frame(age = c(60, 75), treated = 0:1, sex = c("F", "M"))
  piece <- \(from, to, event = 0) {
    log_lik(fit, cbind(people, tstart = from, futime = to, death = event))
  }
  survival <- exp(piece(0, 24) + piece(24, 96) + piece(96, 130))
  density <- survival * exp(piece(96, 130, 1) - piece(96, 130))
  curve <- function(...) {
    expect_message(
      draws <- survival_curve(fit, people, 130, ..., summary = FALSE),
      "change at time 24"
    )
    draws
  }
  expect_values(curve(), survival, 1e-8)
  expect_values(curve("hazard"), density / survival, 1e-8)
  expect_values(
    curve("hazard", average = TRUE),
    rowSums(density) / rowSums(survival),
    1e-8
  )
  wanted <- colMeans(survival)
  got <- colMeans(posterior_predict(fit, people, seed = 1) > 130)
  expect_lt(max(abs(got - wanted) / sqrt(wanted * (1 - wanted) / 4000)), 4)
  expect_input_error(piece(0, 30), "change for all rows at 24")
})

test_that("a split row's replicate ends with its period", {
  limits <- with(
    split,
    censoring_times(futime, death == 1, tstart, list(seq_along(death)), 1)
  )
  expect_true(all(limits >= split$futime))
  expect_true(all(limits <= c(24, 96, Inf)[split$period]))
})

test_that("the reference does not tell the predictors of a stratum's one row", {
  rows <- survival::veteran
  rows$centre <- replace(rows$trt, 7, 3)
  values <- function(age) {
    rows$age[[7]] <- age
    formula <- Surv(time, status) ~ age + strata(centre)
    quick_glm(formula, rows, "cox", keep_data = FALSE)$model$reference$values
  }
  means <- tapply(rows$age, rows$centre, mean)
  expect_equal(c(values(63.3)), unname(c(means[1:2], 64)))
  expect_identical(values(66), values(63.3))
})

test_that("a baseline follows the first deaths, unlike one with fewer knots", {
  rows <- survival::flchain
  peer <- summary(survival::survfit(Surv(futime, death) ~ 1, rows), c(7, 30))
  gaps <- function() {
    fit <- quick_glm(Surv(futime, death) ~ 1, rows, "cox")
    curve <- survival_curve(fit, rows[1, ], peer$time)
    abs(curve$mean - peer$surv) / peer$std.err
  }
  expect_lt(max(gaps()), 1)
  local_replacement("min_end_events", Inf)
  expect_gt(min(gaps()), 2)
})

test_that("periods are not averaged as if they were people", {
  formula <- Surv(start, stop, event) ~ age
  rows <- survival::heart
  curve <- \(rows, ...) {
    survival_curve(quick_glm(formula, rows, "weibull"), times = 100, ...)
  }
  expect_input_error(curve(rows), "look like periods")
  cut <- quick_glm(stop | trunc(lb = start) ~ age, rows, "weibull")
  expect_input_error(survival_curve(cut), "look like periods")
  recurring <- Surv(tstart, tstop, status) ~ treat
  fit <- quick_glm(recurring, survival::cgd, "cox")
  expect_input_error(survival_curve(fit), "look like periods")
  apart <- transform(rows, start = start + (start > 0) / 4)
  expect_message(curve(apart), "averaged as a person")
  expect_silent(curve(rows[rows$start == 0, ]))
  expect_silent(curve(rows, rows[rows$start == 0, ], average = TRUE))
})
