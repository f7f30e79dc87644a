# Each takes PoCL some seconds to build, so these stand for the rest.
on_devices <- list(
  native = names(part_cases),
  double = "zinb",
  single = c("zoib", "gamma", "weibull")
)

part_fits <- lapply(part_cases, function(case) {
  rows <- withr::with_seed(1, simulate_part(case, 60))
  list(rows = rows, fit = fit_part(case, rows, iter_sampling = 1000))
})

by_draw <- \(fit, f) t(apply(as.matrix(fit), 1, \(values) f(unname(values))))

few_draws <- \(fit, count) {
  with_values(fit, as.matrix(fit)[seq_len(count) * 40, , drop = FALSE])
}

test_back_ends("values and slopes are those of R's distributions", \(where) {
  single <- where$precision == "single"
  kind <- if (where$device == "cpu") "native" else where$precision
  for (name in on_devices[[kind]]) {
    fit <- few_draws(part_fits[[name]]$fit, 1)
    rows <- part_fits[[name]]$rows
    wanted <- sum(by_draw(fit, \(x) {
      part_densities(part_cases[[name]], x, rows)
    }))
    got <- sampled_likelihood(fit, where)
    expect_equal(
      got$values + got$constant,
      wanted,
      tolerance = if (single) 2e-6 else 1e-11,
      label = name
    )
    count <- length(got$gradients)
    beside <- function(step) {
      sampled_likelihood(fit, back_ends$native, \(x) c(x) + diag(step, count))
    }
    expect_equal(
      c(got$gradients),
      (beside(1e-5)$values - beside(-1e-5)$values) / 2e-5,
      tolerance = if (single) 2e-3 else 1e-6,
      label = name
    )
  }
})

test_back_ends("each row's log likelihood is R's", \(where) {
  skip_if_not_installed("loo")
  for (name in if (where$device == "cpu") names(part_cases) else "zinb") {
    fit <- few_draws(part_fits[[name]]$fit, 100)
    rows <- part_fits[[name]]$rows
    wanted <- by_draw(fit, \(x) part_densities(part_cases[[name]], x, rows))
    single <- where$precision == "single"
    if (!single) {
      expect_values(log_lik(fit, device = where$device), wanted)
    }
    expect_same_loo(
      fit,
      device = where$device,
      precision = where$precision,
      tolerance = if (single) 1e-4 else 1e-7
    )
  }
})

# By summing or integrating the density.
limited_mean <- function(case, p) {
  if (case$counts) {
    y <- seq(case$bounds[1] + 1, case$bounds[2])
    return(weighted.mean(y, exp(case$law$density(y, p))))
  }
  moment <- function(power) {
    f <- \(y) y^power * exp(case$law$density(y, p))
    integrate(f, case$bounds[1], case$bounds[2], rel.tol = 1e-10)$value
  }
  moment(1) / moment(0)
}

for (name in names(part_cases)) {
  case <- part_cases[[name]]
  fit <- part_fits[[name]]$fit
  rows <- part_fits[[name]]$rows
  new <- rows[1:3, c("x", "z")]
  p <- part_parameters(case, case$truth, new)

  test_that(paste("means and parameters are R's:", name), {
    known <- with_values(fit, rbind(case$truth, case$truth))
    means <- if (is.null(case$bounds)) {
      case$law$mean(p)
    } else {
      vapply(1:3, \(i) limited_mean(case, lapply(p, `[`, i)), 0)
    }
    expect_values(posterior_epred(known, new)[1, ], means, 1e-8)
    expect_values(predict(known, new)$mean, means, 1e-8)
    for (dpar in names(p)) {
      expect_values(predict(known, new, dpar = dpar)$mean, p[[dpar]])
    }
    expect_values(
      posterior_linpred(known, newdata = new["x"])[1, ],
      0.8 + 0.4 * new$x
    )
  })

  test_that(paste("random outcomes follow the distribution:", name), {
    withr::local_seed(2)
    known <- with_values(
      fit,
      matrix(case$truth, 4000, length(case$truth), TRUE)
    )
    ours <- posterior_predict(known, new[1, ], seed = 1)
    bounds <- case$bounds %||% c(-Inf, Inf)
    each <- lapply(p, \(x) rep(x[1], 4000))
    theirs <- random_within(case$law, each, bounds[1], bounds[2])
    expect_gt(suppressWarnings(ks.test(c(ours), theirs))$p.value, 1e-4)
  })

  test_that(paste("the posterior is that of importance sampling:", name), {
    withr::local_seed(3)
    kinds <- part_kinds(case)
    exact <- importance_posterior(as.matrix(fit), kinds, function(x) {
      sum(part_densities(case, x, rows)) + part_log_prior(x, kinds)
    })
    expect_posterior(fit, exact$mean, exact$sd, exact$ess)
  })
}

test_that("importance sampling tells a censored row from an observed one", {
  withr::local_seed(3)
  case <- part_cases$tobit
  fit <- part_fits$tobit$fit
  rows <- transform(part_fits$tobit$rows, code = replace(code, code == 1, 0))
  kinds <- part_kinds(case)
  wrong <- importance_posterior(as.matrix(fit), kinds, function(x) {
    sum(part_densities(case, x, rows)) + part_log_prior(x, kinds)
  })
  expect_failure(expect_posterior(fit, wrong$mean, wrong$sd, wrong$ess))
})

