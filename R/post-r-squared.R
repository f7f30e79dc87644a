#' Bayesian R-squared
#'
#' For each draw, the variance of the rows' means over that plus the mean of the
#' outcome's variance in the model (Gelman, Goodrich, Gabry and Vehtari 2019).
#' Weights count as frequencies. Binomial outcomes count successes, as in
#' rstanarm. There is none for ordinal, categorical, cox, beta-binomial, hurdle
#' and zero-inflated fits, under truncation, or with a second formula.
#'
#' @inheritParams posterior_predict.bayesgpu_fit
#' @param ... As for [posterior_predict()][posterior_predict.bayesgpu_fit].
#' @return A value for each draw.
#' @examples
#' quantile(bayes_R2(fit_glm_gpu(mpg ~ wt, mtcars, device = "cpu")))
#' @export
bayes_R2.bayesgpu_fit <- function(object, newdata = NULL, ndraws = NULL, ...) {
  job <- new_job(object, ndraws, list(...), names(formals()))
  fit <- job$fit
  refuse_levels(fit, "R-squared")
  job <- with_quantity(job, "r_squared")
  family <- fitted_family(fit)
  varies <- length(family$dpars) > 0 || "truncated" %in% family$limits
  if (is.null(family$variance) || varies) {
    abort_input(
      "There is no R-squared for this model, whose variance does not follow from
       its mean.",
      "Compare models with `loo()`."
    )
  }
  cases <- job_cases(job, read_source(fit, newdata), c("weights", "spread"))
  check_complete(cases)
  trials <- cases$response$trials
  weights <- cases$response$weights %||% rep(1, cases$count)
  total <- sum(weights)
  averages <- function(job, shares, ...) {
    matrix(sum_mean_powers(job, cases, shares / total, ...), job$count)
  }
  # About a typical mean, so that no digits are lost.
  shift <- averages(with_draws(job, 1), weights, scale = trials)[[1]]
  about <- averages(job, weights, scale = trials, shift = shift)
  explained <- (about[, 2] - about[, 1]^2) *
    if (total >= 2) total / (total - 1) else 1

  powers <- if (is.null(trials)) {
    cbind(
      about[, 1] + shift,
      about[, 2] + 2 * shift * about[, 1] + shift^2,
      about[, 3] + 3 * shift * about[, 2] + 3 * shift^2 * about[, 1] + shift^3
    )
  } else {
    averages(job, weights * trials)
  }
  auxiliaries <- lapply(
    stats::setNames(nm = family$auxiliary_names),
    \(name) job_draws(job, match(name, fit$model$variables))
  )
  terms <- do.call(family$variance, auxiliaries)
  noise <- terms[[1]] *
    sum(weights * (cases$response$se %||% 1)^2) /
    total +
    terms[[2]] * powers[, 1] +
    terms[[3]] * powers[, 2] +
    terms[[4]] * powers[, 3]
  explained / (explained + noise)
}

# For a result that all the rows enter.
check_complete <- function(cases) {
  if (!is.null(cases$complete)) {
    first <- match(
      FALSE,
      cases$complete == seq_along(cases$complete),
      cases$count + 1
    )
    abort_input(
      "`newdata` has NA in row {count_text(first)}.",
      missing_remedy,
      first = first
    )
  }
}
