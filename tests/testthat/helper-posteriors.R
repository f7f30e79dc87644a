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

# For each axis of a `grid_posterior()`, the z-scores of the mass below the cell
# edges that are nearest to its 1 % and 99 % quantiles.
tail_z_scores <- function(draws, exact) {
  scores <- lapply(seq_along(exact$grid), function(j) {
    middles <- unique(exact$grid[[j]])
    below <- cumsum(rowsum(exact$weights, exact$grid[[j]]))
    vapply(
      findInterval(c(0.01, 0.99), below),
      function(cell) {
        under <- draws[, , j] < mean(middles[cell + 0:1])
        size <- min(posterior::ess_basic(under), length(under), na.rm = TRUE)
        mass <- below[[cell]]
        (mean(under) - mass) / sqrt(mass * (1 - mass) / size)
      },
      0
    )
  })
  unlist(scores)
}

expect_grid <- function(fit, exact) {
  expect_posterior(fit, exact$mean, exact$sd)
  testthat::expect_lt(max(abs(tail_z_scores(fit$draws, exact))), 4)
}

# The posterior of an intercept and one slope in a logistic regression.
quadrature <- function(x, y, alpha, beta, log_prior) {
  grid_posterior(list(alpha = alpha, beta = beta), function(alpha, beta) {
    row <- \(x, y) plogis((2 * y - 1) * (alpha + beta * x), log.p = TRUE)
    log_prior(alpha, beta) + sum_rows(row, x, y)
  })
}

# Adds up `row(x[i], y[i], ...)`, which gives a value for each point of a grid.
sum_rows <- function(row, ...) Reduce(`+`, Map(row, ...))

# The middles of `count` equal cells.
cells <- function(from, to, count) {
  from + (to - from) * (seq_len(count) - 0.5) / count
}

# A posterior summed over a grid. `log_density` takes a vector for each axis.
grid_posterior <- function(axes, log_density) {
  grid <- expand.grid(axes)
  log_density <- suppressWarnings(do.call(log_density, unname(grid)))
  log_density[is.nan(log_density)] <- -Inf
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
    model = as.list(read.dcf(file.path(folder, "model.dcf"))[1, ]),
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
  uniformity(ranks, 10)
}

# The 19 draws of one chain that a true value is ranked among.
ranking_draws <- function(fit, ..., thin) {
  as.matrix(suppressWarnings(
    fit(..., chains = 1, iter_sampling = 19 * thin, thin = thin, refresh = 0)
  ))
}

# A p-value for each row of ranks, which run from 0 to 19.
uniformity <- function(ranks, bins) {
  counts <- apply(ranks %/% (20 / bins) + 1, 1, tabulate, bins)
  apply(counts, 2, \(x) stats::chisq.test(x)$p.value)
}

calibration_sampler <- function(back_end, algorithm = "nuts", prior_scale = 3) {
  prior <- prior_normal(0, prior_scale)
  function(x, y, seed) {
    as.matrix(suppressWarnings(fit_logit_gpu(
      x,
      y,
      chains = 1,
      algorithm = algorithm,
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

# Parameters from the priors of `family_calibration()`, and rows from those.
# Leaving out what a link rules out is what a fit does to the prior, and
# choosing by the outcome changes no posterior.
simulate_from_prior <- function(case, rows) {
  ordinal <- case$family == "cumulative"
  location <- rep(c(if (!ordinal) case$level, 0), case$predictors)
  repeat {
    truth <- c(
      rnorm(length(location), location, 2 * case$swing),
      if (ordinal) {
        sort(rnorm(3, 0, 2 * case$swing))
      } else {
        rgamma(length(case$aux), 6, 6 / case$aux)
      }
    )
    x <- matrix(runif(rows, -1.5, 1.5))
    eta <- drop(
      case_design(case, x) %*%
        matrix(truth[seq_along(location)], ncol = case$predictors)
    )
    bounded <- case$level > 1 && case$link != "log" || case$level < 0
    if (bounded && any(eta * case$level <= 0)) {
      next
    }
    y <- case$random(eta, truth[-seq_along(location)])
    usable <- switch(
      case$family,
      categorical = all(1:3 %in% y),
      beta = all(y > 0 & y < 1),
      TRUE
    )
    if (usable) {
      return(list(x = x, y = y, truth = truth))
    }
  }
}

# Simulation-based calibration of one family and link. Returns a p-value for
# each parameter and for the log likelihood. `...` goes to the fit.
family_calibration <- function(case, runs, rows = 10, ...) {
  names <- bayesgpu:::check_family(case$family)$auxiliary_names
  prior_aux <- lapply(case$aux[seq_along(names)], \(mean) {
    prior_gamma(6, 6 / mean)
  })
  ranks <- sapply(
    seq_len(runs),
    function(run, ...) {
      data <- simulate_from_prior(case, rows)
      draws <- ranking_draws(
        fit_case,
        case,
        data,
        prior = prior_normal(0, 2 * case$swing),
        prior_intercept = prior_normal(case$level, 2 * case$swing),
        prior_aux = setNames(prior_aux, names),
        center = FALSE,
        iter_warmup = 80,
        thin = 6,
        seed = run,
        ...
      )
      extend <- \(draw) c(draw, case_log_likelihood(case, data, draw))
      rowSums(apply(draws, 1, extend) < extend(data$truth))
    },
    ...
  )
  uniformity(ranks, 5)
}
