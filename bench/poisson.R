# A Poisson regression of the headline's size, on the CPU, beside glm().
# Usage: Rscript bench/poisson.R
source("bench/common.R")
x <- headline_problem()$x
y <- rpois(nrow(x), exp(0.5 * x[, 1] - 0.3 * x[, 2] + 1))

run <- function() {
  fit_glm_gpu_xy(x, y, family = poisson(), device = "cpu", refresh = 0)
}
fit <- run()
cat("Device:", fit_info(fit)$device, "\n")
times <- median_seconds(ours = run, peer = \() glm(y ~ x, family = poisson()))
report("Fit, median of five, s", times[["ours"]])
report("glm(), median of five, s", times[["peer"]])
report("Fit over glm()", times[["ours"]] / times[["peer"]], 1)
report("Lowest bulk ESS", lowest_ess(fit), 3000, at_least = TRUE)
print(round(fit_info(fit)$seconds, 3))
print(signif(unlist(fit_info(fit)[independence_fields]), 3))
