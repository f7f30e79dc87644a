#' A fitted model
#'
#' [fit_logit_gpu()], [fit_glm_gpu()] and [fit_glm_gpu_xy()] return a list of
#' class `bayesgpu_fit`. It survives [saveRDS()] and opens where there is no
#' GPU. Saved, it holds the rows and columns that the model used: before you
#' share one, consider `keep_data = FALSE`.
#'
#' Read it with the methods here, [fit_info()],
#' [prior_summary()][prior_summary.bayesgpu_fit], and posterior's
#' [as_draws()][posterior::as_draws] family, whose result holds the variables
#' and `lp__`, the log posterior density up to a constant, or those that
#' `variable` and `regex` choose. One field is meant to
#' be read directly: `fit$sampler_diagnostics`, an array of iterations, chains
#' and Stan's `accept_stat__`, `stepsize__`, `treedepth__`, `n_leapfrog__`,
#' `divergent__` and `energy__`. For the other samplers than NUTS,
#' `accept_stat__` is the mean chance of moving, the step size and the energy
#' are `NaN`, and the rest are 0.
#'
#' If a fit has fewer `level_draws` than draws, the methods that return draws
#' leave the levels' effects out. Ask for one by name, and every variable comes
#' at the iterations that have them. Predictions with group effects,
#' [loo()][loo.bayesgpu_fit] and [ranef()][group_parts] use those too.
#'
#' @param object,x A `bayesgpu_fit`.
#' @param probs The quantiles to report.
#' @param level,prob The share of the draws that the central interval holds.
#' @param parm,pars,variable The names or numbers of variables, or the names of
#'   arrays of them, such as `"beta"` or `"r_Subject"`. By default, all.
#'   `pars` is rstanarm's name for this argument, and `variable` is brms's.
#' @param regex_pars Regular expressions. The variables that match are added to
#'   `pars`.
#' @param regex If `TRUE`, `variable` holds regular expressions.
#' @param max_rows The most variables to show.
#' @param digits The decimal places of the estimates. By default, each has those
#'   that its sd supports.
#' @param row.names Names for the draws.
#' @param optional,stringsAsFactors,complete,use.fallback R's own functions pass
#'   these. Either value gives the same result, as a fit has no text among its
#'   draws, no aliased coefficients and no need to guess its size.
#' @param ... Must be empty: an unknown argument is an error.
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
  draws <- array_of(fit, positions)
  dim(draws) <- c(prod(dim(draws)[1:2]), length(positions))
  colnames(draws) <- fit$model$variables[positions]
  draws
}

percent_text <- function(probs, format = "%.15g%%") {
  with_decimal_point(sprintf(format, 100 * probs))
}

figure_names <- function(probs) c("mean", "sd", percent_text(probs, "q%.15g"))

