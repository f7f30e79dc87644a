# What a cox fit's baseline hazard gives over time: random times, and the curves
# of a fit whose baseline has periods; see R/term-baseline-reference.R.

# A matrix of draws and `times`: a stratum's hazard or, if `cumulative`, its
# integral. Both start with the period of `entry`, and are at its reference.
baseline_draws <- function(job, stratum, times, cumulative, entry = 0) {
  model <- job$fit$model
  spline <- model$baseline
  draws_at <- \(places) {
    matrix(vapply(places, job_draws, numeric(job$count), job = job), job$count)
  }
  places <- matrix(which(model$roles == "baseline"), nrow(spline$rates))
  rates <- draws_at(places[, stratum])
  at <- \(times) tcrossprod(rates, baseline_basis(spline, times, cumulative))
  reference <- model$reference
  cuts <- reference$cuts[[stratum]]
  if (length(cuts) == 0) {
    return(at(times))
  }
  cells <- cell_at(reference$cuts, stratum, c(0, cuts))
  values <- take_rows(cbind(reference$values, reference$offsets), cells)
  slopes <- cbind(draws_at(which(model$roles == "beta")), 1)
  first <- findInterval(entry, cuts) + 1
  factors <- exp(slopes %*% (values[first, ] - t(values)))
  factors[, seq_len(first - 1)] <- 0
  period <- findInterval(times, cuts, left.open = TRUE) + 1
  if (!cumulative) {
    return(at(times) * factors[, period])
  }
  starts <- cbind(0, at(cuts))
  before <- 0 * starts
  for (k in seq_along(cuts)) {
    before[, k + 1] <- before[, k] +
      factors[, k] * (starts[, k + 1] - starts[, k])
  }
  before[, period] + factors[, period] * (at(times) - starts[, period])
}

# As `log_curve()`, which would need a row for each period.
log_curve_over_periods <- function(job, curves, time, censored, type) {
  cases <- curves$cases
  stratum <- cases$response$stratum %||% rep(1, cases$count)
  by_stratum <- function(cumulative) {
    at <- \(one) c(baseline_draws(job, one, time, cumulative))
    matrix(vapply(unique(stratum), at, numeric(job$count)), job$count)
  }
  # One row's hazard needs no survival, which may be too small to cancel.
  totals <- by_stratum(TRUE) * (type != "hazard" || !is.null(curves$groups))
  hazards <- if (!censored) by_stratum(FALSE)
  places <- match(stratum, unique(stratum))
  data <- dpar_data(job$fit, cases, "mu")
  job$device <- "cpu"
  log_values <- function(rows) {
    own <- replace(data, "kept", list(as.double(rows)))
    mu <- matrix(ask_core(job, own, "mean", "none"), job$count)
    survival <- -mu * totals[, places[rows]]
    if (censored) survival else survival + log(mu * hazards[, places[rows]])
  }
  if (is.null(curves$groups)) {
    return(log_values(seq_len(cases$count)))
  }
  sums <- 0
  for (rows in row_blocks(cases$count, job)) {
    terms <- t(exp(log_values(rows))) * curves$shares[rows]
    groups <- as.integer(curves$groups)[rows]
    sums <- sums + cell_sums(terms, groups, nlevels(curves$groups))
  }
  log(t(sums))
}

# The baseline's cumulative hazard is inverted between so many times in each of
# its pieces.
times_per_piece <- 128

# `exposures` is a matrix of draws and rows: the baseline's cumulative hazard
# from each row's entry to its event.
event_times <- function(job, exposures, rows) {
  spline <- job$fit$model$baseline
  cuts <- job$fit$model$reference$cuts %||% vector("list", ncol(spline$rates))
  knots <- unique(c(spline$range[[1]], spline$knots))
  knots <- c(knots, max(knots) + diff(spline$range))
  grid <- stats::approx(knots, n = times_per_piece * length(knots[-1]) + 1)$y
  grid <- sort(union(grid, unlist(cuts)))
  cells <- cell_at(cuts, rows$stratum, rows$entry)
  for (own in split(seq_along(cells), cells)) {
    cumulative <- \(times) {
      baseline_draws(job, rows$stratum[own[1]], times, TRUE, rows$entry[own[1]])
    }
    wanted <- exposures[, own] + cumulative(rows$from[own])
    hazards <- t(cumulative(grid))
    for (draw in seq_len(job$count)) {
      hazard <- cummax(hazards[, draw])
      i <- findInterval(wanted[draw, ], hazard, all.inside = TRUE)
      share <- (wanted[draw, ] - hazard[i]) / (hazard[i + 1] - hazard[i])
      exposures[draw, own] <- grid[i] + share * (grid[i + 1] - grid[i])
    }
  }
  pmax(exposures, rep(rows$from, each = job$count))
}
