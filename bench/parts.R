# Models with extra zeros, a second formula or censoring, by the default call:
# on the CPU beside their point estimates, and on a GPU at ten times the rows.
# Usage: Rscript bench/parts.R gpu|cpu
# The CPU's peers are glmmTMB and survival.
source("bench/common.R")
device <- chosen_device()
on_cpu <- device == "cpu"

set.seed(1)
n <- if (on_cpu) 1e5 else 1e6
x <- matrix(rnorm(n * if (on_cpu) 10 else 20), n)
eta <- c(x %*% rep_len(c(0.2, -0.1), ncol(x)))
rows <- data.frame(x)
predictors <- names(rows)
rows$count <- rnbinom(n, 2, mu = exp(1 + eta)) *
  (runif(n) > plogis(-1 + x[, 1] / 2 - x[, 2] / 3))
rows$size <- rnorm(n, eta, exp(0.3 * x[, 1] - 0.2 * x[, 3]))
times <- rweibull(n, 1.5, exp(eta))
rows$time <- pmin(times, rexp(n, 0.4))
rows$censored <- rows$time < times
model <- \(outcome) reformulate(predictors, str2lang(outcome))

timed <- function(label, formula, family, name, peer, target) {
  ours <- function() {
    fit_glm_gpu(formula, rows, family, seed = 1, device = device, refresh = 0)
  }
  fit <- ours()
  cat(label, "on", fit_info(fit)$device, "by", fit_info(fit)$algorithm, "\n")
  report("  Lowest bulk ESS", lowest_ess(fit), 2000, TRUE)
  if (!on_cpu) {
    return(report("  A later call, s", seconds(ours()), 2))
  }
  times <- median_seconds(ours, peer, runs = 3)
  report("  Whole call, s", times[[1]])
  report(paste0("  ", name, ", s"), times[[2]])
  report(paste("  Over", name), times[[1]] / times[[2]], target)
}

timed(
  "Zero-inflated negative binomial",
  list(model("count"), zi ~ X1 + X2 + X3),
  "zero_inflated_negbinomial",
  "glmmTMB()",
  \() glmmTMB::glmmTMB(model("count"), rows, glmmTMB::nbinom2, ~ X1 + X2 + X3),
  0.5
)
timed(
  "Gaussian with a formula for sigma",
  list(model("size"), sigma ~ X1 + X2 + X3),
  "gaussian",
  "glmmTMB()",
  \() glmmTMB::glmmTMB(model("size"), rows, dispformula = ~ X1 + X2 + X3),
  1
)
ours <- model("time | cens(censored)")
theirs <- model("survival::Surv(time, !censored)")
timed(
  "Weibull",
  ours,
  "weibull",
  "survreg()",
  \() survival::survreg(theirs, rows),
  4
)
timed("Cox", ours, "cox", "coxph()", \() survival::coxph(theirs, rows), 8)
