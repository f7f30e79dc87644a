# With each school's whole effect, as the reference has it.
eight_schools <- function(case, where, scale = 5, algorithm = "auto") {
  fit <- suppressWarnings(fit_glm_gpu(
    y ~ (1 | school),
    cbind(case$x, y = case$y),
    se = case$x$se,
    prior_intercept = prior_normal(0, 5),
    prior_group = prior_cauchy(0, scale),
    center = FALSE,
    algorithm = algorithm,
    seed = 1,
    refresh = 0,
    device = where$device,
    precision = where$precision
  ))
  fit$draws[, , 3:10] <- fit$draws[, , 3:10] + c(fit$draws[, , 1])
  fit
}

test_that("eight schools under another prior does not match the reference", {
  case <- reference_case("eight_schools_noncentered")
  wrong <- eight_schools(case, back_ends$native, scale = 3)
  expect_failure(
    expect_posterior(wrong, case$posterior$mean, case$posterior$sd, 10000)
  )
})

test_back_ends("eight schools matches its reference posterior", \(where) {
  case <- reference_case("eight_schools_noncentered")
  fit <- eight_schools(case, where)
  expect_identical(fit_info(fit)$algorithm, "gibbs")
  expect_identical(fit_info(fit)$precision, where$precision)
  expect_posterior(fit, case$posterior$mean, case$posterior$sd, 10000)
  fit <- eight_schools(case, where, algorithm = "nuts")
  expect_identical(fit_info(fit)$precision, where$precision)
  expect_posterior(fit, case$posterior$mean, case$posterior$sd, 10000)
  expect_gt(min(fit$convergence$ess_bulk), 2000)
  # Stan's non-centred model has some at this `adapt_delta`; see bench/.
  expect_lte(fit_info(fit)$divergences, 2)
})

rows <- withr::with_seed(1, {
  rows <- data.frame(
    a = rep(1:3, each = 6),
    b = rep(1:6, each = 3),
    c = 1:2,
    x = rnorm(18),
    w = 2 + rnorm(18)
  )
  cbind(rows, y = rnorm(18) + rows$x + rnorm(6)[rows$b])
})

expect_weighed <- function(fit, names, exact) {
  z <- z_scores(fit$draws[, , names], exact$mean, exact$sd, exact$ess)
  expect_gt(exact$ess, 500)
  expect_lt(max(abs(z)), 4)
}

linear <- function(formula, ..., prior = prior_normal()) {
  suppressWarnings(fit_glm_gpu(
    formula,
    rows,
    ...,
    prior = prior,
    prior_intercept = prior_normal(),
    prior_aux = prior_gamma(6, 6),
    center = FALSE,
    iter_sampling = 2500,
    seed = 1,
    refresh = 0,
    device = "cpu"
  ))
}

# Both samplers must give the exact posterior of `fit(algorithm =)`.
expect_both <- function(fit, names, exact) {
  for (algorithm in c("nuts", "gibbs")) {
    one <- fit(algorithm = algorithm)
    testthat::expect_identical(fit_info(one)$algorithm, algorithm)
    expect_weighed(one, names, exact)
  }
}

indicators <- \(g) diag(max(g))[g, ]

test_that("nested and crossed factors have the exact posterior", {
  withr::local_seed(1)
  x <- cbind(
    1,
    rows$x,
    indicators(rows$a),
    indicators(rows$b),
    indicators(rows$c)
  )
  exact <- weighed_posterior(x, rows$y, count = 6, function() {
    hypers <- c(rgamma(1, 6, 6), abs(rnorm(3)))
    list(
      hypers = hypers,
      sigma = hypers[[1]],
      root = diag(c(1, 1, rep(hypers[-1], c(3, 6, 2))))
    )
  })
  names <- c(
    "(Intercept)",
    "x",
    sprintf("r_a[%d,Intercept]", 1:3),
    "r_b:a[1:1,Intercept]",
    "sigma",
    sprintf("sd_%s__Intercept", c("a", "b:a", "c"))
  )
  model <- y ~ x + (1 | a / b) + (1 | c)
  fit <- \(...) linear(model, prior_group = prior_normal(), ...)
  expect_both(fit, names, exact)
  expect_both(\(...) fit(sparse = TRUE, ...), names, exact)
  wrong <- linear(model, prior_group = prior_normal(0, 1.5))
  expect_failure(expect_lt(
    max(abs(z_scores(wrong$draws[, , names], exact$mean, exact$sd, exact$ess))),
    4
  ))
})

test_that("three correlated effects have the exact posterior", {
  withr::local_seed(1)
  z <- indicators(rows$b)[, rep(1:6, each = 3)] * c(rep(1, 18), rows$x, rows$w)
  exact <- weighed_posterior(cbind(1, z), rows$y, count = 4, function() {
    sigma <- rgamma(1, 6, 6)
    own <- default_covariance(3)
    root <- diag(19)
    root[-1, -1] <- diag(sigma, 6) %x% own$root
    list(
      hypers = c(sigma, own$hypers * rep(c(sigma, 1), each = 3)),
      sigma = sigma,
      root = root
    )
  })
  names <- c(
    "(Intercept)",
    sprintf("r_b[1,%s]", c("Intercept", "x", "w")),
    "sigma",
    paste0("sd_b__", c("Intercept", "x", "w")),
    paste0("cor_b__", c("Intercept__x", "Intercept__w", "x__w"))
  )
  fit <- \(...) linear(y ~ (x + w | b), prior_group = prior_decov(), ...)
  expect_both(fit, names, exact)
})

