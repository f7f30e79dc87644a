# A sparse logistic regression with 20 non-zeros in each row. With `words`, the
# columns are indicators with Zipf's frequencies, as in text.
# Usage: Rscript bench/sparse.R gpu|cpu [normal|words] [ROWS] [COLUMNS]
source("bench/common.R")
given <- commandArgs(TRUE)
arguments <- replace(c("gpu", "normal", 1e6, 1e4), seq_along(given), given)
words <- arguments[[2]] == "words"
n <- as.numeric(arguments[[3]])
k <- as.numeric(arguments[[4]])

set.seed(1)
x <- Matrix::sparseMatrix(
  i = rep(seq_len(n), 20),
  j = sample.int(k, 20 * n, TRUE, if (words) 1 / (seq_len(k) + 10)),
  x = if (words) 1 else rnorm(20 * n),
  dims = c(n, k)
)
truth <- c(0.5, rnorm(k, sd = 0.25))
y <- rbinom(n, 1, plogis(truth[[1]] + as.vector(x %*% truth[-1])))

reset_peak_memory()
time <- seconds(
  fit <- fit_logit_gpu(x, y, seed = 1, device = arguments[[1]], refresh = 0)
)
peak <- process_memory("VmHWM")
info <- fit_info(fit)
cat("Device:", info$device, "\n")
report("Whole call, s", time, 60)
report("Lowest bulk ESS", lowest_ess(fit), 400, at_least = TRUE)
report("Peak memory of the process, X included, GB", peak / 1e9, 2)
report("Highest R-hat", max(fit$convergence$rhat))
report("Warm-up", info$iter_warmup)
report("Passes", info$passes)
errors <- (coef(fit) - truth) / summary(fit)$sd
report("Root mean square error, in posterior sds", sqrt(mean(errors^2)))
print(round(info$seconds, 3))
