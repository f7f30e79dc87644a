# nolint start: object_name_linter.

#' Compare models by their predictions
#'
#' Methods for the generics of the loo package, whose objects they return, so
#' that [loo::loo_compare()] works. `loo()` and `waic()` give what loo gives on
#' `log_lik(fit)`, but work on a block of rows at a time.
#'
#' What is left out is one of your rows, with its whole weight and all its
#' trials. That holds also where the fit has collapsed repeated rows.
#'
#' Each result holds a hash of the outcome and the weights, so `loo_compare()`
#' warns if models were fitted to different rows, or to `y` and `log(y)`. The
#' family and the outcome's spelling do not change it: a binomial outcome counts
#' as its successes, and a factor with two levels as 0 and 1.
#'
#' `kfold()` fits the model once for each fold, with the fit's priors and
#' sampler settings. On a device, X is uploaded once, and a fold changes only
#' the rows' weights. Random folds come from R's generator: to compare models,
#' give the later ones the first one's `folds`.
#'
#' @inheritSection posterior_predict.bayesgpu_fit Where the work runs
#' @param x A [bayesgpu_fit].
#' @param ... `device`, `precision` and `threads`, or `cores` in its place.
#' @param r_eff The draws' relative efficiency, as in [loo::loo()]: one value,
#'   or one for each row. It sets the Monte Carlo errors and the tail's length.
#'   `NA` means 1.
#' @param k_threshold Each row whose Pareto k is above it is scored by a fit
#'   without that row. Its k is then shown as 0, and its Monte Carlo error is
#'   not counted.
#' @param data For a fit to [sharded_data()] that was saved, or whose cluster
#'   has stopped: the same shards again.
#' @param save_psis If `TRUE`, keep the smoothed weights. That takes the whole
#'   matrix of draws and rows, several times over.
#' @param K The number of folds.
#' @param folds `"random"`; `"stratified"`, to spread each value of `group`
#'   evenly over the folds; `"grouped"`, to keep each in one fold; or a fold for
#'   each fitted row. `NULL` is `"grouped"` if there is a `group`.
#' @param group The name of a column of the data, or a value for each fitted
#'   row. Stratified folds take the outcome by default, or its deciles.
#' @param cluster A cluster of the parallel package, to spread the folds over.
#'   Each worker is sent the fit with its data, and needs the same version of
#'   bayesgpu. On the same devices, the result is that of no cluster.
#' @return A `psis_loo`, `waic` or `kfold` object. The last has the `folds`.
#' @examplesIf requireNamespace("loo", quietly = TRUE)
#' small <- fit_glm_gpu(breaks ~ wool, warpbreaks, device = "cpu")
#' large <- update(small, . ~ . + tension)
#' loo::loo_compare(loo::loo(small), loo::loo(large))
#' loo::kfold(large, K = 3, folds = "stratified", group = "tension")
#' @rawNamespace S3method(loo::loo, bayesgpu_fit)
loo.bayesgpu_fit <- function(
  x,
  ...,
  r_eff = 1,
  save_psis = FALSE,
  k_threshold = NULL,
  data = NULL
) {
  job <- comparison_job(x, list(...), names(formals()))
  r_eff <- check_r_eff(r_eff, job$fit$info$rows)
  name <- model_name(substitute(x))
  if (!is.null(k_threshold) && !is_number(k_threshold)) {
    abort_argument("k_threshold", "NULL or a number, such as 0.7", k_threshold)
  }
  shards <- loo_shards(job$fit, data, save_psis, k_threshold)
  if (!is.null(shards)) {
    parts <- loo_over_shards(job, shards, r_eff)
    return(psis_loo(parts$figures, r_eff, job, parts$hash, name))
  }
  cases <- fitted_cases(job$fit)
  if (check_flag(save_psis, "save_psis")) {
    refuse_unused(list(k_threshold = k_threshold), "`save_psis = TRUE`")
    values <- as.double(job$count) * length(r_eff)
    check_memory(48 * values, "`save_psis = TRUE`", "Leave it out.")
    whole <- loo::loo(
      draws_by_row(job, NULL, "log_lik"),
      r_eff = r_eff,
      save_psis = TRUE
    )
    yhash <- outcome_hash(cases, job$fit)
    return(structure(whole, model_name = name, yhash = yhash))
  }
  figures <- leave_out_figures(job, cases, r_eff)
  refitted <- which(figures[3, ] > k_threshold %||% Inf)
  figures <- with_refits(figures, refitted, job, cases)
  result <- psis_loo(figures, r_eff, job, outcome_hash(cases, job$fit), name)
  structure(result, refitted = if (!is.null(k_threshold)) refitted)
}

