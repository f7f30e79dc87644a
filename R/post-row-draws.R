#' Draws for each row
#'
#' Methods for the rstantools generics. Each gives a matrix with a row for each
#' draw and a column for each row of data, which takes 8 GB for 4,000 draws of
#' 250,000 rows. [predict()][predict.bayesgpu_fit] and
#' [loo()][loo.bayesgpu_fit] never hold that matrix.
#'
#' @section New data:
#' For a formula's fit, `newdata` is a data frame. It is read with the fitted
#' levels, contrasts, centres and knots, and summaries such as the mean in
#' `I(x - mean(x))` keep their fitted values. Offsets, trials, weights and `se`
#' are evaluated on it where they are needed. A missing column or an unseen
#' level is an error, and a global variable never stands in for a column. A term
#' whose value in a row depends on the other rows is refused, such as `rank(x)`
#' or a function of your own that takes their mean.
#'
#' For a matrix fit it is a matrix, a data frame or a sparse matrix. Its columns
#' are matched by name if both have names, and otherwise by position.
#'
#' A row with `NA` gets `NA`. Without `newdata`, the rows are those that were
#' fitted: not those without weight, or that `subset` or `NA` left out.
#'
#' What the data cannot supply goes in `...`, as one value or one for each row:
#' `offset`, `weights`, `trials`, `se`, and the outcome `y`. One that plays no
#' part in the result, such as `trials` for a probability, is an error.
#'
#' @section Groups:
#' Two more arguments go in `...`. `re.form` says which group-level terms to
#' use: `NULL` for all, `NA` for none, or a formula such as `~ (1 | g)`. With
#' `allow_new_levels = TRUE`, each level that the fit has not seen gets its own
#' random effects in each draw, which its rows share. brms's `re_formula` and
#' lme4's `allow.new.levels` are other names for the two. The areas of `car()`
#' count as groups; smooths are always used.
#'
#' @section Other parameters:
#' `dpar`, in `...`, asks for one of the family's parameters in place of the
#' outcome's mean: `"mu"`, `"sigma"`, `"zi"` and so on. A linear predictor is
#' that of `mu` unless `dpar` names another.
#'
#' The mean of a zero-inflated or hurdle fit counts its zeros. Means and random
#' outcomes keep within any `trunc()`, and ignore censoring and late entry. The
#' cox family's mean is its hazard relative to its stratum's baseline; see
#' [survival_curve()]. If the rows were split into periods, that is the baseline
#' in a row's own period, or in the first if `newdata` has no times.
#'
#' @section Where the work runs:
#' Large jobs run on the device that the fit ran on. On another machine, or
#' after `device = "auto"`, they take the best GPU, or else the CPU. Jobs under
#' 50 million values run on the CPU, which is done before a device is ready. To
#' choose, give `device`, `precision` or `threads` in `...`, as for
#' [fit_logit_gpu()]. Of several devices, only one is used.
#'
#' A device follows the fit's `precision` for summaries of a mean or a linear
#' predictor, and for `loo()` and `waic()`. In single precision, the CPU takes
#' any row whose values would be rounded by more than about 0.002 of their
#' posterior sd. Matrices of draws, random outcomes and averages over rows are
#' always in double precision, on the CPU if the device has none.
#'
#' @param object A [bayesgpu_fit].
#' @param transform If `TRUE`, the same as `posterior_epred()`.
#' @param newdata The rows to predict, or `NULL` for the fit's own.
#' @param ndraws How many draws to use, or `NULL` for all. They are evenly
#'   spaced, and so the same in every call.
#' @param seed For the random outcomes. `NULL` takes one from R's generator.
#' @param nsim The number of simulated data sets.
#' @param ... See the sections below.
#' @return
#' * `posterior_linpred()`: the linear predictor, with the offset. A categorical
#'   fit has a third dimension, for the levels after the first.
#' * `posterior_epred()`: the mean. A binomial one is a probability. An ordinal
#'   or categorical fit has a third dimension, for each level's probability.
#' * `posterior_predict()`: random outcomes. A binomial one counts successes. A
#'   level is its number, and the attribute `levels` has the labels.
#' * `predictive_error()`: the outcome less a random one.
#' * `log_lik()`: each row's log likelihood, with all its constants, times its
#'   weight.
#' * `simulate()`: a data frame with a column of random outcomes for each
#'   simulation, in the form of the fitted outcome.
#' @examples
#' fit <- fit_glm_gpu(
#'   Claims ~ Age + offset(log(Holders)),
#'   MASS::Insurance,
#'   poisson(),
#'   device = "cpu"
#' )
#' new <- data.frame(Age = "<25", Holders = c(100, 1000))
#' colMeans(posterior_epred(fit, newdata = new))
#' posterior_predict(fit, newdata = new, ndraws = 3)
#' @name posterior_predict.bayesgpu_fit
NULL

