skip_if_not_installed("survival")
Surv <- survival::Surv # nolint: object_name_linter.
strata <- survival::strata
lung <- na.omit(survival::lung[c("time", "status", "age", "sex", "inst")])

cox <- full_fit(Surv(time, status) ~ age + strata(sex), lung, "cox")
weibull <- full_fit(Surv(time, status) ~ age + sex, lung, "weibull")
people <- data.frame(age = c(50, 75), sex = 1:2)

# One row's hazard at one draw of `cox`, from R's own B-splines.
cox_hazard <- function(values, row) {
  spline <- cox$model$baseline
  knots <- spline$knots
  rates <- values[sprintf("baseline[%d,%d]", seq_along(knots[-1]), row$sex)]
  all <- c(rep(min(knots), 2), knots, rep(max(knots), 2))
  usual <- mean(lung$age[lung$sex == row$sex])
  risk <- exp(values[["age"]] * (row$age - usual))
  function(time) {
    within <- pmin(pmax(time, min(knots)), max(knots))
    basis <- splines::splineDesign(all, within, 3)
    c(basis %*% c(rates[1], rates, rates[length(rates)])) * risk
  }
}

test_that("slopes agree with survreg() and coxph()", {
  formula <- Surv(time, status) ~ age + sex
  expect_near_peer(weibull, survival::survreg(formula, lung))
  for (family in c("exponential", "lognormal", "loglogistic")) {
    peer <- survival::survreg(formula, lung, dist = family)
    expect_near_peer(full_fit(formula, lung, family), peer)
  }
  expect_near_peer(
    cox,
    survival::coxph(Surv(time, status) ~ age + strata(sex), lung)
  )
  changing <- Surv(tstart, tstop, status) ~ treat + age
  expect_near_peer(
    full_fit(changing, survival::cgd, "cox"),
    survival::coxph(changing, survival::cgd)
  )
})

test_that("many strata leave the slopes alone, or are refused", {
  withr::local_seed(1)
  rows <- data.frame(g = rep(1:40, each = 30))
  rows$x <- rnorm(1200, rnorm(40)[rows$g])
  rows$time <- pmin(rweibull(1200, 2, exp(rnorm(40)[rows$g] - rows$x / 2)), 0.5)
  formula <- Surv(time, time < 0.5) ~ x + strata(g)
  fit <- quick_glm(
    formula,
    rows,
    "cox",
    chains = 2,
    iter_sampling = 150,
    iter_warmup = 150
  )
  peer <- survival::coxph(formula, rows)
  expect_lt(abs(coef(fit) - coef(peer)), 0.8 * sqrt(vcov(peer)))
  expect_input_error(
    quick_glm(Surv(time, status) ~ rx + strata(litter), survival::rats, "cox"),
    "42 events in 100 strata"
  )
})

test_that("a baseline alone is printed, and coarse times are noted", {
  years <- Surv(ceiling(lung$time / 365), lung$status)
  expect_message(
    fit <- quick_glm(years ~ 1, lung, "cox", refresh = NULL),
    "3 distinct times"
  )
  expect_output(print(fit), "baseline[1]", fixed = TRUE)
})

test_that("a frailty is a group-level term", {
  rats <- survival::rats
  fit <- full_fit(Surv(time, status) ~ rx + (1 | litter), rats, "cox")
  frailty <- survival::frailty
  peer <- survival::coxph(
    Surv(time, status) ~ rx + frailty(litter, "gaussian"),
    rats
  )
  expect_lt(abs(coef(fit)[["rx"]] - coef(peer)[["rx"]]), 0.1)
  expect_gt(cor(ranef(fit)$litter[[1]], peer$frail), 0.95)
})

