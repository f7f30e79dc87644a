# What marginaleffects, and the insight package under it, ask of a model.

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
get_coef.bayesgpu_fit <- function(model, ...) coef(model)

# The draws carry the uncertainty, so there is no delta method.
#' @rawNamespace S3method(marginaleffects::get_vcov, bayesgpu_fit)
get_vcov.bayesgpu_fit <- function(model, vcov = NULL, ...) {
  if (!is.logical(vcov)) {
    refuse_unused(list(vcov = vcov), "a summary of posterior draws")
  }
  NULL
}

#' @rawNamespace S3method(insight::get_data, bayesgpu_fit)
get_data.bayesgpu_fit <- function(x, effects = "all", ...) {
  fit <- check_fit(x)
  fixed <- all.vars(terms(fit))
  columns <- read_source(fit)$columns
  keys <- unlist(lapply(fit_groupings(fit), \(one) names(one$keys)))
  keys <- c(keys, field_of(fit$recipe$maps, "variable"))
  wanted <- switch(
    check_choice(effects, "effects", c("all", "fixed", "random")),
    all = names(columns),
    fixed = fixed,
    random = unlist(lapply(fit$recipe$expressions[keys], all.vars))
  )
  columns <- columns[names(columns) %in% wanted]
  if (length(columns) > 0) as_frame(columns)
}

# nolint end
