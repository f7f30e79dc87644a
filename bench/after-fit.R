# What follows a fit: seconds, and the most memory that each call adds.
# Usage: Rscript bench/after-fit.R [device]. Needs loo; Fertility needs AER and
# bayesplot too.
source("bench/common.R")
device <- chosen_device()
invisible(loadNamespace("loo"))

measure <- function(what, run, target = NULL) {
  reset_peak_memory()
  before <- process_memory("VmRSS")
  first <- seconds(result <- run())
  added <- (process_memory("VmHWM") - before) / 1e6
  report(paste0(what, ", first call, s"), first, target)
  report(paste0(what, ", second call, s"), seconds(run()))
  report(paste0(what, ", added MB"), added, 500)
  invisible(result)
}

problem <- headline_problem()
fit <- fit_logit_gpu(problem$x, problem$y, device = device, seed = 1)
cat(fit_info(fit)$device, "\n")
on_gpu <- fit_info(fit)$device_type == "gpu"
ours <- measure("loo()", \() loo::loo(fit), if (on_gpu) 3 else 30)
means <- measure("predict()", \() predict(fit), if (on_gpu) 2 else 20)
measure("predictive_interval()", \() predictive_interval(fit))
measure("average_effect()", \() average_effect(fit, 1))
measure("kfold(), 10 folds", \() loo::kfold(fit))
if (on_gpu) {
  report(
    "loo() on this host's cores, s",
    seconds(loo::loo(fit, device = "cpu"))
  )
  report(
    "predict() on this host's cores, s",
    seconds(predict(fit, device = "cpu"))
  )
}

# The peers hold the whole matrix, so they get one row in fifty.
some <- seq(1, nrow(problem$x), by = 50)
whole <- log_lik(fit, problem$x[some, ], y = problem$y[some], device = "cpu")
time <- seconds(theirs <- loo::loo(whole, r_eff = rep(1, length(some))))
report("The loo package on 1 row in 50, one core, s", time)
report(
  "Largest difference from it, in any figure",
  max(abs(ours$pointwise[some, ] - theirs$pointwise))
)
whole <- posterior_epred(fit, problem$x[some, ], device = "cpu")
time <- seconds(ends <- apply(whole, 2, quantile, c(0.025, 0.975)))
report("quantile() on 1 row in 50, s", time)
report("Largest difference from it", max(abs(t(means[some, 3:4]) - ends)))
rm(whole)

if (
  all(nzchar(c(
    system.file(package = "AER"),
    system.file(package = "bayesplot")
  )))
) {
  mothers <- get(data("Fertility", package = "AER"))
  model <- morekids ~ gender1 * gender2 + age + afam + hispanic + other
  fit <- fit_glm_gpu(model, mothers, binomial(), device = device, refresh = 0)
  invisible(loadNamespace("bayesplot"))
  pdf(NULL)
  measure("Fertility, loo()", \() loo::loo(fit), 5)
  measure("Fertility, pp_check()", \() print(bayesplot::pp_check(fit)), 5)
  measure(
    "Fertility, pp_check() by age",
    \() print(bayesplot::pp_check(fit, stat = mean, group = "age")),
    5
  )
  measure(
    "Fertility, average_effect()",
    \() average_effect(fit, "age", by = "afam"),
    5
  )
}
