# A fit in the posterior package's formats. The methods are registered when
# posterior is loaded, which a fit does not wait for.

# The draws' last variable is the log density, which may be chosen too.
with_log_density <- function(fit) {
  fit$model$variables <- c(fit$model$variables, "lp__")
  fit$model$arrays <- c(fit$model$arrays, "lp__")
  fit$model$roles <- c(fit$model$roles, "lp__")
  fit$model$indices <- c(fit$model$indices, NA)
  fit
}

# nolint start: object_name_linter.

#' @rawNamespace S3method(posterior::as_draws, bayesgpu_fit)
as_draws.bayesgpu_fit <- function(x, variable = NULL, regex = FALSE, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- with_log_density(check_fit(x))
  places <- unique(drawn_places(fit, variable = variable, regex = regex))
  posterior::as_draws_array(array_of(fit, places))
}

# posterior's default methods would drop the arguments.
#' @rawNamespace S3method(posterior::as_draws_array, bayesgpu_fit)
as_draws_array.bayesgpu_fit <- as_draws.bayesgpu_fit

#' @rawNamespace S3method(posterior::as_draws_df, bayesgpu_fit)
as_draws_df.bayesgpu_fit <- function(x, ...) {
  posterior::as_draws_df(as_draws.bayesgpu_fit(x, ...))
}

#' @rawNamespace S3method(posterior::as_draws_list, bayesgpu_fit)
as_draws_list.bayesgpu_fit <- function(x, ...) {
  posterior::as_draws_list(as_draws.bayesgpu_fit(x, ...))
}

#' @rawNamespace S3method(posterior::as_draws_matrix, bayesgpu_fit)
as_draws_matrix.bayesgpu_fit <- function(x, ...) {
  posterior::as_draws_matrix(as_draws.bayesgpu_fit(x, ...))
}

# posterior would read a column's name as an index, or split it at its commas.
#' @rawNamespace S3method(posterior::as_draws_rvars, bayesgpu_fit)
as_draws_rvars.bayesgpu_fit <- function(
  x,
  variable = NULL,
  regex = FALSE,
  ...
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- with_log_density(check_fit(x))
  places <- unique(drawn_places(fit, variable = variable, regex = regex))
  fit <- with_draws_for(fit, places)
  arrays <- fit$model$arrays[places]
  groups <- split(places, factor(arrays, unique(arrays)))
  posterior::as_draws_rvars(lapply(groups, \(one) array_rvar(fit, sort(one))))
}

# nolint end

# Of some or all of one array's variables.
array_rvar <- function(fit, places) {
  draws <- unname(array_of(fit, places))
  values <- posterior::rvar(draws, with_chains = TRUE)
  index <- fit$model$indices[places]
  grouping <- Find(
    \(one) effect_arrays(one) == fit$model$arrays[[places[[1]]]],
    fit_sets(fit)
  )
  names <- list(plain_effects(grouping), grouping$levels)
  if (prod(lengths(names)) == length(places)) {
    dim(values) <- lengths(names)
    dimnames(values) <- names
    return(t(values))
  }
  if (!anyNA(index) && !identical(index, as.character(seq_along(index)))) {
    names(values) <- index
  }
  values
}
