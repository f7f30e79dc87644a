# Divergences on the eight schools, beside Stan's non-centred model, at an
# `adapt_delta` of 0.8. Needs rstan.
# Usage: Rscript bench/eight-schools.R
source("bench/common.R")
folder <- Sys.getenv("BAYESGPU_REFERENCE", "../shared/reference")
schools <- read.csv(file.path(folder, "eight_schools_noncentered/data.csv"))
model <- rstan::stan_model(
  model_code = "
  data { vector[8] y; vector[8] se; }
  parameters { real mu; real<lower=0> tau; vector[8] z; }
  model {
    mu ~ normal(0, 5);
    tau ~ cauchy(0, 5);
    z ~ normal(0, 1);
    y ~ normal(mu + tau * z, se);
  }"
)
counts <- suppressWarnings(sapply(1:50, function(seed) {
  ours <- fit_glm_gpu(
    y ~ (1 | school),
    schools,
    se = se,
    prior_intercept = prior_normal(0, 5),
    prior_group = prior_cauchy(0, 5),
    seed = seed,
    device = "cpu"
  )
  theirs <- rstan::sampling(
    model,
    schools[c("y", "se")],
    seed = seed,
    refresh = 0
  )
  c(fit_info(ours)$divergences, rstan::get_num_divergent(theirs))
}))
report("Stan's divergences in 50 fits", sum(counts[2, ]))
report("Ours", sum(counts[1, ]), sum(counts[2, ]))
