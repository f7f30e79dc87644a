#' Tidy tables of a fit
#'
#' Methods for the generics that broom uses.
#'
#' @param x A [bayesgpu_fit].
#' @param conf.int If `TRUE`, add the posterior interval.
#' @param conf.level The share of the draws that the interval holds.
#' @param exponentiate If `TRUE`, report `exp()` of the coefficients' estimates
#'   and intervals, such as odds ratios. As in broom, `std.error` stays on the
#'   scale of the link. Each level's effects are exponentiated too. Sds,
#'   correlations, `sigma`, `phi` and the like stay as they are. For a survival
#'   model, the column `ratio` says whether a slope is then a ratio of
#'   `"hazard"`s, as in the cox family, or of `"time"`s. With a formula for
#'   the shape or the scale, it is of the `"mean time"` or the `"median time"`.
#' @param effects Which variables to show, in broom.mixed's terms: any of
#'   `"fixed"` for coefficients and thresholds, `"ran_pars"` for the groups' sds
#'   and correlations and the residual sd beside them, `"ran_vals"` for each
#'   level's effects, and `"auxiliary"` for the family's and the horseshoe's
#'   parameters. `NULL` shows those of `coef()`, under their own names.
#' @param conf.method `"quantile"` for the central interval, or `"HPDinterval"`
#'   for the shortest.
#' @param robust If `TRUE`, the median and the median absolute deviation in
#'   place of the mean and the sd.
#' @param rhat,ess If `TRUE`, add R-hat, or the bulk effective sample size.
#' @param looic If `TRUE`, add `elpd_loo`, `p_loo` and `looic` from
#'   [loo()][loo.bayesgpu_fit].
#' @param data The fitted rows, to add the columns to. By default, those that
#'   the fit has kept.
#' @param newdata Other rows, to predict.
#' @param type.predict `"response"`, `"link"` or `"prediction"`, as in
#'   [predict()][predict.bayesgpu_fit].
#' @param ... For `augment()`, as for [predict()][predict.bayesgpu_fit]. The
#'   others refuse it, except from modelsummary, which passes its own arguments.
#' @return A tibble.
#' * `tidy()`: each variable's `term`, posterior mean as `estimate`, sd as
#'   `std.error` and, if asked, `conf.low` and `conf.high`. With `effects`, the
#'   columns `effect` and, where they apply, `group` and `level` come first, and
#'   group-level terms have broom.mixed's names, such as `sd__(Intercept)`.
#' * `glance()`: one row, with `algorithm`, `chains`, the number of draws as
#'   `pss`, `nobs`, `rhat.max`, `ess.min` and `divergences`.
#' * `augment()`: the rows, with the mean `.fitted`, the sd `.se.fit`, the
#'   interval `.lower` and `.upper` and, for the fit's own rows, `.resid` on the
#'   response scale. Where each level has a value, so do the columns, as in
#'   `.fitted_high`.
#' @examples
#' fit <- fit_glm_gpu(am ~ wt, mtcars, binomial(), device = "cpu")
#' tidy(fit, conf.int = TRUE, exponentiate = TRUE)
#' glance(fit)
#' augment(fit, newdata = data.frame(wt = 2:4))
#' @name tidy.bayesgpu_fit
NULL

# nolint start: object_name_linter.

#' @rdname tidy.bayesgpu_fit
#' @export
tidy.bayesgpu_fit <- function(
  x,
  conf.int = FALSE,
  conf.level = 0.95,
  exponentiate = FALSE,
  ...,
  effects = NULL,
  conf.method = "quantile",
  robust = FALSE,
  rhat = FALSE,
  ess = FALSE
) {
  for_modelsummary <- is_modelsummary(parent.frame())
  if (!for_modelsummary) {
    check_dots_empty(...length(), ...names(), names(formals()))
  }
  fit <- check_fit(x)
  check_flag(robust, "robust")
  interval <- interval_function(conf.method, conf.level)
  table <- tidy_terms(fit, effects)
  places <- table$place
  table$place <- NULL
  figures <- t(for_each_variable(
    fit,
    places,
    \(x) c(centre_and_spread(x, robust), interval(x)),
    c(estimate = 0, std.error = 0, conf.low = 0, conf.high = 0)
  ))
  linear <- base_role(fit$model$roles[places]) %in% c(fixed_roles, "r")
  if (check_flag(exponentiate, "exponentiate")) {
    figures[linear, -2] <- exp(figures[linear, -2])
  }
  shown <- if (check_flag(conf.int, "conf.int")) 1:4 else 1:2
  table <- cbind(table, figures[, shown, drop = FALSE])
  table$ratio <- if (exponentiate) ratio_kinds(fit, places)
  table$rhat <- if (check_flag(rhat, "rhat")) fit$convergence$rhat[places]
  table$ess <- if (check_flag(ess, "ess")) fit$convergence$ess_bulk[places]
  if (for_modelsummary) {
    # It exponentiates the rows itself: all but those of this component.
    table$component <- ifelse(linear, "conditional", "dispersion")
  }
  tibble::as_tibble(table)
}

