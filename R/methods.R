#' A fitted model
#'
#' [fit_logit_gpu()], [fit_glm_gpu()] and [fit_glm_gpu_xy()] return a list of
#' class `bayesgpu_fit`. It holds no pointer or environment, so it survives
#' [saveRDS()] and opens where there is no GPU. It does hold your data, with
#' every column of `data`: before you share one, consider `keep_data = FALSE`.
#'
#' Read it with the methods here, [fit_info()],
#' [prior_summary()][prior_summary.bayesgpu_fit], and posterior's
#' [as_draws()][posterior::as_draws] family, whose result holds the variables
#' and `lp__`, the log posterior density up to a constant. One field is meant to
#' be read directly: `fit$sampler_diagnostics`, an array of iterations, chains
#' and Stan's `accept_stat__`, `stepsize__`, `treedepth__`, `n_leapfrog__`,
#' `divergent__` and `energy__`. For the independence sampler, `accept_stat__`
#' is the mean chance of moving, the step size and the energy are `NaN`, and the
#' rest are 0.
#'
#' @param object,x A `bayesgpu_fit`.
#' @param probs The quantiles to report.
#' @param level,prob The share of the draws that the central interval holds.
#' @param parm,pars The names or numbers of variables. By default, all.
#' @param max_rows The most variables to show.
#' @param ... Not used.
#' @return
#' * `summary()`: a data frame with a row for each variable, and the columns
#'   `variable`, `mean`, `sd`, the quantiles (`q2.5`, `q50`, `q97.5`), and
#'   `rhat`, `ess_bulk` and `ess_tail` as the posterior package defines them.
#' * `coef()`: the posterior means.
#' * `vcov()`: the posterior covariance matrix. Like `coef()` and `print()`, it
#'   leaves out each level's effects and the horseshoe's local scales.
#' * `nobs()`: the number of rows whose weight is not zero.
#' * `as.matrix()`: the draws, chain after chain, with a column for each
#'   variable. `as.data.frame()` gives the same as a data frame, and
#'   `as.array()` an array of iterations, chains and variables.
#' * `confint()`, `posterior_interval()`: a matrix with a row for each variable,
#'   and the two ends of its interval.
#' @seealso [predict()][predict.bayesgpu_fit],
#'   [posterior_predict()][posterior_predict.bayesgpu_fit], [average_effect()],
#'   [loo()][loo.bayesgpu_fit], [pp_check()][pp_check.bayesgpu_fit],
#'   [plot()][plot.bayesgpu_fit], [tidy()][tidy.bayesgpu_fit],
#'   [update()][model_parts] and [other_packages].
#' @examples
#' fit <- fit_logit_gpu(scale(mtcars[c("wt", "hp")]), mtcars$am, device = "cpu")
#' summary(fit, probs = c(0.05, 0.95))
#' mean(as.matrix(fit)[, "beta[wt]"] < 0)
#' posterior::as_draws_df(fit)
#' @name bayesgpu_fit
NULL

# The draws of the variables at these positions, a column for each.
draws_of <- function(fit, positions) {
  draws <- fit$draws[, , positions, drop = FALSE]
  dim(draws) <- c(prod(dim(draws)[1:2]), length(positions))
  colnames(draws) <- fit$model$variables[positions]
  draws
}

figure_names <- function(probs) c("mean", "sd", sprintf("q%.15g", 100 * probs))

summarise_variables <- function(fit, positions, probs) {
  draws <- draws_of(fit, positions)
  figures <- vapply(
    seq_along(positions),
    function(j) {
      x <- draws[, j]
      # Squares of very large or small draws would overflow or vanish.
      unit <- max(abs(x), 1e-300)
      sd <- unit * stats::sd(x / unit)
      c(mean(x), sd, stats::quantile(x, probs, names = FALSE))
    },
    numeric(2 + length(probs))
  )
  rownames(figures) <- figure_names(probs)
  data.frame(
    variable = colnames(draws),
    t(figures),
    fit$convergence[positions, ],
    row.names = NULL,
    check.names = FALSE
  )
}

#' @rdname bayesgpu_fit
#' @export
summary.bayesgpu_fit <- function(object, probs = c(0.025, 0.5, 0.975), ...) {
  check_dots_empty(...length(), ...names(), "probs")
  check_probs(probs)
  fit <- check_fit(object)
  summarise_variables(fit, seq_along(fit$model$variables), probs)
}

