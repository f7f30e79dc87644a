# The baseline hazard of the cox family: a quadratic spline in time for each
# stratum, with a positive coefficient between each two knots. It is level at
# its outer knots and constant beyond them. It is the hazard at the predictors'
# `centres`, beyond any reference of R/term-baseline-reference.R.
#
# A `spline` has those; the `knots`; the `range` from the first entry to the
# last time; the `strata`'s labels; and a typical time as its `unit`.

max_pieces <- 9

# Up to two more lie at each end, for early deaths and late relapses, while so
# many events of each stratum are left beyond them.
min_end_events <- 5

# Each has its own coefficients, which a few events cannot tell.
max_strata <- 200
min_stratum_events <- 8
few_strata <- 4

# Each row's `stratum`, and their `levels`.
frame_strata <- function(frame, variables) {
  names <- vapply(variables, deparse1, "")
  if (length(names) == 0) {
    return(NULL)
  }
  parts <- lapply(names, \(name) {
    grouping_factor(frame[[name]], name, frame[["(row)"]])
  })
  codes <- combined_codes(lapply(parts, as.integer))
  if (max(codes) > max_strata) {
    abort_input(
      "There are {count_text(count)} strata, and the limit is {max_strata}.",
      "For so many groups, use a frailty such as `(1 | g)`.",
      count = max(codes)
    )
  }
  rows <- row_of_each(codes, max(codes))
  keys <- lapply(parts, \(part) as.character(part[rows]))
  list(stratum = as.double(codes), levels = do.call(paste, c(keys, sep = ":")))
}

source_strata <- function(fit, source) {
  keys <- lapply(fit$recipe$strata, \(name) source_keys(fit, source, name))
  labels <- do.call(paste, c(keys, sep = ":"))
  labels[Reduce(`|`, lapply(keys, is.na))] <- NA
  as.double(with_levels(labels, fit$model$baseline$strata, "The stratum"))
}

# Adds the family's `baseline`, with rough `rates` for its coefficients.
with_baseline <- function(family, data, design, columns) {
  set <- design$shards$risk_set %||% risk_set(data)
  rows <- set$rows
  weights <- rows$weight / copy_count(design)
  ended <- rows$kind > 0
  if (!any(ended) || sum(rows$exit - rows$entry) == 0) {
    abort_input(
      "The cox family needs events, and time at risk, and the data has {lack}.",
      "In `Surv()`, 1 is an event. In `cens()`, 1 is censored.",
      lack = if (any(ended)) "only times of zero" else "no event"
    )
  }
  count <- max(length(design$strata), 1)
  check_events(rows$exit[rows$kind == 1], sum(weights[ended]), count)
  centres <- round_beside(columns$mean, sd_or_one(columns))
  spline <- list(
    knots = event_knots(rows$exit[ended], weights[ended], count),
    range = set$range,
    strata = design$strata,
    centres = as.double(replace(centres, columns$has_gaps, 0)),
    events = sum(weights[ended])
  )
  rows$events <- weights * ended
  rows$risk <- weights * exp(rows$offset)
  x <- function() {
    x <- set$x %||% take_rows(predictor_matrix(design$predictors), set$places)
    relative_matrix(x, family$reference, rows)
  }
  spline <- c(spline, rough_rates(spline, rows, x, columns))
  spline$unit <- 2^round(-mean(log2(spline$rates)))
  family$baseline <- spline
  family
}

# `times` are those of the events that were observed exactly.
check_events <- function(times, events, strata) {
  if (strata > few_strata && events < min_stratum_events * strata) {
    abort_input(
      "There are {count_text(events)} events in {strata} strata. More than
       {few_strata} strata need {min_stratum_events} each on average.",
      "Use fewer strata, or a frailty such as `(1 | g)`.",
      events = events,
      strata = strata
    )
  }
  distinct <- distinct_count(times, 20)
  if (distinct < 20 && length(times) > 3 * distinct) {
    inform(
      "outcome",
      "The events have only {distinct} distinct time{?s}, taken to be exact.",
      "If they were rounded, give each as an interval, as in
       `Surv(from, to, type = \"interval2\")`.",
      distinct = distinct
    )
  }
}

# It stops at `enough`, which the first values of most times reach.
distinct_count <- function(x, enough) {
  count <- length(unique(utils::head(x, 1000)))
  min(if (count < enough) length(unique(x)) else count, enough)
}