# For each row: its elpd; the same with the row left in; its Pareto k; and the
# sum of its squared weights, and its estimate's relative variance.
leave_out_figures <- function(job, cases, r_eff) {
  tails <- ceiling(pmin(0.2 * job$count, 3 * sqrt(job$count / r_eff)))
  reduce_likelihoods(job, cases, "leave_out", settings = tails)
}

# Each of these `rows` is scored by a fit without it, which needs no weights.
with_refits <- function(figures, rows, job, cases) {
  if (length(rows) == 0) {
    return(figures)
  }
  inform(
    "loo",
    "Fitting the model without each of {n} row{?s}.",
    n = length(rows)
  )
  folds <- replace(integer(cases$count), rows, seq_along(rows))
  scores <- score_folds(job, cases, folds, seq_along(rows))
  warn_about_folds(lapply(scores, `[[`, "problems"), "row", rows)
  figures[1, rows] <- field_of(scores, "elpd")
  figures[3:5, rows] <- c(0, 1 / job$count, 0)
  figures
}

psis_loo <- function(figures, r_eff, job, hash, name) {
  warn_pareto_k(figures[3, ], job)
  elpd <- figures[1, ]
  # loo 2.7 changed its Monte Carlo error, and began to keep `r_eff`.
  recent <- utils::packageVersion("loo") >= "2.7.0"
  variance <- if (recent) {
    log1p(figures[5, ] / r_eff)
  } else {
    scored_log_variance(figures[5, ]) / r_eff
  }
  pointwise <- cbind(
    elpd_loo = elpd,
    mcse_elpd_loo = sqrt(variance),
    p_loo = figures[2, ] - elpd,
    looic = -2 * elpd,
    influence_pareto_k = figures[3, ]
  )
  diagnostics <- list(pareto_k = figures[3, ], n_eff = r_eff / figures[4, ])
  diagnostics$r_eff <- if (recent) r_eff
  new_loo(
    pointwise,
    list(diagnostics = diagnostics, psis_object = NULL),
    c("psis_loo", "importance_sampling_loo"),
    job,
    hash,
    name
  )
}

#' @rdname loo.bayesgpu_fit
#' @rawNamespace S3method(loo::waic, bayesgpu_fit)
waic.bayesgpu_fit <- function(x, ...) {
  job <- comparison_job(x, list(...), names(formals()))
  cases <- fitted_cases(job$fit)
  figures <- reduce_likelihoods(job, cases, "density")
  high <- sum(figures[2, ] > 0.4, na.rm = TRUE)
  if (high > 0) {
    warn(
      "waic",
      "`p_waic` is above 0.4 in {count_text(high)} {cli::qty(high)}row{?s}, so
       WAIC is unreliable.",
      "Use `loo()`.",
      high = high
    )
  }
  elpd <- figures[1, ] - figures[2, ]
  pointwise <- cbind(elpd_waic = elpd, p_waic = figures[2, ], waic = -2 * elpd)
  hash <- outcome_hash(cases, job$fit)
  new_loo(pointwise, list(), "waic", job, hash, model_name(substitute(x)))
}

# nolint end

comparison_job <- function(fit, dots, known) {
  job <- new_job(fit, NULL, dots, known, rows = character())
  if (job$fit$model$prior_only) {
    abort_input(
      "This fit has `prior_only = TRUE`, so there is no row to leave out."
    )
  }
  if (job$count < 2) {
    abort_input("This fit has one draw, which is too few to compare it by.")
  }
  job
}

# A matrix of figures and rows.
reduce_likelihoods <- function(job, cases, reduction, ...) {
  terms <- likelihood_terms(cases, job$fit)
  data <- case_data(job, cases, terms$weights)
  figures <- reduce_rows(
    job,
    data,
    "log_lik",
    reduction,
    addends = terms$addends,
    ...
  )
  matrix(figures, nrow(figures))
}

