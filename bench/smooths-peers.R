# Smooths and maps beside brms, under the same priors: agreement on real data,
# and speed on 3,000 areas. Needs brms with a compiler, spData and spdep.
# Usage: Rscript bench/smooths-peers.R gpu|cpu
source("bench/common.R")
device <- chosen_device()
options(mc.cores = 2)

# Slopes are normal(0, `unit`), centred intercepts too, and sigma and each sd
# exponential with that mean. Those of a formula for sigma have a unit of 5.
# Returns each one's lowest bulk ESS for a second, without brms's compiling.
beside <- function(label, formula, data, family, unit, data2 = list(), ...) {
  units <- c(mu = unit, if (length(formula$pforms) > 0) c(sigma = 5))
  normals <- lapply(units, \(one) prior_normal(0, one))
  time <- seconds(
    fit <- fit_glm_gpu(
      formula,
      data,
      family,
      data2 = data2,
      prior = normals,
      prior_intercept = normals,
      prior_aux = if (is.null(normals$sigma) && family$family == "gaussian") {
        prior_exponential(1 / unit)
      },
      prior_group = lapply(units, \(one) prior_exponential(1 / one)),
      seed = 1,
      device = device
    )
  )
  priors <- brms::get_prior(formula, data, family, data2 = data2)
  priors <- priors[!nzchar(priors$coef) & priors$class != "rhocar", ]
  own <- units[1 + nzchar(priors$dpar)]
  priors$prior <- ifelse(
    priors$class %in% c("b", "Intercept"),
    sprintf("normal(0, %g)", own),
    sprintf("exponential(%g)", 1 / own)
  )
  peer <- brms::brm(
    formula,
    data,
    family,
    priors,
    data2 = data2,
    seed = 1,
    refresh = 0,
    ...
  )
  # A basis's signs are arbitrary, so the rows' means stand for its
  # coefficients.
  rows <- data[round(seq(1, nrow(data), length.out = 10)), ]
  figures <- function(model, names) {
    draws <- cbind(
      as.matrix(model)[, names],
      posterior_linpred(model, newdata = rows)
    )
    array(draws, c(nrow(draws) / 4, 4, ncol(draws)))
  }
  names <- grep("^(sd|rho|sigma$)", names(coef(fit)), value = TRUE)
  ours <- figures(fit, names)
  theirs <- figures(peer, names)
  cat(label, "\n")
  report("  Largest z", largest_z(ours, theirs), 4)
  main <- \(model) {
    posterior::subset_draws(
      posterior::as_draws(model),
      "^(b_|[(]Int|x$|sd|rho)",
      regex = TRUE
    )
  }
  ess <- vapply(
    list(fit, peer),
    \(model) {
      min(apply(posterior::as_draws_array(main(model)), 3, posterior::ess_bulk))
    },
    0
  )
  times <- c(time, sum(rstan::get_elapsed_time(peer$fit)) / 2)
  report("  Our seconds", times[[1]])
  report("  Our lowest bulk ESS", ess[[1]], 1000, TRUE)
  report("  brms's seconds on two cores", times[[2]])
  report("  brms's lowest bulk ESS", ess[[2]])
  invisible(ess / times)
}

careful <- list(adapt_delta = 0.99, max_treedepth = 12)
crash <- MASS::mcycle
beside(
  "A smooth",
  brms::bf(accel ~ s(times)),
  crash,
  gaussian(),
  500,
  control = careful
)
beside(
  "A smooth for sigma too",
  brms::bf(accel ~ s(times), sigma ~ s(times)),
  crash,
  gaussian(),
  500,
  control = careful
)

named <- function(neighbours) {
  w <- spdep::nb2mat(neighbours, style = "B")
  list(w = array(w, dim(w), rep(list(seq_len(nrow(w))), 2)))
}
counts <- brms::bf(
  y ~ x + offset(log(expected)) + car(w, gr = area, type = "bym2")
)
deaths <- with(
  spData::nc.sids,
  data.frame(
    area = seq_along(SID74),
    y = SID74,
    x = NWBIR74 / BIR74,
    expected = BIR74 * sum(SID74) / sum(BIR74)
  )
)
beside(
  "Infant deaths in North Carolina",
  counts,
  deaths,
  poisson(),
  2,
  named(spData::ncCR85.nb)
)

set.seed(1)
areas <- data.frame(
  area = 1:3000,
  x = rnorm(3000),
  expected = rgamma(3000, 4, 0.5)
)
effects <- c(outer(sin(1:50 / 8), cos(1:60 / 11))) / 2 + rnorm(3000, 0, 0.2)
areas$y <- rpois(3000, areas$expected * exp(effects + 0.2 * areas$x))
rates <- beside(
  "3,000 areas",
  counts,
  areas,
  poisson(),
  2,
  named(spdep::cell2nb(60, 50))
)
report("  Our ESS a second over Stan's", rates[[1]] / rates[[2]], 20, TRUE)
