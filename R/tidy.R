#' Tidy tables of a fit
#'
#' Methods for the generics that broom uses.
#'
#' @param x A [bayesgpu_fit].
#' @param conf.int If `TRUE`, add the central posterior interval.
#' @param conf.level The share of the draws that the interval holds.
#' @param exponentiate If `TRUE`, report `exp()` of the coefficients' estimates
#'   and intervals, such as odds ratios. As in broom, `std.error` stays on the
#'   scale of the link. `sigma`, `phi` and the like stay as they are.
#' @param data The fitted rows, to add the columns to. By default, those that
#'   the fit has kept.
#' @param newdata Other rows, to predict.
#' @param type.predict `"response"`, `"link"` or `"prediction"`, as in
#'   [predict()][predict.bayesgpu_fit].
#' @param ... For `augment()`, as for [predict()][predict.bayesgpu_fit]. The
#'   others ignore it, as table makers pass their own arguments.
#' @return A tibble.
#' * `tidy()`: each variable's `term`, posterior mean as `estimate`, sd as
#'   `std.error` and, if asked, `conf.low` and `conf.high`.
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
  ...
) {
  fit <- check_fit(x)
  places <- main_variables(fit)
  table <- summarise_variables(
    fit,
    places,
    central_probs(conf.level, "conf.level")
  )[1:5]
  names(table) <- c("term", "estimate", "std.error", "conf.low", "conf.high")
  if (check_flag(exponentiate, "exponentiate")) {
    linear <- fit$model$roles[places] %in% c("alpha", "beta", "threshold")
    table[linear, c(2, 4, 5)] <- exp(table[linear, c(2, 4, 5)])
  }
  tibble::as_tibble(if (check_flag(conf.int, "conf.int")) table else table[1:3])
}

#' @rdname tidy.bayesgpu_fit
#' @export
glance.bayesgpu_fit <- function(x, ...) {
  fit <- check_fit(x)
  tibble::tibble(
    algorithm = fit$info$algorithm,
    chains = fit$info$chains,
    pss = draw_count(fit),
    nobs = fit$info$rows,
    rhat.max = max(fit$convergence$rhat),
    ess.min = min(fit$convergence[c("ess_bulk", "ess_tail")]),
    divergences = fit$info$divergences
  )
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
  if (!is.null(figures$level)) {
    added <- unlist(lapply(added, split, figures$level), recursive = FALSE)
    names(added) <- sub(
      "^(.fitted|.se.fit|.lower|.upper).",
      "\\1_",
      names(added)
    )
  } else if (!source$new && quantity == "mean") {
    cases <- read_cases(fit, source, list(re.form = NA), c("y", "spread"))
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
