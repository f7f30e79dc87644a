# What the benchmarks share. They run from the repository's root, on Linux.
library(bayesgpu)

headline_problem <- function(n = 250000, k = 20) {
  set.seed(1)
  x <- rnorm(n * k)
  dim(x) <- c(n, k)
  list(x = x, y = rbinom(n, 1, plogis(3 * x[, 1] - 2 * x[, 2] + 1)))
}

`%||%` <- function(x, y) if (is.null(x)) y else x

seconds <- function(code) system.time(code)[["elapsed"]]

# The first command-line argument, or else the GPU if there is one.
chosen_device <- function() {
  c(commandArgs(TRUE), if (any(gpu_devices()$auto)) "gpu" else "cpu")[[1]]
}

report <- function(what, figure, target = NULL, at_least = FALSE) {
  verdict <- if (!is.null(target)) {
    sprintf(
      "  (target %s: %s)",
      target,
      if (if (at_least) figure >= target else figure <= target) {
        "met"
      } else {
        "MISSED"
      }
    )
  }
  cat(sprintf("%-52s %9.4g", what, figure), verdict, "\n", sep = "")
}

independence_fields <- c(
  "acceptance",
  "pareto_k",
  "steps_per_draw",
  "rows_per_step",
  "lp_error"
)

lowest_ess <- function(fit) min(fit$convergence$ess_bulk)

# A field of /proc/self/status, in bytes.
process_memory <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  1024 * as.numeric(gsub("\\D", "", line))
}

reset_peak_memory <- function() {
  gc()
  writeLines("5", "/proc/self/clear_refs")
}

# The median time of each function, over runs taken in turns, since a shared
# machine's speed drifts.
median_seconds <- function(..., runs = 5) {
  functions <- list(...)
  times <- replicate(runs, vapply(functions, \(run) seconds(run()), 0))
  apply(times, 1, median)
}

# Of a mean or an sd, on both arrays' Monte Carlo errors.
largest_z <- function(ours, theirs) {
  figures <- function(draws) {
    apply(draws, 3, \(x) {
      c(mean(x), sd(x), posterior::mcse_mean(x), posterior::mcse_sd(x))
    })
  }
  a <- figures(ours)
  b <- figures(theirs)
  max(abs(a[1:2, ] - b[1:2, ]) / sqrt(a[3:4, ]^2 + b[3:4, ]^2))
}

# The arguments that give rstanarm's default priors, as NEWS.md lists them.
rstanarm_priors <- function(formula, data, family) {
  family <- if (is.character(family)) list(family = family) else family
  gaussian <- family$family == "gaussian"
  y <- if (gaussian) eval(formula[[2]], data)
  width <- if (identical(family$link, "probit")) 3.989 else 2.5
  level <- if (gaussian && family$link == "identity") mean(y) else 0
  list(
    prior = prior_normal(0, width, autoscale = TRUE),
    prior_intercept = prior_normal(level, width, autoscale = TRUE),
    prior_aux = if (!family$family %in% c("binomial", "poisson")) {
      prior_exponential(if (gaussian) 1 / sd(y) else 1)
    },
    prior_group = if ("|" %in% all.names(formula)) prior_decov()
  )
}

fit_as_rstanarm <- function(formula, data, family, ...) {
  others <- rstanarm_priors(formula, data, family)
  others[...names()] <- list(...)
  do.call(fit_glm_gpu, c(list(formula, data, family, refresh = 0), others))
}

# Outcomes of one family, whose linear predictor has an sd of a half.
simulate_family <- function(family, n, k) {
  set.seed(1)
  x <- matrix(rnorm(n * k), n)
  eta <- 0.5 + drop(x %*% rep(0.5 / sqrt(k), k))
  share <- plogis(eta)
  y <- switch(
    family,
    gaussian = rnorm(n, exp(eta)),
    binomial = rbinom(n, 1, share),
    poisson = rpois(n, exp(eta)),
    neg_binomial_2 = rnbinom(n, 2, mu = exp(eta + 1)),
    Gamma = ,
    inverse.gaussian = ,
    lognormal = rgamma(n, 3, 3 / exp(eta)),
    student = eta + rt(n, 5),
    beta = rbeta(n, 12 * share, 12 * (1 - share)),
    cumulative = ordered(findInterval(eta + rlogis(n), c(-1, 0.5, 2))),
    categorical = factor(rbinom(n, 2, share))
  )
  list(x = x, y = y)
}

simulate_groups <- function(n, levels) {
  set.seed(1)
  data <- data.frame(x = rnorm(n), g = sample(levels, n, replace = TRUE))
  data$eta <- 0.5 * data$x + rnorm(levels, 0, 0.7)[data$g]
  data$y <- rbinom(n, 1, plogis(data$eta))
  data
}
