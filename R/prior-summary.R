#' The priors of a fit
#'
#' @param object A [bayesgpu_fit].
#' @param ... Not used.
#' @return A data frame with a row for each coefficient, auxiliary parameter and
#'   group sd, after defaults and
#'   `autoscale` have been applied. Its columns are `variable`, `distribution`,
#'   those of `df`, `location`, `scale`, `shape` and `rate` as in [priors], with
#'   `NA` where they do not apply, and `centered`: whether the prior of an
#'   intercept, a threshold or the sd of a group's intercepts is on its value at
#'   the predictors' means. Under [prior_decov()], a group sd's prior is on its
#'   ratio to `sigma`, where there is one.
#' @examples
#' prior_summary(fit_glm_gpu(mpg ~ wt, mtcars, device = "cpu"))
#' @export
prior_summary.bayesgpu_fit <- function(object, ...) {
  check_dots_empty(...length(), ...names(), "object")
  check_fit(object)$model$prior_table
}
