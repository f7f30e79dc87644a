#' Survival curves
#'
#' The posterior of survival, the hazard, the cumulative hazard or the
#' restricted mean time, for some rows or averaged over them. It takes a fit of
#' the cox, Weibull, exponential, log-logistic, lognormal or Gamma family.
#'
#' An average is the curve of a population that consists of those rows, with
#' their weights: survival is the mean of theirs, and the other three follow
#' from that. Every row starts at time zero and keeps its predictors, whatever
#' its own entry or `trunc()` was. So after a fit to `(start, stop]` rows, give
#' one row for each person as `newdata`; the fit's own rows are refused if many
#' start late, and each of those starts where another stops.
#'
#' A cox fit has no hazard before its first entry, so its curves are for those
#' who survive until then. Before its first knot and after its last, the hazard
#' is taken to be constant, and the intervals do not allow for a change there.
#'
#' @inheritSection posterior_predict.bayesgpu_fit Groups
#' @inheritSection posterior_predict.bayesgpu_fit Where the work runs
#' @inheritParams predict.bayesgpu_fit
#' @param fit A [bayesgpu_fit].
#' @param times The times, 0 or more. By default, 50 over the fit's range.
#' @param type `"survival"`, `"hazard"`, `"cumulative_hazard"`, or
#'   `"restricted_mean"`: the mean time that is lived up to each of `times`.
#' @param average Whether to average over the rows. By default, the fit's own
#'   rows are averaged, and each row of `newdata` has its own curve.
#' @param by The names of columns of the data, or a value for each row. Each
#'   group is averaged apart.
#' @param summary If `FALSE`, give the draws, from which you can take
#'   differences between curves.
#' @param x The result of `survival_curve()`.
#' @return A data frame with the columns `curve`, `time`, `mean`, `sd`, `q2.5`
#'   and `q97.5`; or an array of draws, times and curves. A curve is named by
#'   its row or its group. `plot()` gives a ggplot of the means, in a band
#'   between the outermost quantiles.
#' @examplesIf requireNamespace("survival", quietly = TRUE)
#' lung <- survival::lung
#' model <- Surv(time, status) ~ age + sex
#' fit <- fit_glm_gpu(model, lung, "cox", device = "cpu")
#' survival_curve(fit, data.frame(age = 60, sex = 1:2), times = 365)
#' survival_curve(fit, times = 730, type = "restricted_mean", by = "sex")
#' @export
survival_curve <- function(
  fit,
  newdata = NULL,
  times = NULL,
  type = "survival",
  ...,
  average = is.null(newdata) || !is.null(by),
  by = NULL,
  probs = c(0.025, 0.975),
  summary = TRUE,
  ndraws = NULL,
  seed = NULL
) {
  rows <- c("offset", "weights", "re.form", "allow_new_levels")
  job <- new_job(fit, ndraws, list(...), names(formals()), rows, seed)
  check_has_times(fitted_family(job$fit))
  check_choice(type, "type", names(curve_labels))
  check_probs(probs)
  first <- if (is_pooled(job$fit)) imputed_fit(job$fit, 1) else job$fit
  times <- check_times(times %||% usual_times(first, type), type)
  if (!check_flag(average, "average")) {
    refuse_unused(list(by = by), "a curve for each row")
  }
  check_periods(unlist(job$fit$model$reference$cuts), times, newdata)
  if (is.null(newdata) && average) {
    check_people(first)
  }
  draws <- over_imputations(job, newdata, function(job) {
    curves <- read_curves(job, read_source(job$fit, newdata), average, by)
    check_memory(
      32 * prod(job$count, length(times), length(curves$names)),
      "The draws of these curves",
      "Use fewer rows or times, or `average = TRUE`."
    )
    draws <- aperm(curve_draws(job, curves, times, type), c(1, 3, 2))
    labels <- with_decimal_point(as.character(times))
    `dimnames<-`(draws, list(NULL, labels, curves$names))
  })
  if (!check_flag(summary, "summary")) {
    return(draws)
  }
  figures <- t(reduce_columns(matrix(draws, job$count), "summary", probs))
  colnames(figures) <- figure_names(probs)
  curve <- gl(dim(draws)[[3]], length(times), labels = dimnames(draws)[[3]])
  table <- data.frame(curve, time = times, figures, check.names = FALSE)
  structure(table, class = c("bayesgpu_curve", "data.frame"), type = type)
}

curve_labels <- c(
  survival = "Survival",
  hazard = "Hazard",
  cumulative_hazard = "Cumulative hazard",
  restricted_mean = "Restricted mean time"
)

check_has_times <- function(family) {
  positive <- family$lowest == 0 && family$outcome == "numbers"
  if (!family$hazards && (!positive || is.null(family$distribution))) {
    abort_input(
      "The {family} family is no model of times, so it has no survival curve.",
      family = family$name
    )
  }
}

outcome_cases <- function(fit) {
  source_cases(fit, read_source(fit), list(re.form = NA), "y")
}

usual_times <- function(fit, type) {
  range <- fit$model$baseline$range
  if (is.null(range)) {
    cases <- outcome_cases(fit)
    first <- max(min(cases$outcome$ends$entry %||% 0), 0)
    range <- c(first, max(observed_means(cases, fit)))
  }
  range[[1]] + diff(range) * if (type == "hazard") 1:50 / 50 else 0:49 / 49
}

check_times <- function(times, type) {
  above <- type == "hazard"
  valid <- is.numeric(times) &&
    length(times) > 0 &&
    all(is.finite(times) & times >= 0 & (times > 0 | !above))
  if (!valid) {
    allowed <- if (above) "numbers above 0" else "numbers from 0 up"
    abort_argument("times", allowed, times)
  }
  as.double(times)
}

