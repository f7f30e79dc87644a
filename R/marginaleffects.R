# What marginaleffects, and the insight package under it, ask of a model.

# marginaleffects refuses a class that this option does not name.
.onLoad <- function(libname, pkgname) {
  classes <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(classes, "bayesgpu_fit"))
}

# nolint start: object_name_linter.

#' @rawNamespace S3method(marginaleffects::get_predict, bayesgpu_fit)
get_predict.bayesgpu_fit <- function(
  model,
  newdata = NULL,
  type = "response",
  ...
) {
  dots <- list(...)
  dots <- dots[
    argument_names(dots) %in%
      c(place_arguments, row_arguments, "ndraws", "seed")
  ]
  job <- new_job(
    model,
    dots$ndraws,
    dots,
    NULL,
    c(row_arguments, "ndraws", "seed"),
    dots$seed
  )
  quantity <- check_type(type %||% "response")
  seed <- if (quantity == "outcome") check_seed(dots$seed) else 0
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
get_coef.bayesgpu_fit <- function(model, ...) coef(model)

# The draws carry the uncertainty, so there is no delta method.
#' @rawNamespace S3method(marginaleffects::get_vcov, bayesgpu_fit)
get_vcov.bayesgpu_fit <- function(model, ...) NULL

#' @rawNamespace S3method(insight::get_data, bayesgpu_fit)
get_data.bayesgpu_fit <- function(x, ...) {
  fit <- check_fit(x)
  terms(fit)
  as_frame(read_source(fit)$columns)
}

# nolint end
