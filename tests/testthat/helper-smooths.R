# Smooths and maps: their posteriors by other means.

# The neighbours of a grid's cells, as a plain matrix.
grid_neighbours <- function(rows, columns) {
  cells <- expand.grid(seq_len(rows), seq_len(columns))
  (as.matrix(stats::dist(cells)) == 1) * 1
}

# A grid of 42, a chain of 3 and an island. Only the grid's zero sum is too long
# for the sparse factor.
broken_map <- function() {
  parts <- list(grid_neighbours(7, 6), grid_neighbours(3, 1), matrix(0))
  w <- as.matrix(Matrix::bdiag(parts))
  `dimnames<-`(w, rep(list(paste0("a", seq_len(nrow(w)))), 2))
}

# Of a scaled intrinsic autoregression, whose connected `parts` have these
# sizes.
icar_covariance <- function(w, parts) {
  blocks <- lapply(split(seq_len(nrow(w)), rep(seq_along(parts), parts)), \(i) {
    if (length(i) == 1) {
      return(matrix(1))
    }
    own <- MASS::ginv(diag(rowSums(w[i, i])) - w[i, i])
    own / exp(mean(log(diag(own))))
  })
  as.matrix(Matrix::bdiag(blocks))
}

# mgcv's own columns: the `free` ones, and a list of the `penalised`.
mgcv_columns <- function(formula, data) {
  smooth <- mgcv::smoothCon(
    mgcv::interpret.gam(formula)$smooth.spec[[1]],
    data,
    absorb.cons = TRUE,
    diagonal.penalty = TRUE,
    modCon = 3
  )[[1]]
  parts <- mgcv::smooth2random(smooth, names(data), type = 2)
  list(free = parts$Xf, penalised = unname(parts$rand))
}

# The posterior of a linear model over a `grid` of its scales, with all else
# integrated out. `signal(row of the grid)` is the prior covariance of the rows'
# means. Returns the `mean` and `sd` of each scale, and then of each row's mean.
linear_quadrature <- function(y, grid, signal, log_prior) {
  each <- apply(grid, 1, function(scales) {
    scales <- as.list(scales)
    prior <- signal(scales)
    root <- chol(prior + diag(scales$sigma^2, length(y)))
    z <- backsolve(root, cbind(y, prior), transpose = TRUE)
    mean <- c(crossprod(z[, -1], z[, 1]))
    c(
      log_prior(scales) - sum(log(diag(root))) - sum(z[, 1]^2) / 2,
      mean,
      mean^2 + diag(prior) - colSums(z[, -1]^2)
    )
  })
  weights <- proportions(exp(each[1, ] - max(each[1, ])))
  moments <- matrix(each[-1, ] %*% weights, ncol = 2)
  mean <- c(colSums(weights * grid), moments[, 1])
  squares <- c(colSums(weights * grid^2), moments[, 2])
  list(mean = unname(mean), sd = unname(sqrt(squares - mean^2)))
}

# The largest z-score of these `scales`, and of the linear predictors of some
# `rows`, against `linear_quadrature()`.
quadrature_z <- function(fit, scales, rows, exact) {
  draws <- cbind(as.matrix(fit, pars = scales), posterior_linpred(fit)[, rows])
  dim(draws) <- c(dim(fit$draws)[1:2], ncol(draws))
  own <- c(seq_along(scales), length(scales) + rows)
  max(abs(z_scores(draws, exact$mean[own], exact$sd[own])))
}

# Slopes and the intercept are normal(0, 1), and sigma and each sd
# exponential(1).
unit_glm <- function(..., prior_group = prior_exponential(1), refresh = 0) {
  bayesgpu::fit_glm_gpu(
    ...,
    prior = prior_normal(0, 1),
    prior_intercept = prior_normal(0, 1),
    prior_group = prior_group,
    center = FALSE,
    refresh = refresh
  )
}

# P-values for the ranks of the true values, in small Poisson models with a
# smooth, a BYM2 term or related levels.
tied_calibration <- function(kind, runs, ...) {
  w <- grid_neighbours(3, 4)
  rows <- data.frame(x = seq(0, 1, length.out = 12), area = 1:12)
  kin <- 0.8^as.matrix(stats::dist(1:12))
  basis <- mgcv_columns(~ s(x, k = 5, bs = "cr"), rows)
  formula <- switch(
    kind,
    smooth = y ~ s(x, k = 5, bs = "cr"),
    map = y ~ car(w, gr = area, type = "bym2"),
    kin = y ~ (1 | gr(area, cov = kin))
  )
  ranks <- sapply(seq_len(runs), function(run) {
    scales <- c(stats::rexp(1, 2), if (kind == "map") stats::runif(1))
    covariance <- switch(
      kind,
      smooth = tcrossprod(basis$free) +
        scales^2 * tcrossprod(basis$penalised[[1]]),
      map = scales[[1]]^2 *
        (diag(1 - scales[[2]], 12) + scales[[2]] * icar_covariance(w, 12)),
      kin = scales^2 * kin
    )
    eta <- stats::rnorm(1) + MASS::mvrnorm(1, numeric(12), covariance)
    rows$y <- stats::rpois(12, exp(eta))
    fit <- suppressWarnings(unit_glm(
      formula,
      rows,
      "poisson",
      prior_group = prior_exponential(2),
      chains = 1,
      iter_sampling = 19 * 6,
      thin = 6,
      device = "cpu",
      threads = 1,
      ...
    ))
    draws <- as.matrix(fit, regex_pars = "^(sd|rho)")
    draws <- cbind(draws, posterior_linpred(fit)[, c(1, 6)])
    rowSums(t(draws) < c(scales, eta[c(1, 6)]))
  })
  uniformity(ranks, 5)
}