# At quantiles of the events' times: more with more events, and few enough that
# no piece of the spline can single out one of a few distinct times. Few events
# lie outside them, but enough to tell the hazard there.
event_knots <- function(times, weights, strata) {
  rising <- order(times)
  shares <- cumsum(weights[rising]) / sum(weights)
  events <- sum(weights)
  distinct <- distinct_count(times, 100)
  count <- 1 +
    min(
      floor(events^(1 / 3)) + 1,
      events %/% (2 * strata),
      distinct %/% 2,
      max_pieces
    )
  # Hazards change most at the two ends, where the events lie farthest apart.
  outer <- stats::qbeta(min(1 / sqrt(events), 0.25), 2, 2)
  wanted <- stats::pbeta(
    seq(outer, 1 - outer, length.out = max(count, 2)),
    2,
    2
  )
  ends <- wanted[[1]] / c(9, 3)
  ends <- ends[ends * events >= min_end_events * strata & distinct == 100]
  wanted <- c(ends, wanted, 1 - rev(ends))
  unique(times[rising][findInterval(wanted - 1e-9, shares) + 1])
}

baseline_indices <- function(spline) {
  places <- row(spline$rates)
  if (is.null(spline$strata)) {
    return(c(places))
  }
  paste0(places, ",", spline$strata[col(places)])
}

baseline_priors <- function(model, roles, measured) {
  if ("baseline" %in% roles) {
    list(baseline = prior_cauchy(0, c(model$family$baseline$rates)))
  }
}

baseline_text <- function(spline) {
  if (!is.null(spline)) {
    paste0(
      sprintf("a spline with %d coefficients", nrow(spline$rates)),
      if (!is.null(spline$strata)) {
        sprintf(" in each of %d strata", length(spline$strata))
      }
    )
  }
}

# The basis at some `times`, a row for each; or its integrals from the start of
# the range, if `cumulative`. A time that is NA has zeros.
baseline_basis <- function(spline, times, cumulative, unit = 1) {
  starts <- c(spline$range[[1]], spline$knots)
  widths <- c(diff(starts), 1)
  so_far <- numeric(piece_count(spline$knots))
  cubics <- array(0, c(4, length(so_far), length(starts)))
  for (j in which(widths > 0)) {
    powers <- piece_powers(spline$knots, j - 1)
    integral <- rbind(so_far, powers * widths[[j]] / 1:3)
    so_far <- colSums(integral)
    cubics[, , j] <- if (cumulative) integral else rbind(powers, 0)
  }
  cpp_piecewise_cubics(times, starts, widths, unit * cubics)
}

piece_count <- function(knots) max(length(knots) - 1, 1)

# The basis from knot `j` to the next, as coefficients of the powers 0 to 2 of
# the share of that way. It is that of B-splines, with the outer pairs joined.
piece_powers <- function(knots, j) {
  count <- piece_count(knots)
  if (j == 0 || j == length(knots)) {
    return(rbind(seq_len(count) == if (j == 0) 1 else count, 0, 0))
  }
  all <- c(rep(min(knots), 2), knots, rep(max(knots), 2))
  all <- (all - knots[[j]]) / (knots[[j + 1]] - knots[[j]])
  powers <- splines::splineDesign(all, rep(0, 3), 3, 0:2) / c(1, 1, 2)
  powers %*% diag(count)[c(1, seq_len(count), count), , drop = FALSE]
}

# What the core reads in place of the times: the response is each row's kind,
# and two sets of columns give the predictors of inst/kernels/families/cox.cl.
with_baseline_columns <- function(data) {
  spline <- data$spline
  if (is.null(spline)) {
    return(data)
  }
  rows <- risk_intervals(data)
  integral <- \(times) baseline_basis(spline, times, TRUE)
  at_risk <- \(from, to) pmax(integral(to) - integral(from), 0)
  exposure <- if (any(rows$entry > spline$range[[1]])) {
    at_risk(rows$entry, rows$start)
  } else {
    integral(rows$start)
  }
  exact <- replace(rows$start, rows$kind != 1, NA)
  ending <- baseline_basis(spline, exact, FALSE, spline$unit)
  within <- which(rows$kind == 2)
  if (length(within) > 0) {
    ending[within, ] <- at_risk(rows$start[within], rows$end[within])
  }
  count <- length(spline$rates)
  for (owner in 1:2) {
    columns <- list(exposure, ending)[[owner]]
    if (!is.null(spline$strata)) {
      first <- as.integer(pmax(rows$stratum - 1, 0) * ncol(columns))
      places <- outer(seq_len(ncol(columns)) - 1L, first, `+`)
      columns <- full_rows(t(columns), places)
    }
    data <- with_columns(data, columns, count, owner)
  }
  data$spline <- NULL
  own <- list(response = rows$kind, fields = list(), baseline = count)
  replace(data, names(own), own)
}
