#' Priors
#'
#' Describe the prior on the coefficients, the intercept or an auxiliary
#' parameter of [fit_logit_gpu()], [fit_glm_gpu()] or [fit_glm_gpu_xy()].
#'
#' On an auxiliary parameter, such as `sigma`, a prior is cut off at zero. An
#' exponential or gamma prior on a coefficient or an intercept makes it
#' positive. A flat prior is improper, and a fit stops with an error if it finds
#' that the posterior is too.
#'
#' `prior_decov()` is for `prior_group` alone, and is rstanarm's `decov()` with
#' all its arguments at 1. The root mean square of a term's sds is
#' exponential(1), in units of `sigma` where there is one. The variances' shares
#' of their sum are uniform, and so are the correlations. It suits slopes of
#' standardised predictors, and sds that are not far above `sigma`.
#'
#' Each number may be a vector, with a value for each coefficient. Named values
#' are matched to the coefficients by name.
#'
#' @section Priors by name:
#' `prior`, `prior_intercept`, `prior_aux` and `prior_group` each take one
#' prior, or a named list of priors. A name is:
#' * a variable, as a fit prints it: `age`, `beta[2]`, `sigma`, `threshold[1]`
#'   or `sd_school__Intercept`;
#' * a column of the model matrix, for its coefficients at every level of a
#'   categorical outcome;
#' * a term of the formula, such as `region` or `poly(age, 2)`, for all its
#'   coefficients; or a grouping factor, for all its sds;
#' * `mu`, for all that the argument sets in the first formula; or another
#'   parameter with a formula, such as `sigma`, for all in that one. A `prior`
#'   or `prior_intercept` that is not in a list is for `mu` alone.
#'
#' The most specific name wins, in that order, and a parameter that no name
#' covers keeps its default. A horseshoe or `prior_decov()` must stand alone.
#'
#' @param location,scale The centre and the scale. The normal's scale is its
#'   standard deviation.
#' @param df The degrees of freedom.
#' @param shape,rate As in [stats::dgamma()].
#' @param shape2 With `shape`, the two shapes of a beta prior. That is for a
#'   probability that has no formula, such as `zi`.
#' @param autoscale If `TRUE`, `scale` is multiplied by the standard deviation
#'   of a gaussian outcome, or of a lognormal one's logarithm. For a
#'   coefficient it is also divided by that of its predictor. The prior then
#'   does not depend on their units.
#' @return An object of class `bayesgpu_prior`.
#' @seealso [prior_summary()][prior_summary.bayesgpu_fit] for the priors of a
#'   fit, after any scaling, and [prior_horseshoe()].
#' @examples
#' prior_normal(0, 2.5, autoscale = TRUE)
#' prior_normal(scale = c(age = 0.1, smoker = 1))
#' prior_student_t(3, 0, 10)
#'
#' # `wt` gets this prior, and `qsec` its default.
#' fit <- fit_glm_gpu(
#'   mpg ~ wt + qsec, mtcars,
#'   prior = list(wt = prior_normal(-4, 1)), device = "cpu"
#' )
#' prior_summary(fit)
#' @name priors
NULL

#' @rdname priors
#' @export
prior_normal <- function(location = 0, scale = 1, autoscale = FALSE) {
  new_prior("normal", list(location = location, scale = scale), autoscale)
}

#' @rdname priors
#' @export
prior_student_t <- function(
  df = 3,
  location = 0,
  scale = 1,
  autoscale = FALSE
) {
  numbers <- list(df = df, location = location, scale = scale)
  new_prior("student_t", numbers, autoscale)
}

#' @rdname priors
#' @export
prior_cauchy <- function(location = 0, scale = 1, autoscale = FALSE) {
  new_prior("cauchy", list(location = location, scale = scale), autoscale)
}

#' @rdname priors
#' @export
prior_laplace <- function(location = 0, scale = 1, autoscale = FALSE) {
  new_prior("laplace", list(location = location, scale = scale), autoscale)
}

#' @rdname priors
#' @export
prior_exponential <- function(rate = 1) {
  new_prior("exponential", list(rate = rate))
}

#' @rdname priors
#' @export
prior_gamma <- function(shape, rate = 1) {
  if (missing(shape)) {
    abort_input("`prior_gamma()` needs a `shape`.")
  }
  new_prior("gamma", list(shape = shape, rate = rate))
}

#' @rdname priors
#' @export
prior_beta <- function(shape = 1, shape2 = 1) {
  new_prior("beta", list(shape = shape, shape2 = shape2))
}

#' @rdname priors
#' @export
prior_flat <- function() new_prior("flat", list())

#' @rdname priors
#' @export
prior_decov <- function() new_prior("decov", list())

prior_fields <- c("df", "location", "scale", "shape", "rate")

new_prior <- function(distribution, numbers, autoscale = FALSE) {
  for (name in names(numbers)) {
    x <- numbers[[name]]
    low <- if (name == "location") -1e100 else 1e-100
    if (
      !is.numeric(x) || length(x) == 0 || !isTRUE(all(x >= low & x <= 1e100))
    ) {
      kind <- if (low > 0) "positive numbers," else "numbers"
      abort_argument(name, sprintf("%s from %g to 1e100", kind, low), x)
    }
  }
  as_prior(distribution, numbers, check_flag(autoscale, "autoscale"))
}

as_prior <- function(distribution, numbers, autoscale = FALSE) {
  structure(
    c(
      list(distribution = distribution),
      lapply(numbers, c),
      list(autoscale = autoscale)
    ),
    class = "bayesgpu_prior"
  )
}

prior_numbers <- function(prior) {
  prior[intersect(c(prior_fields, "shape2"), names(prior))]
}

#' @export
format.bayesgpu_prior <- function(x, digits = 3, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  digits <- check_whole(digits, "digits", 1, 22)
  if (is_horseshoe(x)) {
    return(with_decimal_point(format_horseshoe(x, digits)))
  }
  values_text <- function(values) {
    text <- with_decimal_point(as.character(signif(values, digits)))
    if (length(unique(text)) == 1) {
      text <- text[[1]]
    }
    if (length(text) == 1) text else paste0("[", enumerate(text, 3), "]")
  }
  texts <- vapply(prior_numbers(x), values_text, "")
  if (x$autoscale) {
    texts[["scale"]] <- paste(texts[["scale"]], "/ sd(x)")
  }
  paste0(
    x$distribution,
    if (length(texts) > 0) sprintf("(%s)", toString(texts)),
    if (isTRUE(x$relative)) " * sigma"
  )
}

#' @export
print.bayesgpu_prior <- function(x, ...) {
  writeLines(format(x, ...))
  invisible(x)
}

# `entry` is its name, if the argument is a list.
check_prior <- function(prior, name, entry = NULL) {
  if (!inherits(prior, "bayesgpu_prior")) {
    label <- paste0(name, "$", entry)
    abort_argument(label, "made by `prior_normal()` or its like", prior)
  }
  if (is_horseshoe(prior) && name != "prior") {
    abort_input("The horseshoe is only for `prior`, not `{name}`.", name = name)
  }
  if (identical(prior$distribution, "decov") && name != "prior_group") {
    abort_input(
      "`prior_decov()` is only for `prior_group`, not `{name}`.",
      name = name
    )
  }
  prior
}