test_that("the default prior holds at the predictors' means", {
  withr::local_seed(1)
  rows$x <- 3 + rows$x / 4
  fit_with <- function(...) {
    quick_groups(
      y ~ (x | b),
      rows,
      prior_intercept = prior_normal(),
      prior_aux = prior_gamma(6, 6),
      iter_warmup = 300,
      iter_sampling = 1000,
      ...
    )
  }
  fit <- fit_with()
  scales <- signif(sd(rows$y) / c(1, sd(rows$x)), 3)
  expect_equal(prior_summary(fit)$scale[3:4], scales)
  z <- indicators(rows$b)[, rep(1:6, each = 2)] * c(rep(1, 18), rows$x)
  exact <- weighed_posterior(cbind(1, z), rows$y, count = 3, function() {
    cor <- runif(1, -1, 1)
    own <- abs(rt(2, 3)) * scales * rbind(1:0, c(cor, sqrt(1 - cor^2)))
    own[1, ] <- own[1, ] - mean(rows$x) * own[2, ]
    sds <- sqrt(rowSums(own^2))
    root <- diag(13)
    root[-1, -1] <- diag(6) %x% own
    hypers <- c(rgamma(1, 6, 6), sds, sum(own[1, ] * own[2, ]) / prod(sds))
    list(hypers = hypers, sigma = hypers[[1]], root = root)
  })
  names <- c(
    c("(Intercept)", "r_b[1,Intercept]", "r_b[1,x]", "sigma"),
    c("sd_b__Intercept", "sd_b__x", "cor_b__Intercept__x")
  )
  expect_both(fit_with, names, exact)
  at_zero <- fit_with(prior_group = prior_student_t(3, 0, scales[[2]]))
  z <- z_scores(at_zero$draws[, , names], exact$mean, exact$sd, exact$ess)
  expect_gt(max(abs(z)), 4)
})

test_that("the horseshoe has the exact posterior, dense or sparse", {
  withr::local_seed(1)
  x <- model.matrix(~ x + w + a + c, rows)
  sds <- apply(x[, -1], 2, sd)
  exact <- weighed_posterior(x, rows$y, count = 5, function() {
    sigma <- rgamma(1, 6, 6)
    global <- abs(rcauchy(1)) * sigma / 3 / sqrt(18)
    slab <- 2.5 * sd(rows$y) / sqrt(rgamma(1, 2, 2))
    scales <- 1 / sqrt((global * rcauchy(4))^-2 + slab^-2) / sds
    list(
      hypers = log(c(sigma, global, slab)),
      sigma = sigma,
      root = diag(c(1, scales))
    )
  })
  names <- c(colnames(x), "sigma", "hs_global", "hs_slab")
  logged <- function(nonzero, ...) {
    fit <- linear(y ~ x + w + a + c, prior = prior_horseshoe(nonzero), ...)
    fit$draws[, , 6:8] <- log(fit$draws[, , 6:8])
    fit
  }
  expect_both(\(...) logged(1, ...), names, exact)
  expect_weighed(logged(1, sparse = TRUE), names, exact)
  wrong <- logged(1.5)$draws[, , names]
  expect_gt(max(abs(z_scores(wrong, exact$mean, exact$sd, exact$ess))), 4)
})

test_that("group-level terms and the horseshoe pass a short calibration", {
  skip_on_cran()
  withr::local_seed(1)
  expect_gt(min(group_calibration("cumulative", 100, device = "cpu")), 1e-4)
  blocks <- group_calibration("poisson", 100, algorithm = "gibbs")
  expect_gt(min(blocks), 1e-4)
  expect_gt(min(horseshoe_calibration(100, device = "cpu")), 1e-4)
  wrong <- group_calibration(
    "binomial",
    40,
    device = "cpu",
    prior_group = prior_normal(0, 0.2)
  )
  expect_lt(min(wrong), 1e-4)
})

test_that("levels of 3 rows and of 30,000 mix together", {
  withr::local_seed(1)
  g <- rep(1:43, c(rep(3, 40), 30000, 30000, 300))
  uneven <- data.frame(g, z = rnorm(43)[g])
  uneven$y <- rbinom(nrow(uneven), 1, plogis(0.5 * rnorm(43)[g] + uneven$z))
  fit <- fit_glm_gpu(
    y ~ z + (1 | g),
    uneven,
    "binomial",
    seed = 1,
    device = "cpu"
  )
  expect_gt(min(fit$convergence$ess_bulk), 400)
  blocks <- update(fit, algorithm = "gibbs")
  expect_gt(min(blocks$convergence$ess_bulk), 400)
  expect_lt(largest_difference(fit, blocks), 4.5)
  steps <- mean(fit$sampler_diagnostics[, , "n_leapfrog__"])
  expect_lt(steps / fit_info(fit)$steps_per_draw, 16)
})

test_back_ends(
  "every family with one linear predictor takes groups",
  \(where) {
    withr::local_seed(1)
    cases <- Filter(\(case) case$family != "categorical", family_cases)
    if (where$device != "cpu") {
      cases <- cases[match(
        c("cumulative", "student"),
        vapply(cases, `[[`, "", "family")
      )]
    }
    for (case in cases) {
      g <- rep(1:10, 200)
      effects <- case$swing * scale(rnorm(10))[, 1] / 3
      level <- if (case$family == "cumulative") 0 else case$level
      y <- case_outcome(case, case$random(level + effects[g], case$aux))
      fit <- quick_groups(
        y ~ (1 | g),
        data.frame(y, g),
        case$family,
        link = case$link,
        prior_intercept = prior_normal(0, 10),
        chains = 2,
        device = where$device
      )
      draws <- as.matrix(fit)[, sprintf("r_g[%d,Intercept]", 1:10)]
      contrast <- draws %*% effects / sum(effects^2)
      expect_lt(
        abs(mean(contrast) - 1) / sd(contrast),
        5,
        label = paste(case$family, case$link)
      )
    }
  },
  which = c("native", "OpenCL, double")
)
