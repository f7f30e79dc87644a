# The settings: one value that holds all that a call asked for beyond its data
# and family. The core reads some of its fields by name; see src/from_r.cpp.

# The arguments that a refit takes over. Where it runs is decided afresh.
kept_arguments <- c(
  c("prior", "prior_intercept", "prior_aux", "prior_group", "center"),
  c("prior_only", "keep_data", "chains", "iter_sampling", "iter_warmup"),
  c("thin", "seed", "adapt_delta", "max_treedepth", "algorithm", "precision"),
  c("threads", "refresh", "max_temperature", "max_load", "level_draws")
)

other_arguments <- c(
  c("init", "device", "device_share", "opencl_ids", "parallel_chains"),
  c("checkpoint", "checkpoint_every", "trace")
)

# From the `frame` of a fitting function. `request` is where to run.
fit_settings <- function(frame) {
  names <- intersect(c(kept_arguments, other_arguments), names(frame))
  arguments <- mget(names, frame)
  settings <- check_settings(arguments)
  settings$request <- check_placement(
    arguments[["device"]],
    arguments$opencl_ids,
    arguments$precision,
    arguments$device_share
  )
  settings$automatic <- is_automatic(settings$request)
  settings
}

# The settings keep the `arguments` as they were given, and when the fit was
# `called`.
check_settings <- function(arguments) {
  whole <- function(name, min, max = max_iterations, null_ok = FALSE) {
    check_whole(arguments[[name]], name, min, max, null_ok)
  }
  # cmdstanr's defaults are NULL, so a pasted call may pass that for any.
  adapt_delta <- arguments$adapt_delta %||% 0.8
  if (!is_number(adapt_delta) || adapt_delta <= 0 || adapt_delta >= 1) {
    abort_argument("adapt_delta", "a number between 0 and 1", adapt_delta)
  }
  whole("parallel_chains", 1, null_ok = TRUE)
  check_choice(arguments$algorithm, "algorithm", algorithms)
  settings <- list(
    arguments = arguments,
    called = clock(),
    heat = new_heat_log(),
    algorithm = arguments$algorithm,
    always_subsample = isTRUE(the$always_subsample),
    chains = whole("chains", 1, max_chains),
    iter_sampling = whole("iter_sampling", 1, null_ok = TRUE) %||% 1000L,
    iter_warmup = whole("iter_warmup", 0, null_ok = TRUE),
    thin = whole("thin", 1, null_ok = TRUE) %||% 1L,
    level_draws = whole("level_draws", 1, null_ok = TRUE),
    level_share = c(1, 1),
    adapt_delta = adapt_delta,
    max_treedepth = whole("max_treedepth", 1, 30, null_ok = TRUE) %||% 10L,
    quiet = identical(whole("refresh", 0, null_ok = TRUE), 0L),
    threads = whole("threads", 1, 1024, null_ok = TRUE) %||% usable_cores(),
    center = check_flag(arguments$center, "center"),
    prior_only = check_flag(arguments$prior_only, "prior_only"),
    keep_data = check_keep_data(arguments$keep_data),
    trace = check_file_path(arguments$trace, "trace"),
    seed = check_seed(arguments$seed),
    seed_given = !is.null(arguments$seed)
  )
  draws <- kept_draws(settings) * settings$chains
  if (draws > max_draws) {
    abort_input(
      "The chains would keep {count_text(draws)} draws, and the limit is
       {count_text(max_draws)}.",
      "Lower `iter_sampling` or `chains`, or keep fewer draws with `thin`.",
      draws = draws
    )
  }
  c(settings, check_checkpoint(arguments), check_heat_limits(arguments))
}

check_keep_data <- function(x) {
  if (!isTRUE(x) && !isFALSE(x) && !identical(x, "all")) {
    abort_argument("keep_data", 'TRUE, FALSE or "all"', x)
  }
  x
}

# Of each chain.
kept_draws <- function(settings) ceiling(settings$iter_sampling / settings$thin)
