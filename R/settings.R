# The sampler's arguments, checked. The names are those of src/bind_fit.cpp.

check_settings <- function(arguments) {
  whole <- function(name, min, max = 1e9, null_ok = FALSE) {
    check_whole(arguments[[name]], name, min, max, null_ok)
  }
  # cmdstanr's defaults are NULL, so a pasted call may pass that.
  adapt_delta <- arguments$adapt_delta %||% 0.8
  if (!is_number(adapt_delta) || adapt_delta <= 0 || adapt_delta >= 1) {
    abort_argument("adapt_delta", "a number between 0 and 1", adapt_delta)
  }
  whole("parallel_chains", 1, null_ok = TRUE)
  check_choice(arguments$algorithm, "algorithm", c("auto", "nuts"))
  list(
    chains = whole("chains", 1, max_chains),
    iter_sampling = whole("iter_sampling", 1, null_ok = TRUE) %||% 1000L,
    iter_warmup = whole("iter_warmup", 0, null_ok = TRUE),
    thin = whole("thin", 1, null_ok = TRUE) %||% 1L,
    adapt_delta = adapt_delta,
    max_treedepth = whole("max_treedepth", 1, 30, null_ok = TRUE) %||% 10L,
    quiet = identical(whole("refresh", 0, null_ok = TRUE), 0L),
    threads = whole("threads", 1, 1024, null_ok = TRUE) %||% default_threads(),
    trace = check_trace_path(arguments$trace),
    seed = whole("seed", 0, .Machine$integer.max, null_ok = TRUE) %||%
      sample.int(.Machine$integer.max, 1)
  )
}

# Returns `values`, a column for each chain with NA where none was given, and
# `radius`. See `FitSettings` in src/run/fit.h.
check_init <- function(init, chains, predictors) {
  if (is.null(init) || (is_number(init) && init >= 0)) {
    return(list(values = matrix(0, 0, 0), radius = init))
  }
  if (is.function(init)) {
    takes_id <- "chain_id" %in% names(formals(init))
    init <- lapply(seq_len(chains), function(id) {
      if (takes_id) init(chain_id = id) else init()
    })
  }
  if (!is.list(init) || length(init) != chains) {
    allowed <- "NULL, a number from 0 up, a function, or a list for each chain"
    abort_argument("init", allowed, init)
  }
  size <- predictors$count + 1
  values <- vapply(init, chain_init, numeric(size), predictors = predictors)
  list(values = matrix(values, size), radius = NULL)
}

chain_init <- function(init, predictors) {
  known <- intersect(names(init), c("alpha", "beta"))
  if (!is.list(init) || length(known) != length(init)) {
    abort_input(
      "Each chain's `init` must be a list of `alpha`, `beta` or both, not
       {value_text(found)}.",
      found = names(init) %||% init
    )
  }
  read <- function(name, count, names) {
    values <- init[[name]]
    if (is.null(values)) {
      return(rep(NA_real_, count))
    }
    if (!is.numeric(values) || !all(is.finite(values))) {
      abort_argument(paste0("init$", name), "finite numbers", values)
    }
    per_coefficient(values, sprintf("`%s` in `init`", name), count, names)
  }
  c(read("alpha", 1, NULL), read("beta", predictors$count, predictors$names))
}
