# Posteriors beside rstanarm's on real data, and ordinal and categorical fits
# beside MASS::polr() and nnet::multinom() on large data. Needs those,
# AER and betareg.
# Usage: Rscript bench/peers.R gpu|cpu
source("bench/common.R")
device <- chosen_device()
options(mc.cores = 1)
ours <- function(...) {
  fit_glm_gpu(..., seed = 1, device = device, refresh = 0)
}

# The largest z-score of a mean or an sd, on both fits' Monte Carlo errors. Both
# use rstanarm's default priors.
beside_rstanarm <- function(label, formula, data, family) {
  time <- seconds(
    fit <- fit_as_rstanarm(
      formula,
      data,
      family,
      iter_sampling = 2500,
      seed = 1,
      device = device
    )
  )
  fitter <- rstanarm::stan_glm
  if (identical(family, "beta")) {
    fitter <- function(..., family) rstanarm::stan_betareg(..., link = "logit")
  }
  peer_time <- seconds(
    peer <- fitter(
      formula,
      data = data,
      family = family,
      iter = 3500,
      warmup = 1000,
      init_r = 0.1,
      seed = 1,
      refresh = 0
    )
  )
  stopifnot(apply(as.array(peer), 3, posterior::rhat) < 1.01)
  z <- largest_z(fit$draws[, , seq_along(coef(fit))], as.array(peer))
  cat(sprintf(
    "%-36s %5d rows, z %.1f, %5.2f s, rstanarm %6.1f s\n",
    label,
    nobs(fit),
    z,
    time,
    peer_time
  ))
  z
}

data("wells", "kidiq", "roaches", package = "rstanarm")
data("CPS1985", package = "AER")
counts <- y ~ sqrt(roach1) + treatment + senior + offset(log(exposure2))
switches <- switch ~ dist + arsenic + educ
wages <- wage ~ education + experience + gender
z <- c(
  beside_rstanarm(
    "gaussian, kidiq",
    kid_score ~ mom_hs * mom_iq,
    kidiq,
    gaussian()
  ),
  beside_rstanarm("gaussian log, CPS1985", wages, CPS1985, gaussian("log")),
  beside_rstanarm("binomial logit, wells", switches, wells, binomial()),
  beside_rstanarm(
    "binomial probit, wells",
    switches,
    wells,
    binomial("probit")
  ),
  beside_rstanarm(
    "binomial cloglog, esoph",
    cbind(ncases, ncontrols) ~ agegp + alcgp,
    esoph,
    binomial("cloglog")
  ),
  beside_rstanarm("poisson, roaches", counts, roaches, poisson()),
  beside_rstanarm(
    "neg_binomial_2, roaches",
    counts,
    roaches,
    rstanarm::neg_binomial_2()
  ),
  beside_rstanarm("Gamma log, CPS1985", wages, CPS1985, Gamma("log")),
  beside_rstanarm(
    "inverse.gaussian log, CPS1985",
    wages,
    CPS1985,
    inverse.gaussian("log")
  ),
  beside_rstanarm(
    "beta, swiss",
    I(Agriculture / 100) ~ Education + Catholic,
    swiss,
    "beta"
  )
)

# With this many rows, the posterior is the Gaussian at the maximum likelihood.
beside_estimate <- function(label, fit, peer, estimates, peer_time) {
  ours <- summary(fit)
  distance <- max(abs(ours$mean - estimates) / ours$sd)
  cat(sprintf(
    "%-24s %d rows, distance %.2f sd, sd ratios %s, %.1f s, peer %.1f s\n",
    label,
    nobs(fit),
    distance,
    paste(round(range(ours$sd / sqrt(diag(vcov(peer)))), 2), collapse = " to "),
    fit_info(fit)$seconds[["total"]],
    peer_time
  ))
  distance
}

data("Fertility", package = "AER")
mothers <- transform(
  Fertility,
  weeks = cut(work, c(-1, 0, 26, 51, 52), ordered_result = TRUE)
)
model <- weeks ~ morekids + I(age - 30) + afam + hispanic + other
distances <- vapply(
  c("logit", "probit"),
  function(link) {
    method <- sub("logit", "logistic", link)
    time <- seconds(
      peer <- MASS::polr(model, mothers, method = method, Hess = TRUE)
    )
    fit <- ours(model, mothers, "cumulative", link = link)
    beside_estimate(
      paste("polr(),", link),
      fit,
      peer,
      c(coef(peer), peer$zeta),
      time
    )
  },
  0
)
time <- seconds(
  peer <- nnet::multinom(
    model,
    mothers,
    Hess = TRUE,
    trace = FALSE,
    reltol = 1e-12
  )
)
fit <- ours(model, mothers, "categorical")
distances[["multinom"]] <- beside_estimate(
  "multinom()",
  fit,
  peer,
  c(t(coef(peer))),
  time
)
stopifnot(z < 4, distances < 0.2)
