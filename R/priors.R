#' A normal prior
#'
#' Describes the prior on the coefficients or on the intercept of
#' [fit_logit_gpu()].
#'
#' @param location,scale The mean and the standard deviation. Each is one number
#'   or has a value for each coefficient. Named values are matched to the
#'   columns of `X` by name.
#' @param autoscale If `TRUE`, each coefficient's `scale` is divided by the
#'   standard deviation of its predictor, so that the prior does not depend on
#'   the predictor's units. It does not change an intercept's prior.
#' @return An object of class `bayesgpu_prior`.
#' @examples
#' prior_normal(0, 2.5, autoscale = TRUE)
#' prior_normal(scale = c(age = 0.1, smoker = 1))
#' @export
prior_normal <- function(location = 0, scale = 1, autoscale = FALSE) {
  all_within <- function(x, low, high) {
    is.numeric(x) && length(x) > 0 && !anyNA(x) && all(x >= low & x <= high)
  }
  if (!all_within(location, -1e100, 1e100)) {
    abort_argument("location", "numbers from -1e100 to 1e100", location)
  }
  if (!all_within(scale, 1e-100, 1e100)) {
    abort_argument("scale", "positive numbers, from 1e-100 to 1e100", scale)
  }
  structure(
    list(
      distribution = "normal",
      location = c(location),
      scale = c(scale),
      autoscale = check_flag(autoscale, "autoscale")
    ),
    class = "bayesgpu_prior"
  )
}

#' @export
format.bayesgpu_prior <- function(x, ...) {
  values_text <- function(values) {
    text <- as.character(signif(values, 3))
    if (length(text) == 1) text else paste0("[", enumerate(text, 3), "]")
  }
  scale <- paste0(values_text(x$scale), if (x$autoscale) " / sd(x)")
  sprintf("%s(%s, %s)", x$distribution, values_text(x$location), scale)
}

#' @export
print.bayesgpu_prior <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}

check_prior <- function(prior, name) {
  if (!inherits(prior, "bayesgpu_prior")) {
    abort_argument(name, "made by `prior_normal()`", prior)
  }
  prior
}

# A value for each of `count` coefficients, in the order of their columns.
per_coefficient <- function(values, label, count, names) {
  if (!is.null(names(values)) && is.null(names) && count > 1) {
    abort_input(
      "{label} has names, and the columns of `X` have no distinct ones.",
      "Name every column of `X`, or give the values in order, without names.",
      label = label
    )
  }
  if (!is.null(names(values)) && !is.null(names)) {
    if (length(values) != count || !setequal(names(values), names)) {
      abort_input(
        "{label} is named {value_text(given)}, and the columns of `X` are
         {value_text(wanted)}.",
        "Name every column once, or give no names.",
        label = label,
        given = names(values),
        wanted = names
      )
    }
    values <- values[names]
  }
  if (!length(values) %in% c(1, count)) {
    abort_input(
      "{label} has {has} values for {count} coefficient{?s}.",
      "Give one value, or one for each.",
      label = label,
      has = length(values),
      count = count
    )
  }
  rep_len(as.double(values), count)
}

# The fields are those of `Prior` in src/model/posterior.h.
resolve_priors <- function(priors, predictors, summary) {
  field <- function(name) {
    label <- function(prior) sprintf("The `%s` of `%s`", name, prior)
    c(
      per_coefficient(priors$alpha[[name]], label("prior_intercept"), 1, NULL),
      per_coefficient(
        priors$beta[[name]],
        label("prior"),
        predictors$count,
        predictors$names
      )
    )
  }
  scale <- field("scale")
  if (priors$beta$autoscale) {
    scale <- scale / c(1, sd_or_one(summary))
  }
  list(
    location = field("location"),
    scale = scale,
    intercept_at = if (priors$center) {
      summary$mean
    } else {
      numeric(predictors$count)
    }
  )
}
