# Priors as normalised densities. `priors` has the columns of `core_priors()`,
# and a prior's kernel is `Prior::own_terms()` in src/model/prior.h.

# In the order of the core's `Distribution`. Each has the logarithms of its
# `kernel` at a standardised z, of that one's integral, and of the chance
# `above` z.
prior_kinds <- list(
  normal = list(
    kernel = \(z, shape) -z^2 / 2,
    log_total = \(shape) log(2 * pi) / 2,
    above = \(z, shape) stats::pnorm(-z, log.p = TRUE)
  ),
  student = list(
    kernel = \(z, shape) -(shape + 1) / 2 * log1p(z^2 / shape),
    log_total = \(shape) log(shape) / 2 + lbeta(shape / 2, 0.5),
    above = \(z, shape) stats::pt(-z, shape, log.p = TRUE)
  ),
  laplace = list(
    kernel = \(z, shape) -abs(z),
    log_total = \(shape) log(2),
    above = \(z, shape) ifelse(z > 0, -z - log(2), log1p(-exp(-abs(z)) / 2))
  ),
  gamma = list(
    kernel = \(z, shape) (shape - 1) * log(z) - z,
    log_total = lgamma,
    above = \(z, shape) {
      stats::pgamma(z, shape, lower.tail = FALSE, log.p = TRUE)
    }
  )
)

# One row of `priors`. A flat prior has no `kind`, and nor has a beta.
read_prior_row <- function(row) {
  list(
    kind = prior_kinds[row[[1]]][1][[1]],
    is_beta = row[[1]] == 5,
    z = \(x) (x - row[[2]]) * row[[3]],
    rate = row[[3]],
    shape = row[[4]]
  )
}

prior_kernel <- function(row, x) {
  prior <- read_prior_row(row)
  if (prior$is_beta) {
    return((prior$shape - 1) * log(x) + (prior$rate - 1) * log1p(-x))
  }
  if (is.null(prior$kind)) 0 * x else prior$kind$kernel(prior$z(x), prior$shape)
}

# Of the kernel's integral between these `ends`; or 0, for a flat prior.
prior_log_mass <- function(row, ends) {
  prior <- read_prior_row(row)
  if (is.null(prior$kind)) {
    return(if (prior$is_beta) lbeta(prior$shape, prior$rate) else 0)
  }
  tails <- prior$kind$above(prior$z(ends), prior$shape)
  prior$kind$log_total(prior$shape) -
    log(prior$rate) +
    tails[[1]] +
    log1p(-exp(tails[[2]] - tails[[1]]))
}

# For each row of a fit's prior table. Thresholds are cut off where they would
# not rise, which the first one's counts for all.
prior_log_masses <- function(fit) {
  table <- fit$model$prior_table
  priors <- core_priors(table)
  roles <- fit$model$roles[match(table$variable, fit$model$variables)]
  free <- base_role(roles) %in% fixed_roles
  share <- roles %in% c(fitted_family(fit)$shares, "rho")
  ends <- cbind(ifelse(free, -Inf, 0), ifelse(share, 1, Inf))
  masses <- vapply(
    seq_along(roles),
    \(j) prior_log_mass(priors[j, ], ends[j, ]),
    0
  )
  cuts <- which(roles == "threshold" & table$distribution != "flat")
  if (length(cuts) > 1) {
    masses[cuts[[1]]] <- masses[cuts[[1]]] + log_chance_to_rise(priors[cuts, ])
  }
  masses
}

# That independent draws of these priors come in rising order. If they differ,
# it is summed over cells that are narrow beside each one's scale.
log_chance_to_rise <- function(priors) {
  if (nrow(unique(priors)) == 1) {
    return(-lfactorial(nrow(priors)))
  }
  steps <- sinh(seq(-14, 14, length.out = 4001))
  edges <- sort(outer(steps, 1 / priors[, 3]) + rep(priors[, 2], each = 4001))
  below <- 1
  for (j in seq_len(nrow(priors))) {
    prior <- read_prior_row(priors[j, ])
    cells <- -diff(exp(prior$kind$above(prior$z(edges), prior$shape))) * below
    below <- cumsum(cells) - cells / 2
  }
  log(sum(cells))
}

