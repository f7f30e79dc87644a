data <- simulate_logit()
colnames(data$x) <- c("dose", "age")
fit <- unit_fit(data$x, data$y, iter_sampling = 1000, algorithm = "nuts")
variables <- c("alpha", "beta[dose]", "beta[age]")

test_that("the extractors agree with the draws", {
  draws <- as.matrix(fit)
  expect_identical(dim(draws), c(4000L, 3L))
  expect_identical(draws[1001, ], fit$draws[1, 2, variables])
  expect_identical(coef(fit), colMeans(draws))
  expect_identical(vcov(fit), cov(draws))
  expect_identical(nobs(fit), 200L)

  table <- summary(fit)
  expect_named(
    table,
    c(
      "variable",
      "mean",
      "sd",
      "q2.5",
      "q50",
      "q97.5",
      "rhat",
      "ess_bulk",
      "ess_tail"
    )
  )
  expect_identical(table$variable, variables)
  expect_equal(table$sd, unname(apply(draws, 2, sd)))
  expect_equal(summary(fit, 0.1)$q10[[2]], quantile(draws[, 2], 0.1)[[1]])
  expect_input_error(summary(fit, probs = 95), "`probs` must")
  expect_input_error(summary(fit, proba = 0.5), "Did you mean `probs`?")
})

test_that("each of posterior's formats holds the variables and lp__", {
  formats <- list(
    posterior::as_draws,
    posterior::as_draws_array,
    posterior::as_draws_df,
    posterior::as_draws_list,
    posterior::as_draws_matrix
  )
  for (convert in formats) {
    draws <- convert(fit)
    expect_identical(posterior::variables(draws), c(variables, "lp__"))
    expect_equal(c(posterior::as_draws_array(draws)), c(fit$draws))
  }
  expect_named(posterior::as_draws_rvars(fit), c("alpha", "beta", "lp__"))
})

test_that("lp__ is the log posterior, up to a constant", {
  wanted <- apply(as.matrix(fit)[1:20, ], 1, function(draw) {
    p <- plogis(cbind(1, data$x) %*% draw)
    sum(dbinom(data$y, 1, p, log = TRUE), dnorm(draw, log = TRUE))
  })
  expect_equal(diff(fit$draws[1:20, 1, "lp__"]), diff(wanted))
})

test_that("the sampler's diagnostics have Stan's names and meanings", {
  sampler <- fit$sampler_diagnostics
  expect_identical(
    dimnames(sampler)$variable,
    c(
      "accept_stat__",
      "stepsize__",
      "treedepth__",
      "n_leapfrog__",
      "divergent__",
      "energy__"
    )
  )
  depth <- sampler[, , "treedepth__"]
  steps <- sampler[, , "n_leapfrog__"]
  expect_true(all(steps >= 2^depth - 1 & steps < 2^(depth + 1)))
  # The kinetic energy of three standard normal momenta has mean 1.5.
  kinetic <- sampler[, , "energy__"] + fit$draws[, , "lp__"]
  expect_lt(abs(mean(kinetic) - 1.5) / posterior::mcse_mean(kinetic), 4)
})

test_that("fit_info() says how the fit was run", {
  info <- fit_info(fit)
  expect_identical(
    info[c("device_type", "backend", "precision", "algorithm", "seed", "rows")],
    list(
      device_type = "cpu",
      backend = "native",
      precision = "double",
      algorithm = "nuts",
      seed = 1L,
      rows = 200L
    )
  )
  expect_named(
    info$seconds,
    c(
      "checks",
      "device",
      "data",
      "mode",
      "warmup",
      "sampling",
      "diagnostics",
      "total"
    )
  )
  expect_input_error(fit_info(1), "`fit` must be")
})

test_that("print() shows the run, each variable and a verdict", {
  lines <- capture.output(print(fit))
  expect_identical(
    lines[1:2],
    c(
      "Bayesian logistic regression",
      "Data:    200 rows, 2 predictors"
    )
  )
  expect_match(lines[[4]], "NUTS, 4 chains of 1,000 draws")
  expect_identical(
    lines[[6]],
    "Priors:  alpha ~ normal(0, 1), beta ~ normal(0, 1)"
  )
  expect_match(
    lines[[10]],
    "^beta\\[dose\\]( +[0-9]\\.[0-9]{2}){4} +1\\.00[0-9]( +[0-9]+){2}$"
  )
  expect_match(lines[[13]], "^No problems found")
  expect_lte(max(nchar(lines)), 80)
})

test_that("print() of a wide model fits a screen", {
  wide <- simulate_logit(300, 60)
  lines <- capture.output(print(quick_fit(wide$x, wide$y)))
  expect_lt(length(lines), 40)
  expect_true("... and 36 more in summary()" %in% lines)
})

test_that("estimates get the digits that their sd supports", {
  expect_identical(
    format_estimates(c(1.23456, -0.00001), 0.0123),
    c("1.235", "0.000")
  )
  expect_identical(format_estimates(123456, 2345), "123500")
  expect_identical(format_estimates(1.23456e-9, 2.3e-11), "1.235e-09")
})

test_that("a fit is plain data, and opens in a process with no device", {
  types <- rapply(unclass(fit), typeof, how = "unlist")
  plain <- c("integer", "double", "character", "logical", "raw", "symbol")
  expect_setequal(types, plain)
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  seen <- in_new_process(
    function(path) {
      library(bayesgpu)
      fit <- readRDS(path)
      list(summary(fit), capture.output(fit), posterior::as_draws_df(fit))
    },
    list(path),
    c(OCL_ICD_VENDORS = withr::local_tempdir())
  )
  expect_identical(
    seen,
    list(summary(fit), capture.output(fit), posterior::as_draws_df(fit))
  )
})

test_that("printing does not depend on R's options for numbers", {
  plain <- capture.output(print(fit))[8:13]
  withr::local_options(OutDec = ",", scipen = -5)
  expect_identical(capture.output(print(fit))[8:13], plain)
  expect_identical(names(summary(fit))[[4]], "q2.5")
})

test_that("an rvar keeps the columns in order, whatever their names", {
  for (names in list(c("2020", "1"), c("(0,5]", "b"))) {
    named <- quick_fit(`colnames<-`(data$x, names), data$y)
    beta <- posterior::as_draws_rvars(named)$beta
    expect_identical(names(beta), names)
    expect_equal(unname(mean(beta)), unname(coef(named)[-1]))
  }
})

test_that("an sd is reported where its square would vanish", {
  tiny <- quick_fit(data$x * 1e200, data$y, iter_sampling = 1000)
  expect_equal(
    summary(tiny)$sd[[2]] * 1e200,
    summary(fit)$sd[[2]],
    tolerance = 0.2
  )
})
