# What marginaleffects asks of a model.

# marginaleffects refuses a class that this option does not name.
.onLoad <- function(libname, pkgname) {
  classes <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(classes, "bayesgpu_fit"))
}

# What marginaleffects passes on to the predictions of brms and lme4.
other_prediction_arguments <- c(
  "draw_ids",
  "include_random",
  "incl_autocor",
  "nlpar",
  "nsamples",
  "random.only",
  "resp",
  "sample_new_levels"
)

# marginaleffects mixes its own arguments, which change from version to version,
# with the user's. This finds those that are ours, a slip of one of ours, or
# meant for another kind of model, so that they are used or refused.
is_prediction_argument <- function(names, own) {
  own <- c(own, place_arguments, names(argument_aliases))
  edits <- utils::adist(names, own[nchar(own) > 4], ignore.case = TRUE)
  names %in% c(own, other_prediction_arguments) | rowSums(edits <= 1) > 0
}

# nolint start: object_name_linter.

#' @rawNamespace S3method(marginaleffects::get_predict, bayesgpu_fit)
get_predict.bayesgpu_fit <- function(
  model,
  newdata = NULL,
  type = "response",
  ...
) {
  own <- c(row_arguments, "ndraws", "seed")
  dots <- with_own_names(list(...), own)
  dots <- dots[is_prediction_argument(argument_names(dots), own)]
  job <- new_job(model, dots[["ndraws"]], dots, NULL, own, dots[["seed"]])
  quantity <- check_type(type %||% "response")
  seed <- if (quantity == "outcome") check_seed(dots[["seed"]]) else 0
  draws <- draws_by_row(job, newdata, quantity, seed)
  series <- series_names(job$fit, quantity)
  rows <- ncol(draws)
  draws <- t(matrix(draws, job$count))
  table <- data.frame(
    rowid = newdata[["rowid"]] %||% seq_len(rows),
    estimate = rowMeans(draws)
  )
  table$group <- if (!is.null(series)) factor(rep(series, each = rows), series)
  structure(table, posterior_draws = draws)
}

#' @rawNamespace S3method(marginaleffects::get_coef, bayesgpu_fit)
get_coef.bayesgpu_fit <- function(model, ...) model$nudged %||% coef(model)

# `hypotheses()` differentiates by it. No prediction reads it.
#' @rawNamespace S3method(marginaleffects::set_coef, bayesgpu_fit)
set_coef.bayesgpu_fit <- function(model, coefs, ...) {
  replace(model, "nudged", list(coefs))
}

# Only `hypotheses()` uses it. Elsewhere the draws carry the uncertainty.
#' @rawNamespace S3method(marginaleffects::get_vcov, bayesgpu_fit)
get_vcov.bayesgpu_fit <- function(model, vcov = NULL, ...) {
  if (!is.logical(vcov)) {
    refuse_unused(list(vcov = vcov), "a summary of posterior draws")
  }
  if (!isFALSE(vcov)) stats::vcov(model)
}

# nolint end