# What the core's log prior lacks of a normalised density in its coordinates.
core_prior_constant <- function(fit, model, core) {
  masses <- prior_log_masses(fit)
  is_sd <- prior_parameters(model)$role == "sd"
  if (isTRUE(model$priors$sd$joint)) {
    masses <- masses[!is_sd]
  }
  # The core's coefficients are the user's times their columns' scales.
  slopes <- length(model$data$scale) -
    effect_count(model) / length(model$linear_predictors)
  scales <- sum(log(model$data$scale[seq_len(slopes)]))
  pools <- vapply(core$hierarchy$pools, pool_log_mass, 0)
  length(core$hierarchy$bym2) *
    log(2) -
    sum(masses, pools) -
    length(model$linear_predictors) * scales
}

# Of its normals' kernel, its correlations' and any joint prior of its sds; see
# `term_log_prior()` in src/model/covariance.cpp.
pool_log_mass <- function(pool) {
  of_term <- function(term) {
    width <- term$width
    columns <- seq_len(width - 1)
    sum((width - columns) * lbeta((width - columns + 1) / 2, 0.5)) +
      term$joint *
        (prior_log_mass(term$priors[1, ], c(0, Inf)) +
          width * log(width / 2) +
          log(2) -
          lgamma(width))
  }
  tied <- if (!is.null(pool$structure)) {
    cpp_log_determinant(pool$structure, pool$levels)
  }
  pool$width *
    (pool$levels * log(2 * pi) - sum(tied)) /
    2 +
    sum(vapply(pool$terms, of_term, 0))
}

#' The log prior density of each draw
#'
#' The sum over the rows of [prior_summary()][prior_summary.bayesgpu_fit], each
#' normalised, and at the predictors' means where it is centred. Like brms's
#' `lprior`, it leaves out the normal densities of group effects, areas and
#' smooths given their sds. Flat priors and uniform correlations add nothing. A
#' horseshoe and `prior_decov()` are refused.
#'
#' @param fit A [bayesgpu_fit].
#' @return A value for each draw.
#' @seealso [other_packages], for priorsense.
#' @examples
#' head(log_prior(fit_glm_gpu(mpg ~ wt, mtcars, device = "cpu")))
#' @export
log_prior <- function(fit) {
  fit <- check_fit(fit)
  priors <- fit$model$priors
  if (is_horseshoe(priors$beta) || isTRUE(priors$sd$joint)) {
    abort_input("There is no log prior for a horseshoe or `prior_decov()`.")
  }
  values <- prior_values(fit)
  rows <- core_priors(fit$model$prior_table)
  kernels <- lapply(seq_len(nrow(rows)), \(j) {
    prior_kernel(rows[j, ], values[, j])
  })
  unname(Reduce(`+`, kernels)) - sum(prior_log_masses(fit))
}

# The draws of what each row of the prior table is the prior of.
prior_values <- function(fit) {
  table <- fit$model$prior_table
  values <- named_draws(fit, table$variable)
  roles <- fit$model$roles[match(table$variable, fit$model$variables)]
  means <- fit$model$prior_means %||%
    prior_means(prepare_refit(fit, fitted_cases(fit), "cpu", list())$model)
  slopes <- values[, roles == "beta", drop = FALSE]
  count <- fit$model$predictors
  shifts <- slopes %*%
    kronecker(diag(ncol(slopes) / max(count, 1)), cbind(means[seq_len(count)]))
  if (count > 0) {
    values[, roles == "alpha"] <- values[, roles == "alpha"] +
      c(shifts)[any(roles == "alpha")]
    values[, roles == "threshold"] <- values[, roles == "threshold"] - c(shifts)
  }
  others <- which(base_role(roles) != roles)
  for (j in others[base_role(roles[others]) == "alpha"]) {
    own <- role_dpar(roles[others]) == role_dpar(roles[[j]])
    shift <- values[, others[own], drop = FALSE] %*% means[count + which(own)]
    values[, j] <- values[, j] + shift
  }
  for (set in fit_sets(fit)) {
    centres <- effect_centres(set, fit$model$priors$sd$centres)
    if (any(centres != 0)) {
      values[, intercept_sds(set)] <- sd_at_centres(fit, set, centres)
    }
  }
  values
}

sd_at_centres <- function(fit, set, centres) {
  at <- replace(centres, plain_effects(set) == "Intercept", 1)
  covariances <- with_covariances(variation_draws(fit, set))$cov
  sqrt(matrix(covariances, nrow(covariances)) %*% c(tcrossprod(at)))
}
