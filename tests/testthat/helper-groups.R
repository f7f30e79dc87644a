# Multilevel and horseshoe models, in plain R. bench/ uses these too.

# The sds, then the correlations row by row, from `prior_decov()`.
default_covariance <- function(width) {
  shares <- stats::rexp(width)
  sds <- stats::rexp(1) * sqrt(width * shares / sum(shares))
  # These are uniform over correlation matrices.
  rows <- matrix(rnorm(width * (width + 1)), width)
  correlation <- stats::cov2cor(tcrossprod(rows))
  list(
    hypers = c(sds, correlation[upper.tri(correlation)]),
    root = sds * t(chol(correlation))
  )
}

# A linear model's posterior, by weighing draws of its scales from their prior.
# `draw()` gives those as `hypers`, with `sigma` and the `root` of the
# coefficients' covariance. Returns figures for the first `count` coefficients,
# then the hypers.
weighed_posterior <- function(x, y, draw, count, draws = 20000) {
  figures <- replicate(draws, {
    given <- draw()
    spread <- x %*% given$root
    factor <- chol(tcrossprod(spread) + diag(given$sigma^2, length(y)))
    z <- backsolve(factor, y, transpose = TRUE)
    own <- given$root[seq_len(count), , drop = FALSE]
    gain <- backsolve(factor, tcrossprod(spread, own), transpose = TRUE)
    mean <- c(crossprod(gain, z), given$hypers)
    variance <- c(rowSums(own^2) - colSums(gain^2), 0 * given$hypers)
    c(-sum(log(diag(factor))) - sum(z^2) / 2, mean, mean^2 + variance)
  })
  weights <- exp(figures[1, ] - max(figures[1, ]))
  moments <- matrix(figures[-1, ] %*% weights / sum(weights), ncol = 2)
  list(
    mean = moments[, 1],
    sd = sqrt(moments[, 2] - moments[, 1]^2),
    ess = sum(weights)^2 / sum(weights^2)
  )
}

# Calibration of `y ~ x + (x | a) + (1 | b)`, with uneven levels. Returns
# a p-value for each of the main variables, two effects and the log likelihood.
group_calibration <- function(family, runs, ..., prior_group = prior_decov()) {
  rows <- data.frame(
    a = rep(1:5, c(1, 2, 3, 10, 24)),
    b = rep_len(1:4, 40),
    x = seq(-1, 1, length.out = 40)[order(sin(1:40))]
  )
  ordinal <- family == "cumulative"
  log_lik <- function(v) {
    eta <- (if (!ordinal) v[["(Intercept)"]] else 0) +
      v[["x"]] * rows$x +
      v[sprintf("r_a[%d,Intercept]", rows$a)] +
      v[sprintf("r_a[%d,x]", rows$a)] * rows$x +
      v[sprintf("r_b[%d,Intercept]", rows$b)]
    aux <- v[grep("^(threshold|sigma)", names(v))]
    switch(
      family,
      cumulative = list(
        random = \() ordered(findInterval(eta + stats::rlogis(40), aux), 0:2),
        density = \(y) {
          log_interval(
            stats::plogis,
            c(-1e3, aux)[y] - eta,
            c(aux, 1e3)[y] - eta
          )
        }
      ),
      gaussian = list(random = \() rnorm(40, eta, aux), density = \(y) {
        stats::dnorm(y, eta, aux, TRUE)
      }),
      poisson = list(
        random = \() stats::rpois(40, exp(pmin(eta, 15))),
        density = \(y) stats::dpois(y, exp(eta), TRUE)
      ),
      binomial = list(random = \() rbinom(40, 1, plogis(eta)), density = \(y) {
        plogis((2 * y - 1) * eta, log.p = TRUE)
      })
    )
  }
  ranks <- sapply(
    seq_len(runs),
    function(run, ...) {
      repeat {
        truth <- group_truth(family)
        rows$y <- log_lik(truth)$random()
        if (
          length(unique(rows$y)) > 1 + ordinal && max(as.numeric(rows$y)) < 1e5
        ) {
          break
        }
      }
      draws <- ranking_draws(
        bayesgpu::fit_glm_gpu,
        y ~ x + (x | a) + (1 | b),
        rows,
        family,
        prior = prior_normal(),
        prior_intercept = prior_normal(),
        prior_aux = if (family == "gaussian") prior_gamma(4, 4),
        prior_group = prior_group,
        center = FALSE,
        iter_warmup = 120,
        thin = 6,
        seed = run,
        ...
      )
      shown <- grep("^r_.*[2-4],", names(truth), invert = TRUE, value = TRUE)
      extend <- \(v) c(v[shown], log_lik = sum(log_lik(v)$density(rows$y)))
      rowSums(apply(draws, 1, extend) < extend(truth))
    },
    ...
  )
  uniformity(ranks, 5)
}