#' @rdname bayesgpu_fit
#' @export
as.matrix.bayesgpu_fit <- function(x, ...) {
  fit <- check_fit(x)
  draws_of(fit, seq_along(fit$model$variables))
}

#' @rdname bayesgpu_fit
#' @export
as.data.frame.bayesgpu_fit <- function(x, ...) as.data.frame(as.matrix(x))

#' @rdname bayesgpu_fit
#' @export
as.array.bayesgpu_fit <- function(x, ...) {
  fit <- check_fit(x)
  fit$draws[, , seq_along(fit$model$variables), drop = FALSE]
}

variable_places <- function(fit, wanted, argument) {
  variables <- fit$model$variables
  places <- match(
    wanted %||% variables,
    if (is.numeric(wanted)) seq_along(variables) else variables
  )
  if (anyNA(places)) {
    abort_argument(
      argument,
      paste("among", value_text(variables)),
      wanted[is.na(places)]
    )
  }
  places
}

interval_ends <- function(fit, places, probs, labels) {
  table <- summarise_variables(fit, places, probs)
  matrix(unlist(table[4:5]), ncol = 2, dimnames = list(table$variable, labels))
}

#' @rdname bayesgpu_fit
#' @importFrom stats confint
#' @export
confint.bayesgpu_fit <- function(object, parm = NULL, level = 0.95, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(object)
  probs <- central_probs(level, "level")
  labels <- paste(
    format(100 * probs, trim = TRUE, scientific = FALSE, digits = 3),
    "%"
  )
  interval_ends(fit, variable_places(fit, parm, "parm"), probs, labels)
}

#' @rdname bayesgpu_fit
#' @export
posterior_interval.bayesgpu_fit <- function(
  object,
  prob = 0.9,
  pars = NULL,
  ...
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(object)
  probs <- central_probs(prob, "prob")
  interval_ends(
    fit,
    variable_places(fit, pars, "pars"),
    probs,
    paste0(100 * probs, "%")
  )
}

#' @rdname bayesgpu_fit
#' @importFrom stats coef
#' @export
coef.bayesgpu_fit <- function(object, ...) {
  colMeans(draws_of(check_fit(object), main_variables(object)))
}

#' @rdname bayesgpu_fit
#' @importFrom stats vcov
#' @export
vcov.bayesgpu_fit <- function(object, ...) {
  stats::cov(draws_of(check_fit(object), main_variables(object)))
}

#' @rdname bayesgpu_fit
#' @importFrom stats nobs
#' @export
nobs.bayesgpu_fit <- function(object, ...) fit_info(object)$rows

# nolint start: object_name_linter.

# Registered when posterior is loaded, which a fit does not wait for. Its other
# as_draws_*() functions start from this one.
#' @rawNamespace S3method(posterior::as_draws, bayesgpu_fit)
as_draws.bayesgpu_fit <- function(x, ...) {
  posterior::as_draws_array(check_fit(x)$draws)
}

# posterior would read a column's name as an index, or split it at its commas.
#' @rawNamespace S3method(posterior::as_draws_rvars, bayesgpu_fit)
as_draws_rvars.bayesgpu_fit <- function(x, ...) {
  fit <- check_fit(x)
  arrays <- c(fit$model$arrays, "lp__")
  indices <- c(fit$model$indices, NA)
  groups <- split(seq_along(arrays), factor(arrays, unique(arrays)))
  posterior::as_draws_rvars(lapply(groups, function(positions) {
    draws <- unname(fit$draws[, , positions, drop = FALSE])
    values <- posterior::rvar(draws, with_chains = TRUE)
    index <- indices[positions]
    grouping <- Find(
      \(one) paste0("r_", one$name) == arrays[[positions[[1]]]],
      fit_groupings(fit)
    )
    if (!is.null(grouping)) {
      dim(values) <- lengths(grouping[c("effects", "levels")], FALSE)
      dimnames(values) <- unname(grouping[c("effects", "levels")])
      return(t(values))
    }
    if (!anyNA(index) && !identical(index, as.character(seq_along(index)))) {
      names(values) <- index
    }
    values
  }))
}

# nolint end