check_periods <- function(cuts, times, newdata) {
  if (length(cuts) > 0 && is.null(newdata)) {
    abort_input(
      "The fit's rows are periods in which predictors differ, and not people.",
      "Give as `newdata` a row for each person."
    )
  }
  if (any(max(times) > cuts)) {
    inform(
      "outcome",
      "The fit's predictors change at time {value_text(cut)}, and a curve keeps
       its row's throughout.",
      "A row for one period, as under `x:period`, tells only of that period.",
      cut = min(cuts)
    )
  }
}

# An average over periods would count long survivors many times. A row may go on
# from another if it starts when that one stops. A very few hardly matter.
check_people <- function(fit) {
  if (is.null(c(fit$recipe$surv_type, names(fit$recipe$additions)))) {
    return()
  }
  rows <- outcome_cases(fit)$response
  late <- rows$lower[rows$lower > min(rows$lower, Inf)]
  starts <- unique(late)
  count <- \(times) tabulate(match(times, starts), length(starts))
  joined <- sum(pmin(count(late), count(rows$y)))
  if (joined > max(length(rows$y) / 50, 2) && joined == length(late)) {
    abort_input(
      "The fit's rows look like periods, and not people: each late one starts
       where another stops.",
      "Give as `newdata` a row for each person, with `average = TRUE`."
    )
  }
  if (length(late) > 0) {
    inform(
      "outcome",
      "Each fitted row is averaged as a person, and some start late.",
      "If they are periods, give as `newdata` a row for each person, with
       `average = TRUE`."
    )
  }
}

# The `cases` and the curves' `names`. For averages, each row's group and its
# share of that.
read_curves <- function(job, source, average, by) {
  job$fit$recipe$additions <- NULL
  # New rows count alike, unless their weights are given.
  weighted <- average && (!source$new || !is.null(job$given$weights))
  cases <- job_cases(job, source, if (weighted) "weights")
  check_complete(cases)
  if (!average) {
    names <- row_labels(source$row_names %||% source$numbers)
    return(list(cases = cases, names = as.character(names)))
  }
  groups <- if (is.null(by)) {
    factor(rep("all", cases$count))
  } else {
    source_groups(source, by, "by")
  }
  weights <- cases$response$weights %||% rep(1, cases$count)
  cases$response$weights <- NULL
  shares <- weights / rowsum(weights, groups)[groups]
  list(cases = cases, names = levels(groups), groups = groups, shares = shares)
}

# An array of draws, curves and times.
curve_draws <- function(job, curves, times, type) {
  shape <- matrix(0, job$count, length(curves$names))
  at <- function(time, censored = TRUE) {
    if (time == 0) {
      shape
    } else if (has_periods(job$fit$model$reference)) {
      log_curve_over_periods(job, curves, time, censored, type)
    } else {
      log_curve(job, curves, time, censored)
    }
  }
  if (type == "restricted_mean") {
    return(integrals_to(times, \(time) exp(at(time)), shape))
  }
  value <- switch(
    type,
    survival = \(time) exp(at(time)),
    cumulative_hazard = \(time) 0 - at(time),
    hazard = \(time) exp(at(time, FALSE) - at(time))
  )
  array(vapply(times, value, shape), c(dim(shape), length(times)))
}

# The logarithm of survival is the log likelihood of a row that is `censored` at
# that time, and that of the density is an event's. A matrix of draws and
# curves.
log_curve <- function(job, curves, time, censored) {
  cases <- curves$cases
  y <- fitted_family(job$fit)$to_response(time)
  cases$response$y <- rep(y, cases$count)
  cases$response$other <- rep(if (censored) Inf else y, cases$count)
  if (is.null(curves$groups)) {
    return(matrix(case_draws(job, cases, "log_lik", 0), job$count))
  }
  sums <- sum_mean_powers(
    job,
    cases,
    curves$shares,
    curves$groups,
    quantity = "likelihood"
  )
  constant <- likelihood_terms(cases, job$fit)$addends[[1]]
  matrix(log(sums[, 1, , ]), job$count) + constant
}

# From 0 to each of `times`, by Gauss's rule of three points. The pieces shorten
# towards 0, as the last time may lie far beyond most events.
integrals_to <- function(times, f, shape) {
  ends <- sort(unique(c(0, times, max(times) * c(1:12 / 12, 0.6^(5:24)))))
  nodes <- (1 + c(-1, 0, 1) * sqrt(0.6)) / 2
  integrals <- array(0, c(dim(shape), length(times)))
  total <- shape
  for (i in seq_along(ends)[-1]) {
    width <- ends[[i]] - ends[[i - 1]]
    values <- lapply(ends[[i - 1]] + nodes * width, f)
    total <- total + width * Reduce(`+`, Map(`*`, values, c(5, 8, 5) / 18))
    integrals[, , times == ends[[i]]] <- total
  }
  integrals
}

#' @rdname survival_curve
#' @export
plot.bayesgpu_curve <- function(x, ...) {
  check_dots_empty(...length(), ...names(), character())
  check_installed("ggplot2", "`plot()`")
  table <- as.data.frame(x)
  quantiles <- unname(as.list(table[startsWith(names(table), "q")]))
  table$lower <- do.call(pmin, quantiles)
  table$upper <- do.call(pmax, quantiles)
  ggplot2::ggplot(table, ggplot2::aes(.data$time, .data$mean)) +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper, fill = .data$curve),
      alpha = 0.25
    ) +
    ggplot2::geom_line(ggplot2::aes(colour = .data$curve)) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(
      x = "Time",
      y = curve_labels[attr(x, "type")],
      colour = NULL,
      fill = NULL
    ) +
    ggplot2::theme_minimal() +
    ggplot2::theme(
      legend.position = if (nlevels(table$curve) > 1) "bottom" else "none"
    )
}