draws_by_row <- function(job, newdata, quantity, seed = 0) {
  job <- with_quantity(job, quantity)
  fit <- job$fit
  if (is_pooled(fit) && is.null(newdata)) {
    return(over_imputations(job, NULL, \(job) {
      draws_by_row(job, NULL, quantity, (seed + job$imputation) %% 2^31)
    }))
  }
  source <- read_source(fit, newdata)
  series <- series_names(fit, quantity)
  extent <- c(job$count, source$count, if (!is.null(series)) length(series))
  check_memory(
    8 * prod(extent),
    paste(count_text(job$count), "draws for", count_text(source$count), "rows"),
    paste(
      "Lower `ndraws`, or give some rows at a time as `newdata`. `predict()`",
      "and `loo()` need no such matrix."
    )
  )
  needs <- switch(
    quantity,
    log_lik = c("y", "weights", "spread"),
    outcome = "spread"
  )
  cases <- job_cases(job, source, needs)
  rows <- result_rows(fit, source, cases)
  attributes <- list(
    dim = extent,
    dimnames = c(
      list(NULL, as.character(rows$names)),
      if (!is.null(series)) list(series)
    ),
    levels = if (quantity == "outcome") fit$model$levels
  )
  if (is.null(rows$places)) {
    return(case_draws(job, cases, quantity, seed, attributes))
  }
  draws <- array(NA_real_, c(extent, 1)[1:3])
  if (cases$count > 0) {
    draws[, cases$complete, ] <- case_draws(job, cases, quantity, seed)
  }
  `attributes<-`(draws, attributes)
}

case_draws <- function(
  job,
  cases,
  quantity,
  seed,
  attributes = list(dim = NULL)
) {
  terms <- switch(
    quantity,
    log_lik = likelihood_terms(cases, job$fit),
    outcome = list(weights = outcome_weights(cases))
  )
  draws <- ask_core(
    job,
    case_data(job, cases, terms$weights),
    quantity,
    "none",
    seed = seed,
    addends = terms$addends,
    attributes = attributes
  )
  warn_impossible_means(draws)
  draws
}

#' @rdname posterior_predict.bayesgpu_fit
#' @export
posterior_linpred.bayesgpu_fit <- function(
  object,
  transform = FALSE,
  newdata = NULL,
  ndraws = NULL,
  ...
) {
  job <- new_job(object, ndraws, list(...), names(formals()))
  # The other generics take `newdata` second.
  if (is.null(newdata) && length(dim(transform)) == 2) {
    return(draws_by_row(job, transform, "link"))
  }
  draws_by_row(
    job,
    newdata,
    if (check_flag(transform, "transform")) "mean" else "link"
  )
}

#' @rdname posterior_predict.bayesgpu_fit
#' @export
posterior_epred.bayesgpu_fit <- function(
  object,
  newdata = NULL,
  ndraws = NULL,
  ...
) {
  job <- new_job(object, ndraws, list(...), names(formals()))
  draws_by_row(job, newdata, "mean")
}

#' @rdname posterior_predict.bayesgpu_fit
#' @export
posterior_predict.bayesgpu_fit <- function(
  object,
  newdata = NULL,
  ndraws = NULL,
  seed = NULL,
  ...
) {
  job <- new_job(object, ndraws, list(...), names(formals()), seed = seed)
  draws_by_row(job, newdata, "outcome", check_seed(seed))
}

#' @rdname posterior_predict.bayesgpu_fit
#' @export
predictive_error.bayesgpu_fit <- function(
  object,
  newdata = NULL,
  ndraws = NULL,
  seed = NULL,
  ...
) {
  job <- new_job(object, ndraws, list(...), names(formals()), seed = seed)
  refuse_levels(job$fit, "errors")
  refuse_no_residuals(job$fit)
  seed <- check_seed(seed)
  over_imputations(job, newdata, function(job) {
    source <- read_source(job$fit, newdata)
    cases <- job_cases(job, source, c("y", "spread"))
    y <- if (cases$count > 0) observed_outcomes(cases, job$fit) else NA
    y <- take_rows(y, result_rows(job$fit, source, cases)$places)
    job$given$y <- NULL
    own <- (seed + sum(job$imputation)) %% 2^31
    rep(y, each = job$count) - draws_by_row(job, newdata, "outcome", own)
  })
}

#' @rdname posterior_predict.bayesgpu_fit
#' @export
log_lik.bayesgpu_fit <- function(object, newdata = NULL, ndraws = NULL, ...) {
  job <- new_job(object, ndraws, list(...), names(formals()))
  draws_by_row(job, newdata, "log_lik")
}

#' @rdname posterior_predict.bayesgpu_fit
#' @importFrom stats simulate
#' @export
simulate.bayesgpu_fit <- function(
  object,
  nsim = 1,
  seed = NULL,
  newdata = NULL,
  ...
) {
  job <- new_job(object, NULL, list(...), names(formals()), seed = seed)
  fit <- job$fit
  nsim <- check_whole(nsim, "nsim", 1, 1e7)
  seed <- check_seed(seed)
  # Unlike `ndraws`, each call takes other draws.
  ids <- (spaced_draws(job$count, nsim) + seed %% job$count) %% job$count + 1
  draws <- draws_by_row(with_draws(job, ids), newdata, "outcome", seed)
  counted <- fit$recipe$trials != "none" || !is.null(job$given$trials)
  trials <- if (counted && is.null(fit$recipe$additions$trials)) {
    row_inputs(fit, read_source(fit, newdata), job$given, "spread")$trials
  }
  columns <- lapply(seq_len(nsim), \(s) {
    as_given(unname(draws[s, ]), trials, fit)
  })
  names(columns) <- paste0("sim_", seq_len(nsim))
  structure(as_frame(columns, row_labels(colnames(draws))), seed = seed)
}

as_given <- function(y, trials, fit) {
  levels <- fit$recipe$outcome_levels
  if (!is.null(trials)) {
    return(
      if (fit$recipe$trials == "weights") {
        y / trials
      } else {
        cbind(successes = y, failures = trials - y)
      }
    )
  }
  if (is.null(levels)) {
    return(y)
  }
  first <- if (has_trials(fitted_family(fit))) 0 else 1
  factor(
    levels[y - first + 1],
    levels,
    ordered = is_ordinal(fitted_family(fit))
  )
}
