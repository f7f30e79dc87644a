#' Plot the draws
#'
#' `plot()` draws with the bayesplot package, whose `mcmc_*()` functions,
#' `nuts_params()`, `log_posterior()`, `rhat()` and `neff_ratio()` also take a
#' fit. Its `mcmc_nuts_*()` plots are for a fit by NUTS.
#'
#' @param x,object A [bayesgpu_fit].
#' @param type What to draw:
#'   * `"intervals"`: medians with 50% and 95% intervals. Each kind of variable
#'     has its own axis, and so do coefficients of very different sizes.
#'   * `"trace"`, `"rank"` or `"density"`, for each chain.
#'   * `"levels"`: the sorted effects of the levels of a `group`, by default the
#'     first. With `total = TRUE`, their whole coefficients.
#'   * `"smooths"`: each curve with a band and a rug, and each surface as a map
#'     of colours.
#' @param pars The variables to show. By default, the first 30 for intervals and
#'   the first 12 otherwise. For `nuts_params()`, the sampler's variables.
#' @param regex_pars Regular expressions for more variables.
#' @param ... For `plot()`, arguments of bayesplot's function, such as `prob`.
#'   The last two types take `prob`, which is 0.95 by default.
#' @return A ggplot. The other two give bayesplot's data frames.
#' @examplesIf requireNamespace("bayesplot", quietly = TRUE)
#' fit <- fit_glm_gpu(mpg ~ wt + qsec, mtcars, device = "cpu")
#' plot(fit, pars = c("wt", "qsec"))
#' @export
plot.bayesgpu_fit <- function(
  x,
  type = "intervals",
  pars = NULL,
  ...,
  regex_pars = NULL
) {
  fit <- check_fit(x)
  own <- list(smooths = plot_smooths, levels = plot_levels)
  check_choice(
    type,
    "type",
    c("intervals", "trace", "rank", "density", names(own))
  )
  check_installed("bayesplot", "`plot()`")
  if (type %in% names(own)) {
    refuse_unused(
      list(pars = pars, regex_pars = regex_pars),
      paste("a plot of", type)
    )
    check_plot_arguments(list(...), own[[type]])
    return(own[[type]](fit, ...))
  }
  places <- if (is.null(c(pars, regex_pars))) {
    first_variables(fit, if (type == "intervals") 30 else 12)
  } else {
    unique(chosen_places(fit, pars, regex_pars))
  }
  several <- fit$info$chains > 1
  name <- switch(
    type,
    rank = if (several) "rank_overlay" else "rank_hist",
    density = if (several) "dens_overlay" else "dens",
    type
  )
  draw <- getExportedValue("bayesplot", paste0("mcmc_", name))
  arguments <- list(...)
  check_plot_arguments(arguments, draw)
  if (type == "intervals") {
    # With many rows, a larger point would hide its interval.
    usual <- list(prob_outer = 0.95, point_size = 1.5)
    arguments <- utils::modifyList(usual, arguments)
  }
  plot <- do.call(\(...) draw(array_of(fit, places), ...), arguments)
  if (type == "intervals") in_panels(plot, fit) else plot
}

first_variables <- function(fit, most) {
  main <- main_variables(fit)
  if (length(main) > most) {
    inform(
      "plot",
      "Showing {most} of {count_text(n)} variables. Choose others with `pars`.",
      most = most,
      n = length(fit$model$variables)
    )
  }
  utils::head(main, most)
}

# bayesplot's functions draw without an argument that they do not know.
check_plot_arguments <- function(arguments, draw, inner = NULL) {
  known <- c(names(formals(draw))[-1], names(formals(inner %||% draw))[-1])
  unknown <- setdiff(names(arguments), c(known, ""))
  check_dots_empty(length(unknown), unknown, setdiff(known, "yrep"))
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
  check_dots_empty(...length(), ...names(), names(formals()))
  values <- check_fit(object)$sampler_diagnostics
  for (name in pars) {
    check_choice(name, "pars", dimnames(values)[[3]])
  }
  long_draws(values[, , pars %||% TRUE, drop = FALSE])
}

#' @rdname plot.bayesgpu_fit
#' @rawNamespace S3method(bayesplot::log_posterior, bayesgpu_fit)
log_posterior.bayesgpu_fit <- function(object, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  long_draws(check_fit(object)$draws[, , "lp__", drop = FALSE])[-3]
}

#' @rdname plot.bayesgpu_fit
#' @rawNamespace S3method(bayesplot::rhat, bayesgpu_fit)
rhat.bayesgpu_fit <- function(object, pars = NULL, regex_pars = NULL, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  convergence_of(check_fit(object), "rhat", pars, regex_pars)
}

#' @rdname plot.bayesgpu_fit
#' @rawNamespace S3method(bayesplot::neff_ratio, bayesgpu_fit)
neff_ratio.bayesgpu_fit <- function(
  object,
  pars = NULL,
  regex_pars = NULL,
  ...
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(object)
  thinned <- is_thinned(fit, chosen_places(fit, pars, regex_pars))
  convergence_of(fit, "ess_bulk", pars, regex_pars) /
    ifelse(thinned, draw_count(at_level_draws(fit)), draw_count(fit))
}

# nolint end

convergence_of <- function(fit, figure, pars, regex_pars) {
  values <- stats::setNames(fit$convergence[[figure]], fit$model$variables)
  values[chosen_places(fit, pars, regex_pars)]
}
