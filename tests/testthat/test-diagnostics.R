posterior_diagnostics <- function(draws) {
  each <- function(f) suppressWarnings(apply(draws, 3, f))
  list(
    rhat = each(posterior::rhat),
    ess_bulk = each(posterior::ess_bulk),
    ess_tail = each(posterior::ess_tail)
  )
}

test_that("R-hat and ESS equal the posterior package's", {
  withr::local_seed(1)
  shapes <- list(c(1000, 4), c(501, 3), c(200, 1), c(31, 2), c(12, 4), c(7, 5))
  for (shape in shapes) {
    count <- prod(shape)
    autoregressive <- function(rho) c(filter(rnorm(count), rho, "recursive"))
    chain <- rep(seq_len(shape[[2]]), each = shape[[1]])
    variables <- cbind(
      rnorm(count),
      autoregressive(0.98),
      autoregressive(-0.9),
      rcauchy(count),
      rnorm(count, mean = chain),
      rnorm(count, sd = chain),
      rpois(count, 2),
      rep(rnorm(count), each = 3)[seq_len(count)],
      1e9 + rnorm(count),
      5
    )
    draws <- array(variables, c(shape, ncol(variables)))
    got <- cpp_diagnose(draws, 2)
    expect_equal(got, posterior_diagnostics(draws), tolerance = 1e-10)
    expect_identical(cpp_diagnose(draws, 1), got)
  }
})

test_that("too few draws, or ones that are not finite, give NA", {
  expect_true(all(is.na(unlist(cpp_diagnose(array(1:12 + 0, c(3, 4, 1)), 1)))))
  spoilt <- array(c(NaN, 1:99), c(50, 2, 1))
  expect_true(all(is.na(unlist(cpp_diagnose(spoilt, 1)))))
})

data <- simulate_logit()

warning_classes <- function(...) {
  classes <- character()
  withCallingHandlers(
    fit_logit_gpu(..., device = "cpu", seed = 1),
    bayesgpu_warning = function(w) {
      expect_match(conditionMessage(w), "\n  Raise `")
      classes <<- c(classes, class(w)[[1]])
      invokeRestart("muffleWarning")
    }
  )
  classes
}

test_that("a healthy fit warns of nothing, and reports posterior's figures", {
  expect_silent(fit <- fit_logit_gpu(data$x, data$y, device = "cpu", seed = 1))
  expect_equal(
    as.list(summary(fit)[c("rhat", "ess_bulk", "ess_tail")]),
    posterior_diagnostics(unname(fit$draws[, , 1:3]))
  )
})

test_that("divergences warn, with what to do", {
  classes <- warning_classes(
    -3:3 * 100,
    c(0, 0, 0, 1, 1, 1, 1),
    prior = prior_normal(0, 100),
    algorithm = "nuts",
    adapt_delta = 0.5
  )
  expect_true("bayesgpu_divergence_warning" %in% classes)
})

test_that("a saturated tree depth warns", {
  classes <- warning_classes(
    data$x,
    data$y,
    algorithm = "nuts",
    max_treedepth = 1
  )
  expect_true("bayesgpu_treedepth_warning" %in% classes)
})

test_that("chains that have not met warn of R-hat, E-BFMI and ESS", {
  classes <- warning_classes(
    data$x,
    data$y,
    algorithm = "nuts",
    init = 1e4,
    iter_warmup = 0,
    iter_sampling = 50,
    max_treedepth = 2
  )
  wanted <- sprintf("bayesgpu_%s_warning", c("rhat", "ebfmi", "ess"))
  expect_identical(intersect(wanted, classes), wanted)
})

test_that("a single draw warns that its ESS is unknown, and still prints", {
  expect_warning(
    fit <- fit_logit_gpu(
      NULL,
      1,
      chains = 1,
      iter_sampling = 1,
      refresh = 0,
      device = "cpu",
      seed = 1
    ),
    "unknown",
    class = "bayesgpu_ess_warning"
  )
  expect_output(print(fit), "Do not rely on these draws: low ESS.")
})