# `spoil(rows)` makes of them data that the model did not generate.
part_calibration <- function(case, runs, spoil = identity) {
  kinds <- part_kinds(case)
  ranks <- replicate(runs, {
    count <- length(kinds)
    truth <- ifelse(kinds == "share", rbeta(count, 2, 2), rgamma(count, 3))
    truth <- ifelse(kinds == "real", rnorm(count), truth)
    rows <- simulate_part(case, 25, truth)
    while (all(rows$y == 0)) {
      rows <- simulate_part(case, 25, truth)
    }
    seed <- sample.int(1e6, 1)
    draws <- ranking_draws(fit_part, case, spoil(rows), seed = seed, thin = 5)
    rowSums(t(draws) < truth)
  })
  uniformity(ranks, 4)
}

test_that("a mixture and a censored model are calibrated", {
  skip_on_cran()
  withr::local_seed(1)
  expect_gt(min(part_calibration(part_cases$hurdle_nb, 60)), 1e-3)
  expect_gt(min(part_calibration(part_cases$tobit, 60)), 1e-3)
  ignoring <- \(rows) {
    transform(rows, code = replace(code, code != 2, 0), y = y + runif(25) / 9)
  }
  expect_lt(min(part_calibration(part_cases$tobit, 30, ignoring)), 1e-3)
})

test_back_ends(
  "censored rows keep their relative accuracy far into the tails",
  \(where) {
    single <- where$precision == "single"
    tried <- Filter(\(case) !is.null(case$cuts), part_cases)
    for (case in if (single) tried["gamma"] else tried) {
      values <- replace(case$truth, 2, 0)
      far <- if (case$link == "identity") {
        c(-30, -4, 5, 30)
      } else {
        c(-12, -3, 4, 9)
      }
      for (code in c(-1, 1, 2)) {
        rows <- data.frame(x = 0, z = 0, y = 3, code = code, end = 4)
        fit <- part_fits[[names(which(vapply(
          part_cases,
          identical,
          NA,
          case
        )))]]$fit
        source <- read_source(fit, rows)
        fit$data[c("columns", "values")] <- list(source$columns, list())
        fit$data$count <- fit$info$rows <- 1
        points <- t(vapply(far, \(eta) replace(values, 1, eta), values))
        wanted <- apply(points, 1, part_densities, case = case, rows = rows)
        got <- sampled_likelihood(with_values(fit, points), where)$values
        scale <- pmax(abs(wanted), if (is.null(case$bounds)) 1e-3 else 1)
        tolerance <- if (single) 1e-5 else 1e-9
        expect_lt(
          max(abs(got - wanted) / scale),
          tolerance,
          label = case$family
        )
      }
    }
  },
  c("native", "OpenCL, single")
)

test_that("with no extra zeros, the ridge is sampled in full", {
  y <- withr::with_seed(1, rpois(200, 0.4))
  fit <- quick_glm(
    y ~ 1,
    family = "zero_inflated_poisson",
    prior_intercept = prior_normal(0, 2),
    iter_sampling = 2500
  )
  counts <- table(y)
  axes <- list(cells(-2, 1.5, 300), cells(0, 0.9, 300))
  exact <- grid_posterior(axes, function(alpha, zi) {
    p <- list(mu = exp(alpha), zi = zi)
    row <- \(y, n) n * laws$zero_inflated_poisson$density(y, p)
    dnorm(alpha, 0, 2, TRUE) + sum_rows(row, as.numeric(names(counts)), counts)
  })
  expect_posterior(fit, exact$mean, exact$sd)
})

test_that("weights are repeats, and collapsing keeps censored rows apart", {
  kinds <- expand.grid(x = 0:1, y = 1:3, code = 0:1)
  kinds$n <- 100 * c(3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8)
  fit <- function(formula, rows) {
    quick_glm(formula, rows, "weibull", iter_sampling = 1000)
  }
  long <- fit(y | cens(code) ~ x, kinds[rep(1:12, kinds$n), ])
  short <- fit(y | cens(code) + weights(n) ~ x, kinds)
  expect_equal(fit_info(long)$stored_rows, 12)
  expect_posterior(long, coef(short), summary(short)$sd, 3000)
  skip_if_not_installed("survival")
  peer <- survival::survreg(survival::Surv(y, 1 - code) ~ x, kinds, weights = n)
  expect_lt(
    abs(coef(long)[["x"]] - coef(peer)[["x"]]),
    0.2 * sqrt(vcov(peer)[2, 2])
  )
})

test_back_ends(
  "a device samples a mixture's posterior",
  \(where) {
    cpu <- part_fits$zoib$fit
    fit <- fit_part(
      part_cases$zoib,
      part_fits$zoib$rows,
      device = where$device,
      precision = where$precision,
      iter_sampling = 500
    )
    expect_identical(fit_info(fit)$precision, "single")
    expect_posterior(
      fit,
      coef(cpu),
      summary(cpu)$sd,
      min(summary(cpu)$ess_bulk)
    )
  },
  "OpenCL, single"
)

test_that("a bound may be a summary of the rows", {
  expect_identical(
    quick_glm(mpg | trunc(lb = min(mpg)) ~ wt, mtcars)$draws,
    quick_glm(mpg | trunc(lb = 10.4) ~ wt, mtcars)$draws
  )
})