test_that("the cox likelihood is that of its hazard, for each kind of row", {
  fit <- with_values(cox, as.matrix(cox)[1:2, ])
  values <- as.matrix(fit)[1, ]
  row <- people[2, ]
  hazard <- cox_hazard(values, row)
  survive <- \(to, from = 0) -integral(hazard, from, to)
  got <- \(y) log_lik(fit, row, y = y)[[1]]
  expect_values(got(Surv(300, 1)), log(hazard(300)) + survive(300), 1e-8)
  expect_values(got(Surv(0, 1)), log(hazard(0)), 1e-8)
  expect_values(got(Surv(2000, 0)), survive(2000), 1e-8)
  expect_values(
    got(Surv(90, 300, 1)),
    log(hazard(300)) + survive(300, 90),
    1e-8
  )
  expect_values(
    got(Surv(300, 0, type = "left")),
    log(-expm1(survive(300))),
    1e-8
  )
  expect_values(
    got(Surv(90, 300, type = "interval2")),
    log(exp(survive(90)) - exp(survive(300))),
    1e-8
  )
})

test_back_ends(
  "the cox sampler has the rows' likelihood and its slopes",
  \(where) {
    fit <- with_values(cox, as.matrix(cox)[1, , drop = FALSE])
    got <- sampled_likelihood(fit, where)
    expect_equal(got$values + got$constant, sum(log_lik(fit)), tolerance = 1e-6)
    beside <- function(step) {
      move <- \(x) c(x) * (1 + diag(step, length(x)))
      sampled_likelihood(fit, back_ends$native, move)$values
    }
    own <- as.matrix(fit)[1, ]
    slopes <- (beside(1e-5) - beside(-1e-5))[-1] / 2e-5
    expect_equal(got$gradients[-1] * unname(own), slopes, tolerance = 1e-4)
  },
  c("native", "OpenCL, single")
)

test_that("a cox posterior is that of importance sampling", {
  withr::local_seed(1)
  rows <- survival::ovarian
  fit <- full_fit(
    Surv(futime, fustat) ~ age,
    rows,
    "cox",
    prior = prior_normal(0, 0.1)
  )
  spline <- fit$model$baseline
  bases <- lapply(
    c(FALSE, TRUE),
    baseline_basis,
    spline = spline,
    times = rows$futime
  )
  scales <- prior_summary(fit)$scale[-1]
  kinds <- c("real", rep("positive", length(scales)))
  exact <- importance_posterior(
    as.matrix(fit),
    kinds,
    count = 20000,
    function(x) {
      risk <- exp(x[1] * (rows$age - spline$centres))
      sum(
        rows$fustat *
          log(bases[[1]] %*% x[-1] * risk) -
          bases[[2]] %*% x[-1] * risk
      ) +
        dnorm(x[1], 0, 0.1, TRUE) +
        sum(dcauchy(x[-1], 0, scales, TRUE))
    }
  )
  expect_posterior(fit, exact$mean, exact$sd, exact$ess)
})

test_that("a baseline's roots suit the independence sampler, unlike its logs", {
  steps <- function() {
    formula <- Surv(time, status) ~ rx + nodes + strata(etype)
    fit <- quick_glm(
      formula,
      survival::colon,
      "cox",
      algorithm = "independence"
    )
    fit_info(fit)$steps_per_draw
  }
  expect_lt(steps(), 20)
  with_knees <- rough_rates
  local_replacement("rough_rates", function(...) {
    found <- with_knees(...)
    replace(found, "knees", list(0 * found$knees))
  })
  expect_gt(steps(), 20)
})

test_that("late entry and split rows are the same likelihood", {
  split <- survival::survSplit(Surv(time, status) ~ ., lung, cut = c(100, 400))
  fit <- full_fit(Surv(tstart, time, status) ~ age + sex, split, "weibull")
  same <- with_values(fit, as.matrix(weibull)[1:3, ])
  expect_values(rowSums(log_lik(same)), rowSums(log_lik(weibull))[1:3])
  expect_near_peer(fit, survival::survreg(Surv(time, status) ~ age + sex, lung))
})

test_that("other units of time change only the baseline", {
  years <- update(cox, data = transform(lung, time = time / 365.25))
  expect_lt(abs(coef(years) - coef(cox)), 0.1 * sqrt(vcov(cox)))
  expect_equal(
    survival_curve(years, people, 1)$mean,
    survival_curve(cox, people, 365.25)$mean,
    tolerance = 0.01
  )
})

