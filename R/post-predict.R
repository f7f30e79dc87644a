#' Summaries for each row
#'
#' A mean, an sd and quantiles over the draws, for each row. They are computed a
#' block of rows at a time, so memory does not grow with draws times rows.
#'
#' @inheritSection posterior_predict.bayesgpu_fit New data
#' @inheritSection posterior_predict.bayesgpu_fit Groups
#' @inheritSection posterior_predict.bayesgpu_fit Other parameters
#' @inheritSection posterior_predict.bayesgpu_fit Where the work runs
#' @inheritParams posterior_predict.bayesgpu_fit
#' @param type `"response"` for the outcome's mean, as in `posterior_epred()`;
#'   `"link"` for the linear predictor; or `"prediction"` for a new outcome,
#'   whose interval also holds the outcome's own variation.
#' @param probs The quantiles to report.
#' @param prob The share of new outcomes that the central interval holds.
#' @return A data frame with a row for each row of data, and the columns `mean`,
#'   `sd`, `q2.5` and `q97.5`. Under `na.exclude`, rows that were dropped for
#'   an `NA` or a weight of zero have `NA`. Where a row has a value for each
#'   level, there is a line for each row and level, and the columns `row` and
#'   `level` come first.
#'
#'   `fitted()` is `predict()` without new data. `residuals()` summarises the
#'   outcome less its mean; for a binomial fit both are proportions.
#'   `predictive_interval()` gives a matrix with the two ends.
#' @examples
#' fit <- fit_glm_gpu(mpg ~ wt, mtcars, device = "cpu")
#' predict(fit, data.frame(wt = 2:4))
#' predict(fit, data.frame(wt = 2:4), type = "prediction")
#' head(residuals(fit))
#' @importFrom stats predict
#' @export
predict.bayesgpu_fit <- function(
  object,
  newdata = NULL,
  type = "response",
  ...,
  probs = c(0.025, 0.975),
  ndraws = NULL,
  seed = NULL
) {
  job <- new_job(object, ndraws, list(...), names(formals()), seed = seed)
  summarise_rows(job, newdata, check_type(type), probs, seed)
}

prediction_types <- c(response = "mean", link = "link", prediction = "outcome")

check_type <- function(type, name = "type") {
  prediction_types[[check_choice(type, name, names(prediction_types))]]
}

#' @rdname predict.bayesgpu_fit
#' @importFrom stats fitted
#' @export
fitted.bayesgpu_fit <- function(
  object,
  newdata = NULL,
  ...,
  probs = c(0.025, 0.975),
  ndraws = NULL
) {
  job <- new_job(object, ndraws, list(...), names(formals()))
  summarise_rows(job, newdata, "mean", probs)
}

#' @rdname predict.bayesgpu_fit
#' @importFrom stats residuals
#' @export
residuals.bayesgpu_fit <- function(
  object,
  newdata = NULL,
  ...,
  probs = c(0.025, 0.975),
  ndraws = NULL
) {
  job <- new_job(object, ndraws, list(...), names(formals()))
  refuse_levels(
    job$fit,
    "residuals",
    "`fitted()` gives each level's probability."
  )
  refuse_no_residuals(job$fit)
  summarise_rows(job, newdata, "residual", probs)
}

refuse_no_residuals <- function(fit) {
  if (!has_residuals(fit)) {
    abort_input(
      "A censored outcome has no residuals, and nor has the cox family.",
      "`pp_check()` compares the data's survival curve with the model's."
    )
  }
}

has_residuals <- function(fit) {
  !"censored" %in% fit$model$limits && !fitted_family(fit)$hazards
}

#' @rdname predict.bayesgpu_fit
#' @export
predictive_interval.bayesgpu_fit <- function(
  object,
  prob = 0.9,
  newdata = NULL,
  ...,
  ndraws = NULL,
  seed = NULL
) {
  job <- new_job(object, ndraws, list(...), names(formals()), seed = seed)
  probs <- central_probs(prob, "prob")
  ends <- as.matrix(
    summarise_rows(job, newdata, "outcome", probs, seed)[-(1:2)],
    rownames.force = TRUE
  )
  `colnames<-`(ends, percent_text(probs))
}

refuse_levels <- function(fit, what, remedy = NULL) {
  if (!is.null(fit$model$levels)) {
    abort_input(
      "The {family} family has no {what}, as its outcome is not a number.",
      remedy,
      family = fit$model$family,
      what = what
    )
  }
}

summarise_rows <- function(job, newdata, quantity, probs, seed = NULL) {
  job <- with_quantity(job, quantity)
  fit <- job$fit
  check_probs(probs)
  if (quantity == "outcome" && is_categorical(fitted_family(fit))) {
    refuse_levels(
      fit,
      "predictive mean or interval",
      "Use `posterior_predict()`."
    )
  }
  if (is_pooled(fit) && is.null(newdata)) {
    return(summarise_imputed_rows(job, quantity, probs, seed))
  }
  source <- read_source(fit, newdata)
  needs <- switch(quantity, residual = c("y", "spread"), outcome = "spread")
  cases <- job_cases(job, source, needs)
  series <- series_names(fit, quantity)
  rows <- result_rows(fit, source, cases, padded = TRUE)
  figures <- if (cases$count > 0) {
    summarise_cases(job, cases, quantity, probs, seed)
  } else {
    array(NA_real_, c(2 + length(probs), 0, max(length(series), 1)))
  }
  if (!is.null(rows$places)) {
    figures <- figures[, rows$places, , drop = FALSE]
  }
  figures_frame(figures, probs, rows$names, series)
}

# From an array of figures, rows and series.
figures_frame <- function(figures, probs, row_names, series) {
  columns <- lapply(seq_len(nrow(figures)), \(i) as.vector(figures[i, , ]))
  names(columns) <- figure_names(probs)
  if (is.null(series)) {
    return(as_frame(columns, row_labels(row_names)))
  }
  level <- factor(rep(series, each = length(row_names)), series)
  as_frame(c(
    list(row = rep(row_names, length(series)), level = level),
    columns
  ))
}

summarise_cases <- function(job, cases, quantity, probs, seed) {
  residual <- quantity == "residual"
  weights <- if (residual) {
    -1
  } else if (quantity == "outcome") {
    outcome_weights(cases)
  }
  figures <- reduce_rows(
    job,
    case_data(job, cases, weights),
    if (residual) "mean" else quantity,
    "summary",
    probabilities = sort(probs),
    addends = if (residual) observed_means(cases, job$fit),
    seed = if (quantity == "outcome") check_seed(seed) else 0
  )
  warn_impossible_means(figures[1, , ])
  figures[c(1, 2, 2 + rank(probs, ties.method = "first")), , , drop = FALSE]
}
