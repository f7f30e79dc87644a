# A fit's linear predictors, as an array of draws, rows and predictors.
case_predictors <- function(case, fit, x, offset = 0) {
  x <- case_design(case, x)
  draws <- as.matrix(fit)
  eta <- vapply(
    seq_len(case$predictors),
    \(a) draws[, (a - 1) * ncol(x) + seq_len(ncol(x))] %*% t(x),
    matrix(0, nrow(draws), nrow(x))
  )
  eta + rep(offset, each = nrow(draws))
}

# A matrix of draws and rows, from R's own densities.
case_densities <- function(case, fit, eta, y) {
  draws <- as.matrix(fit)
  auxiliaries <- ncol(draws) - length(case$aux) + seq_along(case$aux)
  at <- \(s) case$density(y, eta[s, , ], unname(draws[s, auxiliaries]))
  t(vapply(seq_len(nrow(draws)), at, numeric(length(y))))
}

case_means <- function(case, fit, eta) {
  levels <- case_levels(case)
  if (!is.null(levels)) {
    at <- \(y) exp(case_densities(case, fit, eta, rep(y, ncol(eta))))
    return(vapply(seq_len(levels), at, eta[, , 1]))
  }
  means <- switch(
    case$family,
    binomial = exp(binomial_log_probability(1, eta[, , 1], case$link)),
    lognormal = exp(eta[, , 1] + as.matrix(fit)[, "sigma"]^2 / 2),
    beta = plogis(eta[, , 1]),
    inverse_links[[case$link]](eta[, , 1])
  )
  matrix(means, nrow(eta))
}

# Without the warning that a default prior is a poor match for the data.
without_prior_warnings <- function(code) {
  suppressWarnings(code, classes = "bayesgpu_prior_warning")
}

expect_values <- function(actual, expected, tolerance = 1e-9) {
  testthat::expect_equal(
    c(unclass(actual)),
    c(expected),
    tolerance = tolerance,
    ignore_attr = TRUE
  )
}

# What `predict()` should give for a matrix of draws and rows.
column_summaries <- function(draws, probs = c(0.025, 0.975)) {
  draws <- matrix(draws, nrow(draws))
  t(apply(draws, 2, \(x) c(mean(x), sd(x), quantile(x, probs))))
}

# A fit that has these draws, a row for each, whatever its data say.
with_values <- function(fit, values) {
  values <- cbind(values, 0)
  fit$draws <- array(
    values,
    c(nrow(values), 1, ncol(values)),
    dimnames(fit$draws)
  )
  fit$info$chains <- 1L
  fit
}

without_k_warnings <- function(code) {
  withCallingHandlers(code, warning = function(w) {
    if (grepl("Pareto|p_waic", conditionMessage(w))) {
      invokeRestart("muffleWarning")
    }
  })
}

expect_same_loo <- function(fit, ..., r_eff = 1, tolerance = 1e-7) {
  testthat::skip_if_not_installed("loo")
  whole <- unname(log_lik(fit, device = "cpu"))
  compare <- function(ours, theirs) {
    testthat::expect_equal(
      unclass(ours),
      unclass(theirs),
      tolerance = tolerance,
      ignore_attr = c("model_name", "yhash")
    )
    testthat::expect_identical(class(ours), class(theirs))
  }
  without_k_warnings({
    compare(
      loo::loo(fit, ..., r_eff = r_eff),
      loo::loo(whole, r_eff = rep_len(r_eff, ncol(whole)))
    )
    compare(loo::waic(fit, ...), loo::waic(whole))
  })
}

double_back_ends <- c("native", "OpenCL, double")

# Rows with a variable of each kind.
mixed_rows <- function(n = 120) {
  withr::local_seed(4)
  rows <- data.frame(
    x = rnorm(n),
    z = runif(n, 1, 3),
    g = factor(sample(c("a", "b", "c"), n, TRUE)),
    text = sample(c("u", "v"), n, TRUE),
    flag = runif(n) < 0.5,
    exposure = runif(n, 1, 5),
    trials = sample(3:9, n, TRUE),
    w = sample(1:3, n, TRUE)
  )
  rows$y <- rnorm(n, rows$x + as.integer(rows$g))
  rows$count <- rpois(n, rows$exposure * exp(0.4 * rows$x))
  rows$hits <- rbinom(n, rows$trials, plogis(rows$x))
  rows$event <- factor(runif(n) < plogis(rows$x), labels = c("no", "yes"))
  rows$grade <- cut(
    rows$y,
    c(-Inf, 1.5, 2.5, Inf),
    c("low", "mid", "high"),
    ordered_result = TRUE
  )
  rows
}
