# Poststratification on the CPU, and the headline problem's marginal likelihood.
# Usage: Rscript bench/answers.R gpu|cpu
source("bench/common.R")
device <- chosen_device()

set.seed(1)
levels <- list(
  state = 1:50,
  age = 1:10,
  education = 1:8,
  income = 1:5,
  race = 1:5,
  sex = 1:2
)
cells <- expand.grid(lapply(levels, factor))
cells$people <- rexp(nrow(cells))
asked <- cells[sample(nrow(cells), 10000), ]
asked$yes <- rbinom(
  10000,
  1,
  plogis(rnorm(50, 0, 0.5)[asked$state] + as.integer(asked$age) / 10)
)
fit <- fit_glm_gpu(
  yes ~ sex + income + (1 | state) + (1 | age) + (1 | education) + (1 | race),
  asked,
  binomial(),
  seed = 1,
  device = "cpu",
  refresh = 0
)
reset_peak_memory()
time <- seconds(average_prediction(
  fit,
  "state",
  cells,
  "people",
  device = "cpu"
))
report("4,000 draws over 200,000 cells, s", time, 5)
report("  The process's peak, MB", process_memory("VmHWM") / 1e6, 500)

problem <- headline_problem()
unit <- prior_normal(0, 1)
fit <- fit_logit_gpu(
  problem$x,
  problem$y,
  prior = unit,
  prior_intercept = unit,
  seed = 1,
  device = device
)
cat("The marginal likelihood on", fit_info(fit)$device, "\n")
report("  Its error", marginal_likelihood(fit, seed = 1)$mcse, 0.02)
time <- seconds(marginal_likelihood(fit, seed = 1))
report("  A later call, s", time, if (device != "cpu") 0.5)
