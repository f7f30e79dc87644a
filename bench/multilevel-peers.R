# Multilevel and horseshoe posteriors beside rstanarm's, on real data, with its
# priors and each package's default settings. Needs rstanarm and lme4.
# Usage: Rscript bench/multilevel-peers.R gpu|cpu
source("bench/common.R")
device <- chosen_device()
options(mc.cores = 2)

# The fixed effects, then the groups' variances and covariances.
our_draws <- function(fit) {
  draws <- as.array(fit)
  names <- names(coef(fit))
  for (name in grep("^cor_", names, value = TRUE)) {
    parts <- strsplit(sub("^cor_", "sd_", name), "__")[[1]]
    sds <- draws[, , paste(parts[[1]], parts[2:3], sep = "__")]
    draws[, , name] <- draws[, , name] * sds[, , 1] * sds[, , 2]
  }
  sds <- grep("^sd_", names, value = TRUE)
  draws[, , sds] <- draws[, , sds]^2
  draws[, , names[!startsWith(names, "hs_")]]
}

# `matching` has rstanarm's name for each of our variances and covariances.
beside <- function(label, ours, theirs, matching = character()) {
  time <- seconds(fit <- suppressWarnings(ours))
  peer_time <- seconds(peer <- suppressWarnings(theirs))
  a <- our_draws(fit)
  names <- dimnames(a)[[3]]
  names[match(names(matching), names)] <- sprintf("Sigma[%s]", matching)
  b <- as.array(peer)[, , names]
  rate <- \(draws, time) min(apply(draws, 3, posterior::ess_bulk)) / time
  cat(label, "\n")
  report("  Largest z", largest_z(a, b), 4)
  report("  Our seconds", time)
  report("  rstanarm's", peer_time)
  report("  Our divergences", fit_info(fit)$divergences)
  report("  rstanarm's", rstan::get_num_divergent(peer$stanfit))
  report(
    "  ESS a second, over rstanarm's",
    rate(a, time) / rate(b, peer_time),
    20,
    TRUE
  )
}

both <- function(label, model, data, family, matching) {
  beside(
    label,
    fit_as_rstanarm(model, data, family, seed = 1, device = device),
    rstanarm::stan_glmer(model, data, family, seed = 1, refresh = 0),
    matching
  )
}
intercepts <- function(...) {
  setNames(
    sprintf("%s:(Intercept),(Intercept)", c(...)),
    sprintf("sd_%s__Intercept", c(...))
  )
}

# Neither package's loading is timed.
invisible(loadNamespace("rstanarm"))
invisible(loadNamespace("reformulas"))
both(
  "Random slopes, sleepstudy",
  Reaction ~ Days + (Days | Subject),
  lme4::sleepstudy,
  gaussian(),
  c(
    intercepts("Subject"),
    sd_Subject__Days = "Subject:Days,Days",
    cor_Subject__Intercept__Days = "Subject:Days,(Intercept)"
  )
)
both(
  "Counts, epil",
  y ~ lbase + trt + V4 + (1 | subject),
  MASS::epil,
  poisson(),
  intercepts("subject")
)
both(
  "Binomial, VerbAgg",
  r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item),
  lme4::VerbAgg,
  binomial(),
  intercepts("id", "item")
)

houses <- as.data.frame(scale(MASS::Boston))
beside(
  "Horseshoe, Boston",
  fit_as_rstanarm(
    medv ~ .,
    houses,
    gaussian(),
    prior = prior_horseshoe(4),
    seed = 1,
    device = device
  ),
  rstanarm::stan_glm(
    medv ~ .,
    data = houses,
    prior = rstanarm::hs(global_scale = 4 / 9 / sqrt(nrow(houses))),
    seed = 1,
    refresh = 0
  )
)