check_r_eff <- function(r_eff, rows) {
  if (is.atomic(r_eff) && all(is.na(r_eff)) || is.null(r_eff)) {
    r_eff <- 1
  }
  if (
    !is.numeric(r_eff) ||
      !length(r_eff) %in% c(1, rows) ||
      !all(is.finite(r_eff) & r_eff > 0)
  ) {
    abort_argument("r_eff", "one number above 0, or one for each row", r_eff)
  }
  rep_len(as.double(r_eff), rows)
}

model_name <- function(expression) {
  if (is.name(expression)) as.character(expression)
}

# The variance of log(1 + z sqrt(variance)) over 1,000 normal scores z. Its
# ratio to a small `variance` is linear in it, to eight digits.
scored_log_variance <- function(variance) {
  scores <- stats::qnorm(stats::ppoints(1000, a = 3 / 8))
  exact <- function(v) {
    steps <- sqrt(v) * scores
    stats::var(log1p(steps[steps > -1]))
  }
  small <- 1e-4
  slope <- (exact(small) / small - stats::var(scores)) / small
  result <- variance * (stats::var(scores) + slope * variance)
  large <- which(variance > small)
  distinct <- unique(variance[large])
  replace(
    result,
    large,
    vapply(distinct, exact, 0)[match(variance[large], distinct)]
  )
}

# The limit is that of Vehtari et al. (2024).
warn_pareto_k <- function(k, job) {
  limit <- min(1 - 1 / log10(job$count), 0.7)
  high <- sum(k > limit, na.rm = TRUE)
  if (high > 0) {
    warn(
      "pareto",
      "Pareto k is above {round(limit, 2)} in {count_text(high)}
       {cli::qty(high)}row{?s}, so the estimate is unreliable there.",
      "`loo::pareto_k_ids()` of `loo()` names the rows.",
      if (!is_sharded_fit(job$fit)) {
        "`loo(k_threshold = {round(limit, 2)})` refits for each, and `kfold()`
         needs no low k."
      },
      limit = limit,
      high = high
    )
  }
}

# Equal for two fits whose rows' log likelihoods can be compared.
outcome_hash <- function(cases, fit) {
  other <- if (!is.null(cases$response$other)) cases$outcome$ends$other
  y <- comparable_outcome(cases, fit)
  comparable_hash(fit, y, cases$response$weights, other)
}

comparable_hash <- function(fit, y, weights, other = NULL) {
  levels <- fit$model$levels
  if (length(levels) > 2) {
    numbers <- suppressWarnings(as.double(levels))
    # Labels are numbered as they are met, whichever is the reference level.
    y <- if (anyNA(numbers)) match(y, unique(y)) else numbers[y + 1]
  }
  # It does not matter which of two values is the event.
  if (all(y == 0 | y == 1)) {
    y <- y != y[[1]]
  }
  # Adding zero turns -0 into 0.
  hash_of(y + 0, if (any(weights != 1)) weights, other + 0)
}

comparable_outcome <- function(cases, fit) {
  y <- cases$response$y
  if (!is.null(cases$outcome$ends)) {
    return(cases$outcome$ends$y)
  }
  if (!is.null(fitted_family(fit)$to_outcome)) {
    # The way back from the response would differ in the last digit.
    return(row_values(cases$given_y, "`y`", cases$count))
  }
  if (is.null(cases$response$trials)) y else round(y * cases$response$trials)
}

# loo's objects end with each estimate, and then each error, under its own name.
new_loo <- function(pointwise, fields, class, job, hash, name) {
  summed <- pointwise[,
    !grepl("^(mcse|influence)_", colnames(pointwise)),
    drop = FALSE
  ]
  estimates <- cbind(
    Estimate = colSums(summed),
    SE = sqrt(nrow(summed) * apply(summed, 2, stats::var))
  )
  singly <- stats::setNames(
    as.list(estimates),
    c(rownames(estimates), paste0("se_", rownames(estimates)))
  )
  structure(
    c(list(estimates = estimates, pointwise = pointwise), fields, singly),
    dims = c(job$count, nrow(pointwise)),
    model_name = name,
    yhash = hash,
    class = c(class, "loo")
  )
}