group_truth <- function(family) {
  sigma <- if (family == "gaussian") stats::rgamma(1, 4, 4)
  unit <- c(sigma, 1)[[1]]
  a <- default_covariance(2)
  b <- default_covariance(1)
  named <- stats::setNames
  c(
    if (family == "cumulative") {
      named(sort(rnorm(2)), sprintf("threshold[%d]", 1:2))
    } else {
      c("(Intercept)" = rnorm(1))
    },
    x = rnorm(1),
    sigma = sigma,
    named(
      a$hypers * c(unit, unit, 1),
      c("sd_a__Intercept", "sd_a__x", "cor_a__Intercept__x")
    ),
    sd_b__Intercept = unit * b$hypers,
    named(
      c(unit * a$root %*% matrix(rnorm(10), 2)),
      sprintf("r_a[%d,%s]", rep(1:5, each = 2), c("Intercept", "x"))
    ),
    named(unit * b$hypers * rnorm(4), sprintf("r_b[%d,Intercept]", 1:4))
  )
}

# The same for a logit with five coefficients under the horseshoe.
horseshoe_calibration <- function(runs, ...) {
  ranks <- sapply(
    seq_len(runs),
    function(run, ...) {
      x <- matrix(rnorm(200), 40) + rnorm(40)
      # The prior depends on the outcome's mean, which is thus held at a half.
      repeat {
        scales <- c(
          abs(stats::rcauchy(1)) * 2 / 3 * 2 / sqrt(40),
          2 / sqrt(stats::rgamma(1, 2, 2))
        )
        beta <- rnorm(5) /
          sqrt((scales[[1]] * stats::rcauchy(5))^-2 + scales[[2]]^-2)
        truth <- c(rnorm(1), beta, scales)
        y <- rbinom(40, 1, plogis(cbind(1, x) %*% truth[1:6]))
        if (sum(y) == 20) break
      }
      draws <- ranking_draws(
        bayesgpu::fit_logit_gpu,
        x,
        y,
        prior = prior_horseshoe(2, slab_scale = 2, autoscale = FALSE),
        prior_intercept = prior_normal(),
        iter_warmup = 150,
        thin = 8,
        seed = run,
        ...
      )
      colSums(sweep(draws[, 1:8], 2, truth, `<`))
    },
    ...
  )
  uniformity(ranks, 5)
}

quick_groups <- function(
  ...,
  iter_sampling = 50,
  iter_warmup = 60,
  seed = 1,
  device = "cpu",
  refresh = 0
) {
  suppressWarnings(
    bayesgpu::fit_glm_gpu(
      ...,
      iter_sampling = iter_sampling,
      iter_warmup = iter_warmup,
      seed = seed,
      device = device,
      refresh = refresh
    ),
    classes = paste0("bayesgpu_", c("rhat", "ess", "divergence"), "_warning")
  )
}

# The largest z-score of a difference between two fits' means or sds.
largest_difference <- function(one, other) {
  figures <- function(fit) {
    apply(as.array(fit), 3, function(x) {
      errors <- suppressWarnings(
        c(posterior::mcse_mean(x), posterior::mcse_sd(x))
      )
      c(mean(x), stats::sd(x), errors^2)
    })
  }
  a <- figures(one)
  b <- figures(other)
  max(abs(a - b)[1:2, ] / sqrt((a + b)[3:4, ]))
}

# `lp__` less `log_density(draw)` at some draws, which must not vary.
expect_log_density <- function(fit, log_density, tolerance = 1e-7) {
  draws <- posterior::as_draws_matrix(fit)
  gaps <- vapply(
    round(seq(1, nrow(draws), length.out = 12)),
    function(i) {
      draw <- stats::setNames(as.vector(draws[i, ]), colnames(draws))
      draw[["lp__"]] - log_density(draw)
    },
    0
  )
  testthat::expect_lt(diff(range(gaps)), tolerance)
}
