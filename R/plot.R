#' Plot the draws
#'
#' `plot()` draws with the bayesplot package, whose `mcmc_*()` functions,
#' `nuts_params()`, `log_posterior()`, `rhat()` and `neff_ratio()` also take a
#' fit. Its `mcmc_nuts_*()` plots are for a fit by NUTS.
#'
#' @param x,object A [bayesgpu_fit].
#' @param type `"intervals"` for medians with 50% and 95% intervals, or
#'   `"trace"`, `"rank"` or `"density"` for each chain.
#' @param pars The variables to show. By default, the first 30 for intervals and
#'   the first 12 otherwise. For `nuts_params()`, the sampler's variables.
#' @param ... Passed to bayesplot, such as `regex_pars`.
#' @return A ggplot. The other two give bayesplot's data frames.
#' @examplesIf requireNamespace("bayesplot", quietly = TRUE)
#' fit <- fit_glm_gpu(mpg ~ wt + qsec, mtcars, device = "cpu")
#' plot(fit, pars = c("wt", "qsec"))
#' @export
plot.bayesgpu_fit <- function(x, type = "intervals", pars = NULL, ...) {
  fit <- check_fit(x)
  check_choice(type, "type", c("intervals", "trace", "rank", "density"))
  check_installed("bayesplot", "`plot()`")
  variables <- fit$model$variables
  main <- variables[main_variables(fit)]
  most <- if (type == "intervals") 30 else 12
  chosen <- !is.null(pars) || "regex_pars" %in% ...names()
  if (!chosen && length(main) > most) {
    inform(
      "plot",
      "Showing {most} of {count_text(n)} variables. Choose others with `pars`.",
      most = most,
      n = length(variables)
    )
  }
  pars <- variables[variable_places(
    fit,
    pars %||% if (chosen) character(),
    "pars"
  )]
  draw <- switch(
    type,
    # With many rows, a larger point would hide its interval.
    intervals = function(..., prob_outer = 0.95, point_size = 1.5) {
      bayesplot::mcmc_intervals(
        ...,
        prob_outer = prob_outer,
        point_size = point_size
      )
    },
    trace = bayesplot::mcmc_trace,
    rank = if (fit$info$chains > 1) {
      bayesplot::mcmc_rank_overlay
    } else {
      bayesplot::mcmc_rank_hist
    },
    density = if (fit$info$chains > 1) {
      bayesplot::mcmc_dens_overlay
    } else {
      bayesplot::mcmc_dens
    }
  )
  if (chosen) {
    return(draw(as.array(fit), pars = pars, ...))
  }
  draw(fit$draws[, , utils::head(main, most), drop = FALSE], ...)
}

# An array of iterations, chains and variables, with a line for each value.
long_draws <- function(draws) {
  names <- dimnames(draws)[[3]]
  data.frame(
    Chain = as.vector(slice.index(draws, 2)),
    Iteration = as.vector(slice.index(draws, 1)),
    Parameter = factor(names, names)[slice.index(draws, 3)],
    Value = as.vector(draws)
  )
}

# nolint start: object_name_linter.

#' @rdname plot.bayesgpu_fit
#' @rawNamespace S3method(bayesplot::nuts_params, bayesgpu_fit)
nuts_params.bayesgpu_fit <- function(object, pars = NULL, ...) {
  values <- check_fit(object)$sampler_diagnostics
  for (name in pars) {
    check_choice(name, "pars", dimnames(values)[[3]])
  }
  long_draws(values[, , pars %||% TRUE, drop = FALSE])
}

#' @rdname plot.bayesgpu_fit
#' @rawNamespace S3method(bayesplot::log_posterior, bayesgpu_fit)
log_posterior.bayesgpu_fit <- function(object, ...) {
  long_draws(check_fit(object)$draws[, , "lp__", drop = FALSE])[-3]
}

#' @rdname plot.bayesgpu_fit
#' @rawNamespace S3method(bayesplot::rhat, bayesgpu_fit)
rhat.bayesgpu_fit <- function(object, pars = NULL, ...) {
  convergence_of(check_fit(object), "rhat", pars)
}

#' @rdname plot.bayesgpu_fit
#' @rawNamespace S3method(bayesplot::neff_ratio, bayesgpu_fit)
neff_ratio.bayesgpu_fit <- function(object, pars = NULL, ...) {
  convergence_of(check_fit(object), "ess_bulk", pars) / draw_count(object)
}

# nolint end

convergence_of <- function(fit, figure, pars) {
  values <- stats::setNames(fit$convergence[[figure]], fit$model$variables)
  values[variable_places(fit, pars, "pars")]
}
