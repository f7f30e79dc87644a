# Samples a model that is built: for a new fit, a longer one, or a fold.

# Returns the `fit`, the sets of `collinear` columns and the `prior_scores`.
# `about` is as new_fit() takes it, and `earlier` a fit whose chains to go on
# with. `rows` may hold a `resident` copy of more rows, which a device keeps.
sample_model <- function(
  model,
  core,
  about,
  settings,
  earlier = NULL,
  rows = sampled_rows(model, settings)
) {
  core$level_statistics <- !is.null(rows$data$sparse) &&
    fitted_rows(rows$data) > 0 &&
    level_statistics_pay(model)
  rows$data <- with_baseline_columns(rows$data)
  request <- suited_request(model, core, settings, rows)
  about$rows <- about$rows %||% as_count(fitted_rows(model$data))
  run <- open_run(rows$data, core, settings)
  on.exit(if (!identical(the$interrupted$run, run)) close_run(run))
  run$shards <- model$shards
  run$layout <- data_layout(model)
  run$resident <- rows$resident
  if (!is.null(earlier)) {
    load_state(run, earlier)
  }
  if (!is.null(settings$checkpoint)) {
    attach_checkpoint(run, model, run_identity(model, settings, earlier))
  }

  times <- list(
    called = settings$called,
    placed = clock(),
    before = earlier$info$seconds
  )
  result <- NULL
  # A fold is not a fit of the user's, so it leaves `interrupted_fit()` alone.
  own <- !is.null(about$recipe)
  keep <- \() if (own && is.null(result)) keep_interrupted(run, about, times)
  on.exit(keep(), add = TRUE, after = FALSE)
  result <- run_sampler(run, request)
  if (own) {
    forget_interrupted()
  }

  fit <- new_fit(result, about, run$settings)
  fit["state"] <- list(if (!is.null(about$data)) dump_state(run))
  fit$info$seconds <- phase_seconds(result, times)
  if (!is.null(settings$trace)) {
    write_trace(settings$trace, result, settings$called)
  }
  warn_about_checkpoint(run, result$dropped_draws)
  c(list(fit = fit), result[c("collinear", "prior_scores")])
}

suited_request <- function(model, core, settings, rows) {
  request <- settings$request
  heavy <- rows$heavy
  # A cluster's devices may not be this machine's, and so few rows need none.
  if (settings$prior_only || !is.null(model$shards) && heavy) {
    request <- check_placement("cpu", NULL, "auto")
  }
  request$prefer_double <- isTRUE(request$prefer_double) || heavy
  request$work <- fit_work(rows$data, model$family, core, settings)
  request
}

# The `data` that the sampler reads, and whether it has a few `heavy` rows.
# Their weights magnify rounding, and leave single precision no time to save.
sampled_rows <- function(model, settings) {
  data <- model$data
  if (settings$prior_only) {
    data[c("kept", "totals")] <- list(numeric(), NULL)
    return(list(data = data, heavy = FALSE))
  }
  if (!is.null(model$shards)) {
    small <- is_linear_model(model$family) && triangle_pays(data)
    if (small) {
      data <- shards_as_triangle(model)
    } else if (is.null(model$shards$workers$cluster)) {
      refuse_reloading(settings$algorithm, model$priors$beta, model)
    }
    return(list(data = data, heavy = small))
  }
  if (level_statistics_pay(model) && !is_quick_triangle(data)) {
    return(list(data = data, heavy = FALSE))
  }
  reduced_rows(data, model$family, settings)
}

reduced_rows <- function(data, family, settings) {
  reduced <- reduce_data(data, family, settings$threads)
  heavy <- reduced$method == "sufficient" ||
    reduced$method == "collapsed" && stored_entries(reduced$data) < 1e6
  too_heavy <- heavy && stored_weight(data) > max_single_weight
  if (too_heavy && must_be_single(settings$request)) {
    return(list(data = data, heavy = FALSE))
  }
  list(data = by_censoring(reduced$data), heavy = heavy)
}

# Neighbouring rows are computed together, so it halves the work if they need
# only a density, or only a tail.
by_censoring <- function(data) {
  if (is.null(data$fields$other) || !is.null(data$spline)) {
    return(data)
  }
  kept <- data$kept %||% seq_along(data$response)
  sides <- sign(data$fields$other - data$response)[kept]
  replace(data, "kept", list(as.double(kept[order(sides)])))
}

# A few rows that stand for more than this are too coarse in single precision.
max_single_weight <- 1e5
