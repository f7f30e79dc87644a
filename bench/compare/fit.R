# One R peer's fits, in a process of their own, for bench/compare.R.
# Usage: Rscript bench/compare/fit.R PEER JOB.rds FITS.rds
source("bench/common.R")
arguments <- commandArgs(TRUE)
job <- readRDS(arguments[[2]])

version_of <- function(package) paste(package, packageVersion(package))

fit_bayesgpu <- function(algorithm, seed, compilation) {
  time <- seconds(
    fit <- fit_logit_gpu(
      job$x,
      job$y,
      chains = 4,
      iter_sampling = 1000,
      prior = prior_normal(0, 1),
      prior_intercept = prior_normal(0, 1),
      center = FALSE,
      seed = seed,
      algorithm = algorithm,
      device = job$device,
      precision = "double",
      refresh = 0
    )
  )
  info <- fit_info(fit)
  # fmt: skip
  draws <- fit$draws[, , seq_along(coef(fit))]
  list(
    seconds = time,
    memory = process_memory("VmHWM"),
    draws = draws,
    version = version_of("bayesgpu"),
    device_type = info$device_type,
    device = info$device,
    algorithm = info$algorithm,
    compilation = if (info$backend == "opencl") compilation else "none"
  )
}

# The first call starts the device and builds the kernels.
two_calls <- function(algorithm, seeds) {
  first <- fit_bayesgpu(algorithm, seeds[[1]], "included")
  # Where the peak cannot be reset, the second call's covers both.
  try(reset_peak_memory(), silent = TRUE)
  list(first, fit_bayesgpu(algorithm, seeds[[2]], "excluded"))
}

fit_glm <- function() {
  time <- seconds(fit <- glm(job$y ~ job$x, family = binomial()))
  list(
    seconds = time,
    memory = process_memory("VmHWM"),
    estimates = coef(fit),
    version = version_of("stats"),
    device_type = "cpu",
    device = "CPU",
    algorithm = "irls",
    compilation = "none"
  )
}

# rstanarm puts `prior_intercept` on the centred intercept. With a column of
# ones in its place it centres nothing. `adapt_delta` is the other samplers',
# not its own slower 0.95, and it is spared its predictive check.
fit_rstanarm <- function() {
  loadNamespace("rstanarm")
  data <- data.frame(y = job$y, one = 1, job$x)
  time <- seconds(
    fit <- rstanarm::stan_glm(
      y ~ 0 + .,
      family = binomial(),
      data = data,
      prior = rstanarm::normal(0, 1, autoscale = FALSE),
      adapt_delta = 0.8,
      mean_PPD = FALSE,
      chains = 4,
      cores = 4,
      warmup = 1000,
      iter = 2000,
      seed = 1,
      refresh = 0
    )
  )
  list(
    seconds = time,
    draws = as.array(fit),
    version = version_of("rstanarm"),
    device_type = "cpu",
    device = "CPU, 4 processes",
    algorithm = "nuts",
    compilation = "none"
  )
}

fits <- switch(
  arguments[[1]],
  bayesgpu = two_calls("auto", seeds = 1:2),
  "bayesgpu-nuts" = two_calls("nuts", seeds = 3:4)[2],
  glm = list(fit_glm()),
  rstanarm = list(fit_rstanarm())
)
saveRDS(fits, arguments[[3]])
