# The negative binomial beside MASS::glm.nb(), and beta beside glmmTMB, on the
# CPU, with 100,000 rows and 10 predictors.
# Usage: Rscript bench/point-estimates.R
source("bench/common.R")

peers <- list(
  neg_binomial_2 = \(data) MASS::glm.nb(y ~ ., data),
  beta = function(data) {
    formula <- reformulate(setdiff(names(data), "y"), "y")
    glmmTMB::glmmTMB(formula, data, glmmTMB::beta_family())
  }
)
for (family in names(peers)) {
  data <- as.data.frame(simulate_family(family, 1e5, 10))
  ours <- \() fit_glm_gpu(y ~ ., data, family, device = "cpu", seed = 1)
  fit <- ours()
  times <- median_seconds(ours, \() peers[[family]](data), runs = 3)
  cat(family, "on", fit_info(fit)$device, "by", fit_info(fit)$algorithm, "\n")
  report("Fit, s", times[[1]])
  report("Peer, s", times[[2]])
  report("Fit over peer", times[[1]] / times[[2]], 1)
  report("Lowest bulk ESS", lowest_ess(fit), 3000, at_least = TRUE)
  print(round(fit_info(fit)$seconds, 2))
}
