# A gaussian model of 250,000 rows and 20 predictors on the CPU, beside lm().
source("bench/common.R")
x <- headline_problem()$x
data <- data.frame(x, y = 1 + 3 * x[, 1] - 2 * x[, 2] + rnorm(nrow(x)))

ours <- function() fit_glm_gpu(y ~ ., data, device = "cpu", refresh = 0)
times <- median_seconds(ours = ours, peer = \() lm(y ~ ., data), runs = 9)
fit <- ours()
cat("Device:", fit_info(fit)$device, "\n")
report("Fit, median of nine, s", times[["ours"]])
report("lm(), median of nine, s", times[["peer"]])
report("Fit over lm()", times[["ours"]] / times[["peer"]], 2)
report("Lowest bulk ESS", lowest_ess(fit))
print(round(fit_info(fit)$seconds, 4))
