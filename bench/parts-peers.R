# Posteriors beside brms's, from the same `bf()` and priors, on real data. Needs
# brms with a compiler, AER, pscl and survival.
# Usage: Rscript bench/parts-peers.R gpu|cpu
source("bench/common.R")
device <- chosen_device()
options(mc.cores = 2)

# Slopes are normal(0, 1), centred intercepts normal(0, 5), and the `others`
# gamma(2, 0.5). Those are named by our name for each.
beside <- function(label, formula, data, family, others = character()) {
  dpars <- names(formula$pforms)
  each <- \(prior) sapply(c("mu", dpars), \(name) prior, simplify = FALSE)
  time <- seconds(
    fit <- fit_glm_gpu(
      formula,
      data,
      family,
      prior = each(prior_normal(0, 1)),
      prior_intercept = each(prior_normal(0, 5)),
      prior_aux = lapply(others, \(name) prior_gamma(2, 0.5)),
      seed = 1,
      device = device
    )
  )
  priors <- c(
    brms::set_prior("normal(0, 1)", "b", dpar = c("", dpars)),
    brms::set_prior("normal(0, 5)", "Intercept", dpar = c("", dpars))
  )
  for (name in others) {
    priors <- c(priors, brms::set_prior("gamma(2, 0.5)", name))
  }
  peer <- brms::brm(formula, data, family, priors, seed = 1, refresh = 0)
  names <- paste0("b_", gsub("[()]", "", names(coef(fit))))
  names[match(names(others), names(coef(fit)))] <- others
  cat(label, "\n")
  report("  Largest z", largest_z(as.array(fit), as.array(peer)[, , names]), 4)
  report("  Our seconds", time)
  report("  brms's, summed over chains", sum(rstan::get_elapsed_time(peer$fit)))
}

dataset <- function(name, package) {
  get(data(list = name, package = package, envir = environment()))
}

beside(
  "Zero-inflated counts of articles",
  brms::bf(art ~ fem + kid5 + ment, zi ~ ment),
  dataset("bioChemists", "pscl"),
  brms::zero_inflated_poisson()
)
beside(
  "A hurdle for visits to a doctor",
  brms::bf(visits ~ chronic + school, hu ~ chronic + insurance),
  dataset("NMES1988", "AER"),
  brms::hurdle_negbinomial(),
  c(phi = "shape")
)
beside(
  "The spread of wages",
  brms::bf(wage ~ education + experience, sigma ~ education),
  dataset("CPS1985", "AER"),
  brms::lognormal()
)
beside(
  "A tobit model of affairs",
  brms::bf(affairs | cens(side) ~ yearsmarried + rating),
  transform(dataset("Affairs", "AER"), side = -(affairs == 0)),
  gaussian(),
  c(sigma = "sigma")
)
beside(
  "Weibull survival with lung cancer",
  brms::bf(time | cens(2 - status) ~ age + sex),
  survival::lung,
  brms::weibull(),
  c(shape = "shape")
)
