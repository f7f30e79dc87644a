# The z-scores of shared/reference's pass rule: of each mean, then of each sd.
# `draws` is iterations x chains x variables. An exact answer has no error of
# its own, so its `reference_ess` is infinite.
z_scores <- function(draws, mean, sd, reference_ess = Inf) {
  scores <- vapply(
    seq_along(mean),
    function(j) {
      x <- (draws[, , j] - mean[[j]]) / sd[[j]]
      deviation <- x - base::mean(x)
      kurtosis <- base::mean(deviation^4) / base::mean(deviation^2)^2
      own <- suppressWarnings(c(posterior::mcse_mean(x), posterior::mcse_sd(x)))
      theirs <- c(1, (kurtosis - 1) / 4) / reference_ess
      c(base::mean(x), stats::sd(x) - 1) / sqrt(own^2 + theirs)
    },
    numeric(2)
  )
  c(t(scores))
}

expect_posterior <- function(fit, mean, sd, reference_ess = Inf) {
  z <- z_scores(fit$draws, mean, sd, reference_ess)
  testthat::expect(
    isTRUE(all(abs(z) <= 4)),
    sprintf(
      "Got means %s and sds %s;\nwanted %s and %s.\nThe z-scores are %s.",
      toString(signif(coef(fit), 5)),
      toString(signif(summary(fit)$sd, 5)),
      toString(signif(mean, 5)),
      toString(signif(sd, 5)),
      toString(round(z, 1))
    )
  )
}

# The posterior of an intercept and one slope, summed over a grid.
quadrature <- function(x, y, alpha, beta, log_prior) {
  grid <- expand.grid(alpha = alpha, beta = beta)
  log_density <- log_prior(grid$alpha, grid$beta)
  for (i in seq_along(y)) {
    eta <- grid$alpha + grid$beta * x[[i]]
    log_density <- log_density + plogis((2 * y[[i]] - 1) * eta, log.p = TRUE)
  }
  weights <- exp(log_density - max(log_density))
  moments <- cov.wt(grid, weights, method = "ML")
  list(
    mean = moments$center,
    sd = sqrt(diag(moments$cov)),
    grid = grid,
    weights = weights / sum(weights)
  )
}

# A deliberately wrong sampler: the Gaussian approximation at the mode.
laplace_draws <- function(x, y, prior_scale, iterations = 2500) {
  x <- cbind(rep(1, length(y)), x)
  mode <- numeric(ncol(x))
  for (step in 1:50) {
    p <- plogis(drop(x %*% mode))
    curvature <- crossprod(x * sqrt(p * (1 - p))) +
      diag(prior_scale^-2, ncol(x))
    gradient <- crossprod(x, y - p) - mode / prior_scale^2
    mode <- mode + drop(solve(curvature, gradient))
  }
  noise <- matrix(rnorm(ncol(x) * 4 * iterations), ncol(x))
  draws <- t(mode + backsolve(chol(curvature), noise))
  array(draws, c(iterations, 4, ncol(x)))
}

reference_case <- function(name) {
  folder <- Sys.getenv("BAYESGPU_REFERENCE", "../../../shared/reference")
  folder <- file.path(folder, name)
  testthat::skip_if_not(dir.exists(folder), "no reference posteriors")
  data <- read.csv(list.files(folder, "^data", full.names = TRUE))
  list(
    x = data[names(data) != "y"],
    y = data$y,
    posterior = read.csv(file.path(folder, "reference.csv"))
  )
}

# Simulation-based calibration (Talts et al. 2018). `sampler(x, y, seed)` gives
# 19 nearly independent draws. Returns the p-value of a chi-squared test of
# uniform ranks, for each parameter and for the log likelihood.
calibration_p_values <- function(sampler, runs, rows = 6, prior_scale = 3) {
  ranks <- vapply(
    seq_len(runs),
    function(run) {
      x <- matrix(rnorm(rows * 2, mean = 1), rows)
      truth <- rnorm(3, sd = prior_scale)
      y <- rbinom(rows, 1, plogis(cbind(1, x) %*% truth))
      extend <- function(draw) {
        c(draw, sum(plogis((2 * y - 1) * cbind(1, x) %*% draw, log.p = TRUE)))
      }
      rowSums(apply(sampler(x, y, run), 1, extend) < extend(truth))
    },
    numeric(4)
  )
  apply(ranks, 1, function(r) chisq.test(tabulate(r %/% 2 + 1, 10))$p.value)
}

calibration_sampler <- function(back_end, prior_scale = 3) {
  prior <- prior_normal(0, prior_scale)
  function(x, y, seed) {
    as.matrix(suppressWarnings(fit_logit_gpu(
      x,
      y,
      chains = 1,
      prior = prior,
      prior_intercept = prior,
      iter_warmup = 60,
      iter_sampling = 19 * 5,
      thin = 5,
      seed = seed,
      refresh = 0,
      device = back_end$device,
      precision = back_end$precision
    )))
  }
}