summarise_variables <- function(fit, positions, probs) {
  figures <- for_each_variable(
    fit,
    positions,
    \(x) c(mean(x), scaled_sd(x), stats::quantile(x, probs, names = FALSE)),
    numeric(2 + length(probs))
  )
  rownames(figures) <- figure_names(probs)
  data.frame(
    variable = fit$model$variables[positions],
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
as.matrix.bayesgpu_fit <- function(
  x,
  ...,
  pars = NULL,
  regex_pars = NULL,
  variable = NULL,
  regex = FALSE
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(x)
  draws_of(fit, drawn_places(fit, pars, regex_pars, variable, regex))
}

# nolint start: object_name_linter.

#' @rdname bayesgpu_fit
#' @export
as.data.frame.bayesgpu_fit <- function(
  x,
  row.names = NULL,
  optional = FALSE,
  ...,
  stringsAsFactors = FALSE,
  pars = NULL,
  regex_pars = NULL,
  variable = NULL,
  regex = FALSE
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(x)
  draws <- draws_of(fit, drawn_places(fit, pars, regex_pars, variable, regex))
  `row.names<-`(as.data.frame(draws), row.names)
}

# nolint end

#' @rdname bayesgpu_fit
#' @export
as.array.bayesgpu_fit <- function(
  x,
  ...,
  pars = NULL,
  regex_pars = NULL,
  variable = NULL,
  regex = FALSE
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(x)
  array_of(fit, drawn_places(fit, pars, regex_pars, variable, regex))
}

# As `chosen_places()`, but thinned levels come only on request.
drawn_places <- function(
  fit,
  pars = NULL,
  regex_pars = NULL,
  variable = NULL,
  regex = FALSE
) {
  places <- chosen_places(fit, pars, regex_pars, variable, regex)
  asked <- !is.null(c(pars, regex_pars, variable))
  places[asked | !is_thinned(fit, places)]
}

# The places of the variables that rstanarm's or brms's arguments ask for, in
# the order asked.
chosen_places <- function(
  fit,
  pars = NULL,
  regex_pars = NULL,
  variable = NULL,
  regex = FALSE
) {
  variables <- fit$model$variables
  if (is.null(variable)) {
    refuse_unused(list(regex = if (!isFALSE(regex)) regex), "`pars`")
  } else if (!is.null(c(pars, regex_pars))) {
    abort_input("Give `variable`, or `pars` and `regex_pars`, but not both.")
  } else if (check_flag(regex, "regex")) {
    return(matching_places(variables, variable, "variable"))
  } else {
    return(variable_places(fit, variable, "variable"))
  }
  if (is.null(regex_pars)) {
    return(variable_places(fit, pars, "pars"))
  }
  union(
    variable_places(fit, pars %||% character(), "pars"),
    matching_places(variables, regex_pars, "regex_pars")
  )
}

variable_places <- function(fit, wanted, argument) {
  variables <- fit$model$variables
  places <- as.list(match(
    wanted %||% variables,
    if (is.numeric(wanted)) seq_along(variables) else variables
  ))
  for (i in which(is.na(places))) {
    places[[i]] <- which(fit$model$arrays == wanted[[i]])
  }
  if (any(lengths(places) == 0)) {
    abort_argument(
      argument,
      paste("among", value_text(variables)),
      wanted[lengths(places) == 0]
    )
  }
  as.integer(unlist(places))
}

matching_places <- function(variables, patterns, argument) {
  places <- lapply(patterns, function(pattern) {
    found <- if (is_string(pattern)) {
      tryCatch(grep(pattern, variables), condition = \(invalid) NULL)
    }
    if (length(found) == 0) {
      allowed <- "regular expressions that match some of"
      abort_argument(argument, paste(allowed, value_text(variables)), pattern)
    }
    found
  })
  unique(as.integer(unlist(places)))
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
    with_decimal_point(
      format(100 * probs, trim = TRUE, scientific = FALSE, digits = 3)
    ),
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
  ...,
  regex_pars = NULL
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(object)
  probs <- central_probs(prob, "prob")
  interval_ends(
    fit,
    chosen_places(fit, pars, regex_pars),
    probs,
    percent_text(probs)
  )
}

#' @rdname bayesgpu_fit
#' @importFrom stats coef
#' @export
coef.bayesgpu_fit <- function(object, complete = TRUE, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  check_flag(complete, "complete")
  fit <- check_fit(object)
  colMeans(draws_of(fit, main_variables(fit)))
}

#' @rdname bayesgpu_fit
#' @importFrom stats vcov
#' @export
vcov.bayesgpu_fit <- function(object, complete = TRUE, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  check_flag(complete, "complete")
  fit <- check_fit(object)
  stats::cov(draws_of(fit, main_variables(fit)))
}

# nolint start: object_name_linter.

#' @rdname bayesgpu_fit
#' @importFrom stats nobs
#' @export
nobs.bayesgpu_fit <- function(object, use.fallback = FALSE, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  check_flag(use.fallback, "use.fallback")
  fit_info(object)$rows
}

# nolint end