test_that("curves are those of the distribution", {
  fit <- with_values(weibull, as.matrix(weibull)[1:2, ])
  values <- as.matrix(fit)[1, ]
  shape <- values[["shape"]]
  scales <- exp(cbind(1, as.matrix(people)) %*% values[1:3]) /
    gamma(1 + 1 / shape)
  times <- c(900, 20, 5000)
  at <- \(f, ...) outer(times, c(scales), \(t, scale) f(t, shape, scale, ...))
  survival <- at(pweibull, lower.tail = FALSE)
  got <- \(...) survival_curve(fit, people, times, ..., summary = FALSE)[1, , ]
  expect_values(got(), survival)
  expect_values(got("cumulative_hazard"), -log(survival))
  expect_values(got("hazard"), at(dweibull) / survival)
  lived <- at(\(t, k, scale) {
    scale * gamma(1 + 1 / k) * pgamma((t / scale)^k, 1 / k)
  })
  expect_values(got("restricted_mean"), lived, 1e-6)

  shares <- c(0.25, 0.75)
  average <- \(type) got(type, average = TRUE, weights = c(1, 3))
  expect_values(average("survival"), survival %*% shares)
  expect_values(
    average("hazard"),
    at(dweibull) %*% shares / survival %*% shares
  )
  expect_identical(survival_curve(fit, people, 0)$mean, c(1, 1))
})

test_that("a cox fit's curves follow its hazard, and Kaplan and Meier's", {
  fit <- with_values(cox, as.matrix(cox)[1:2, ])
  hazard <- cox_hazard(as.matrix(fit)[1, ], people[2, ])
  got <- \(type) {
    survival_curve(fit, people, 400, type, summary = FALSE)[1, 1, 2]
  }
  expect_values(got("hazard"), hazard(400))
  expect_values(got("cumulative_hazard"), integral(hazard, 0, 400), 1e-8)

  times <- c(180, 365, 730)
  curves <- survival_curve(cox, times = times, by = "sex", ndraws = 500)
  peer <- summary(survival::survfit(Surv(time, status) ~ sex, lung), times)
  expect_identical(levels(curves$curve), c("sex = 1", "sex = 2"))
  expect_lt(max(abs(curves$mean - peer$surv) / peer$std.err), 1)
  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(plot(curves))$ymin, curves$q2.5)
})

test_that("a cox fit's random times follow its survival curve", {
  times <- posterior_predict(cox, people, seed = 1)
  wanted <- survival_curve(cox, people, c(30, 300, 1500))$mean
  got <- c(apply(times, 2, \(x) 1 - ecdf(x)(c(30, 300, 1500))))
  expect_lt(max(abs(got - wanted) / sqrt(wanted * (1 - wanted) / 4000)), 4)
})

test_that("the check draws Kaplan and Meier's curve, or Turnbull's", {
  skip_if_not_installed("bayesplot")
  observed <- function(fit) {
    plot <- bayesplot::pp_check(fit, seed = 1)
    simulated <- tapply(plot$data$survival, plot$data$x, mean)
    c(ggplot2::layer_data(plot, 2)[c("x", "y")], list(simulated = simulated))
  }
  expect_curve <- function(fit, outcome, tolerance = 1e-9) {
    got <- observed(fit)
    peer <- survival::survfit(outcome ~ 1)
    expect_values(got$y, summary(peer, got$x, extend = TRUE)$surv, tolerance)
    expect_lt(median(abs(got$simulated - got$y)), 0.04)
  }
  expect_curve(cox, Surv(lung$time, lung$status))
  late <- transform(subset(lung, time > 100), entry = 100 * (sex == 1))
  expect_curve(
    quick_glm(Surv(entry, time, status) ~ age, late, "weibull"),
    with(late, Surv(entry, time, status))
  )
  visits <- transform(lung, from = time %/% 200 * 200)
  visits$to <- ifelse(visits$status == 2, visits$from + 200, NA)
  visits <- subset(visits, from > 0 | status == 2)
  expect_curve(
    quick_glm(Surv(from, to, type = "interval2") ~ age, visits, "weibull"),
    with(visits, Surv(from, to, type = "interval2")),
    2e-3
  )
  expect_input_error(bayesplot::pp_check(cox, "density"), '"survival"')
})

