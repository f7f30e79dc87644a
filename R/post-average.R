#' Average predictions, as for poststratification
#'
#' The outcome's mean, averaged over rows with weights, in each draw. With a
#' table of a population's cells as `newdata` and their counts as `weights`,
#' this is poststratification. Memory does not grow with draws times rows.
#'
#' @inheritSection posterior_predict.bayesgpu_fit Where the work runs
#' @param fit A [bayesgpu_fit].
#' @param by The names of columns, or a value for each row, to average within
#'   each of their groups.
#' @param newdata The rows or cells, or `NULL` for the fit's own. It may be
#'   [sharded_data()]; `by` and `weights` must then name columns.
#' @param weights The name of a column, or a value for each row. By default the
#'   fit's own rows count by their weights and trials, and new ones count once.
#' @param ... As for [posterior_predict()][posterior_predict.bayesgpu_fit]. A
#'   level of a grouping factor that the fit has not seen gets random effects of
#'   its own, with a message, unless `allow_new_levels = FALSE`.
#' @param ndraws How many draws to use, or `NULL` for all.
#' @param seed For those effects. `NULL` takes one from R's generator.
#' @return A [posterior::draws_matrix] with the variable `mean`, or one for each
#'   group, as in `"sex = f"`. An ordinal or categorical fit has each level's
#'   probability, as in `"sex = f -> high"`.
#' @seealso `vignette("surveys")`.
#' @examples
#' fit <- fit_glm_gpu(breaks ~ wool + tension, warpbreaks, device = "cpu")
#' looms <- expand.grid(wool = c("A", "B"), tension = c("L", "M", "H"))
#' looms$count <- c(40, 10, 25, 25, 5, 60)
#' summary(average_prediction(fit, "wool", looms, "count"))
#' @export
average_prediction <- function(
  fit,
  by = NULL,
  newdata = NULL,
  weights = NULL,
  ...,
  ndraws = NULL,
  seed = NULL
) {
  dots <- with_own_names(list(...), row_arguments)
  unasked <- is.null(dots[["allow_new_levels"]]) && !is.null(newdata)
  if (unasked && length(fit_groupings(check_fit(fit))) > 0) {
    dots$allow_new_levels <- TRUE
  }
  job <- new_job(fit, ndraws, dots, names(formals()), seed = seed)
  job <- with_quantity(job, "mean")
  job$tells_new_levels <- unasked
  shards <- asked_shards(job$fit, newdata)
  average <- function(job) {
    sums <- if (is.null(shards)) {
      prediction_sums(job, read_source(job$fit, newdata), by, weights)
    } else {
      sums_over_shards(job, shards, by, weights, is.null(newdata))
    }
    check_group_weights(sums$totals, sums$labels)
    means <- sums$sums /
      rep(sums$totals, each = length(sums$sums) / length(sums$totals))
    with_level_names(matrix(means, job$count), sums$labels %||% "mean", job)
  }
  means <- over_imputations(job, newdata, average)
  warn_impossible_means(means)
  as_average_draws(means, job)
}

# The weighted `sums` of the means, by draws, levels and groups; each group's
# `totals` of the weights; and the `groups` with their `labels`.
prediction_sums <- function(job, source, by, weights) {
  groups <- if (!is.null(by)) source_groups(source, by, "by")
  read <- weighted_cases(job, source, weights %||% if (source$new) 1)
  if (isTRUE(job$tells_new_levels)) {
    note_new_levels(read$cases$groups)
  }
  list(
    sums = sum_mean_powers(job, read$cases, read$weights, groups)[, 1, , ],
    totals = group_totals(read$weights, groups),
    groups = groups,
    labels = levels(groups)
  )
}

# The `cases`, and their `weights`: those that were given, or else their own.
weighted_cases <- function(job, source, weights) {
  own <- is.null(weights) || !is.null(job$given$trials)
  trials <- own && has_trials(fitted_family(job$fit))
  needs <- c(if (is.null(weights)) "weights", if (trials) "spread")
  cases <- job_cases(job, source, needs)
  check_complete(cases)
  if (is_string(weights)) {
    remedy <- "Give `weights` a value for each fitted row."
    check_saved_columns(weights, source$unsaved, remedy)
    weights <- source$columns[[check_choice(
      weights,
      "weights",
      names(source$columns)
    )]]
  }
  if (length(weights) == 1) {
    weights <- rep(weights, source$count)
  }
  weights <- check_weights(weights, source$count, source$numbers)
  counted <- row_weights(cases$response, c("weights", "trials"))
  list(
    cases = cases,
    weights = rep_len((weights %||% 1) * (counted %||% 1), cases$count)
  )
}

group_totals <- function(weights, groups) {
  if (is.null(groups)) sum(weights) else c(rowsum(weights, as.integer(groups)))
}

check_group_weights <- function(totals, labels) {
  if (any(totals == 0)) {
    abort_input(
      "The weights are all zero{where}, so there is no average.",
      where = paste(c("", labels[totals == 0][1]), collapse = " where ")
    )
  }
}

note_new_levels <- function(groups) {
  counts <- vapply(groups, \(one) sum(is.na(one$places)), 0)
  if (any(counts > 0)) {
    inform(
      "levels",
      "Levels that the fit has not seen get random effects: {text}.",
      text = toString(sprintf("%s of `%s`", count_text(counts), names(groups))[
        counts > 0
      ])
    )
  }
}

# The columns run through the outcome's levels, and then the `names`.
with_level_names <- function(draws, names, job) {
  levels <- job$fit$model$levels
  if (!is.null(levels)) {
    names <- paste(rep(names, each = length(levels)), "->", levels)
  }
  `colnames<-`(draws, names)
}

as_average_draws <- function(draws, job) {
  chains <- if (job$count == draw_count(job$fit)) job$fit$info$chains else 1
  draws <- array(
    draws,
    c(job$count / chains, chains, ncol(draws)),
    list(NULL, NULL, colnames(draws))
  )
  posterior::as_draws_matrix(posterior::as_draws_array(draws))
}