#' @rdname tidy.bayesgpu_fit
#' @export
glance.bayesgpu_fit <- function(x, ..., looic = FALSE) {
  if (!is_modelsummary(parent.frame())) {
    check_dots_empty(...length(), ...names(), names(formals()))
  }
  fit <- check_fit(x)
  table <- tibble::tibble(
    algorithm = fit$info$algorithm,
    chains = fit$info$chains,
    pss = draw_count(fit),
    nobs = fit$info$rows,
    rhat.max = max(fit$convergence$rhat),
    ess.min = min(fit$convergence[c("ess_bulk", "ess_tail")]),
    divergences = fit$info$divergences
  )
  if (is_modelsummary(parent.frame())) {
    # It prints the figures that it does not know as they are.
    table <- tibble::tibble(
      nobs = table$nobs,
      Draws = count_text(table$pss),
      "Highest R-hat" = with_decimal_point(sprintf("%.3f", table$rhat.max)),
      "Lowest ESS" = count_text(table$ess.min)
    )
  }
  if (check_flag(looic, "looic")) {
    check_installed("loo", "`looic = TRUE`")
    estimates <- loo::loo(fit)$estimates[, "Estimate"]
    if (is_modelsummary(parent.frame())) {
      estimates <- c(elpd = estimates[["elpd_loo"]], estimates["looic"])
    }
    table[names(estimates)] <- as.list(estimates)
  }
  table
}

#' @rdname tidy.bayesgpu_fit
#' @export
augment.bayesgpu_fit <- function(
  x,
  data = NULL,
  newdata = NULL,
  type.predict = "response",
  conf.level = 0.95,
  ...
) {
  fit <- check_fit(x)
  quantity <- check_type(type.predict, "type.predict")
  # The table has only the fitted rows.
  fit$data$excluded <- NULL
  figures <- predict(
    fit,
    newdata,
    type.predict,
    ...,
    probs = central_probs(conf.level, "conf.level")
  )
  source <- read_source(fit, newdata)
  added <- stats::setNames(
    utils::tail(as.list(figures), 4),
    c(".fitted", ".se.fit", ".lower", ".upper")
  )
  of_outcome <- has_residuals(fit) && is.null(list(...)[["dpar"]])
  if (!is.null(figures$level)) {
    added <- unlist(lapply(added, split, figures$level), recursive = FALSE)
    names(added) <- sub(
      "^(.fitted|.se.fit|.lower|.upper).",
      "\\1_",
      names(added)
    )
  } else if (!source$new && quantity == "mean" && of_outcome) {
    cases <- source_cases(fit, source, list(re.form = NA), c("y", "spread"))
    added$.resid <- observed_means(cases, fit) - added$.fitted
  }
  columns <- if (source$new || is.null(data)) {
    source_columns(fit, source)
  } else {
    fitted_part(fit, data)
  }
  columns[names(added)] <- added
  tibble::as_tibble(columns, .name_repair = "minimal")
}

# nolint end

# modelsummary gives the user's arguments to tidy(), glance() and its table
# maker alike, and drops the result of one that refuses the others'.
is_modelsummary <- function(frame) {
  environmentName(topenv(frame)) == "modelsummary"
}

# For a model of times, what each of mu's slopes is a ratio of. Otherwise NULL.
ratio_kinds <- function(fit, places) {
  family <- fitted_family(fit)
  timed <- family$times || !is.null(fit$recipe$surv_type)
  if (family$hazards || timed && family$link %in% family$accelerated) {
    # With a formula for the spread, times are not all stretched alike.
    kind <- if (family$hazards) {
      "hazard"
    } else if (length(fit$recipe$dpars) == 0) {
      "time"
    } else if (family$link == "log") {
      "mean time"
    } else {
      "median time"
    }
    ifelse(fit$model$roles[places] == "beta", kind, NA_character_)
  }
}

interval_function <- function(method, level) {
  probs <- central_probs(level, "conf.level")
  switch(
    check_choice(method, "conf.method", c("quantile", "HPDinterval")),
    quantile = \(x) stats::quantile(x, probs, names = FALSE),
    HPDinterval = function(x) {
      x <- sort(x)
      width <- min(max(round(level * length(x)), 1), length(x) - 1)
      starts <- seq_len(length(x) - width)
      x[which.min(x[starts + width] - x[starts]) + c(0, width)]
    }
  )
}

# A dense X counts as columns, too.
source_columns <- function(fit, source) {
  columns <- source$columns
  if (!is.null(source$X) && !isS4(source$X)) {
    columns <- c(columns, as.data.frame(source$X))
    names(columns) <- make.unique(names(columns))
  }
  columns <- columns[setdiff(names(columns), fit$recipe$fixed)]
  c(list(.rownames = source$row_names)[!is.null(source$row_names)], columns)
}

# `data` may hold every row that the fit was given, or only those that it used.
fitted_part <- function(fit, data) {
  if (!is.data.frame(data)) {
    abort_argument("data", "a data frame", data)
  }
  if (nrow(data) != fit$info$rows || nrow(data) == fit$data$count) {
    check_length(data, "`data`", fit$data$count, "the fit's data")
    data <- take_rows(as.data.frame(data), fit$data$rows)
  }
  as.list(data)
}