test_that("tidy() says what a ratio is of", {
  expect_identical(tidy(cox, exponentiate = TRUE)$ratio, "hazard")
  expect_identical(
    tidy(weibull, exponentiate = TRUE)$ratio,
    c(NA, "time", "time", NA)
  )
  expect_false("ratio" %in% names(tidy(weibull)))
  ratio <- function(side, family) {
    fit <- quick_glm(list(Surv(time, status) ~ sex, side), lung, family)
    tidy(fit, exponentiate = TRUE)$ratio[[2]]
  }
  expect_identical(ratio(shape ~ sex, "weibull"), "mean time")
  expect_identical(ratio(sigma ~ sex, "lognormal"), "median time")
})

test_that("a saved fit is printed, predicted from, updated and extended", {
  fit <- reopened(cox)
  expect_output(print(fit), "Censored: +63 on the right")
  expect_output(print(fit), "in each of 2 strata")
  men <- posterior_linpred(fit, newdata = transform(people, sex = 1))
  expect_values(men[, 2] - men[, 1], 25 * as.matrix(fit)[, "age"])
  expect_identical(
    deparse1(formula(quick_update(fit, . ~ . + I(age^2), iter_sampling = 30))),
    "Surv(time, status) ~ age + I(age^2) + strata(sex)"
  )
  expect_identical(nrow(as.matrix(extend_fit(fit, 10))), 4040L)
  expect_input_error(residuals(fit), "no residuals")
  expect_false(".resid" %in% names(augment(fit)))
  expect_input_error(
    survival_curve(fit, transform(people, sex = 3)),
    "has not seen"
  )
})

test_that("models of the same times are compared", {
  skip_if_not_installed("loo")
  scores <- without_k_warnings(lapply(list(cox, weibull), loo::loo))
  expect_no_warning(gaps <- loo::loo_compare(scores))
  expect_lt(abs(gaps[2, "elpd_diff"]), 15)
  folds <- suppressWarnings(loo::kfold(cox, folds = rep_len(1:4, nrow(lung))))
  expect_lt(abs(folds$estimates[1, 1] - scores[[1]]$estimates[1, 1]), 6)
})

test_that("emmeans gives hazard ratios", {
  skip_if_not_installed("emmeans")
  grid <- emmeans::emmeans(
    cox,
    "age",
    at = list(age = c(70, 60)),
    type = "response"
  )
  expect_values(
    summary(pairs(grid))$ratio,
    median(exp(10 * as.matrix(cox)[, "age"])),
    1e-6
  )
  fit <- quick_glm(
    Surv(time, status) ~ age:factor(sex) + strata(sex),
    lung,
    "cox"
  )
  expect_values(
    summary(emmeans::emmeans(fit, "sex", at = list(age = 50)))$emmean,
    apply(posterior_linpred(fit, transform(people, age = 50)), 2, median)
  )
})

test_that("bad times are refused, with their row", {
  rows <- data.frame(from = 0, to = c(3, 5, 2, 8, 4), event = c(1, 0, 1, 1, 0))
  fit <- function(formula, family = "weibull", ...) {
    quick_glm(formula, do.call(transform, list(rows, ...)), family)
  }
  times <- c(3, 5, -2, 8, 4)
  for (family in c("weibull", "cox", "lognormal")) {
    expect_input_error(fit(Surv(to, event) ~ 1, family, to = times), "in row 3")
  }
  expect_input_error(
    fit(Surv(from, to, event) ~ 1, from = c(0, 6, 0, 0, 0)),
    "in row 2"
  )
  expect_input_error(
    fit(Surv(to, event) ~ 1, event = c(1, 0, 1, 7, 0)),
    "in row 4"
  )
  expect_input_error(
    fit(Surv(from, to, type = "interval2") ~ 1, from = c(1, 1, 1, 9, 1)),
    "in row 4"
  )
  expect_input_error(fit(Surv(to, event) ~ 1, "cox", event = 0), "no event")
  expect_input_error(fit(Surv(to, event) ~ strata(event)), "cox family")
  expect_input_error(fit(Surv(to, event) ~ 1, "binomial"), "cannot be")
  expect_input_error(
    survival_curve(quick_glm(to ~ 1, rows)),
    "no model of times"
  )
  expect_input_error(survival_curve(cox, times = -1), "`times`")
})
