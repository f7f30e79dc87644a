# Rough values of a baseline hazard's coefficients, on which their priors are
# centred. Each prior counts as about one event. Centred elsewhere, many of them
# together would pull the slopes aside.

# The `rates` are a matrix of the spline's pieces and strata, from a hazard that
# is constant in each. Above its one of the `knees`, a coefficient is sampled as
# a root; see src/model/positive.h. One that no event bounds has none.
# `rows` is as in `with_baseline()`, and `x()` gives their predictors.
rough_rates <- function(spline, rows, x, columns) {
  count <- piece_count(spline$knots)
  edges <- c(spline$range[[1]], spline$knots[seq_len(count)[-1]])
  strata <- max(length(spline$strata), 1)
  exit <- piece_places(rows$exit, rows$stratum, edges, strata)
  late <- which(rows$entry > edges[[1]])
  entry <- piece_places(rows$entry[late], rows$stratum[late], edges, strata)
  totals <- \(x, at) matrix(cell_sums(x, at$cell, strata * count), strata)
  events <- totals(rows$events, exit)
  # For a time in each piece, how much of each earlier one has gone by.
  passed <- lower.tri(diag(count)) * rep(c(diff(edges), 0), each = count)
  time_until <- function(at, risk) {
    totals(risk * at$within, at) + totals(risk, at) %*% passed
  }
  # A cell without events, or without time, gets a tenth of one or less.
  rates <- function(relative) {
    risk <- rows$risk * relative
    time <- pmax(time_until(exit, risk) - time_until(entry, risk[late]), 0)
    least <- 0.1 / (time + 0.1 * sum(time) / sum(events))
    ifelse(events > 0 & time > 0, events / time, least)
  }
  # With enough events, no pull comes to a twentieth of a standard error.
  matters <- sum(events) < 400 * length(events)^2 && length(columns$sd) > 0
  relative <- if (matters) {
    expected <- function(relative) {
      own <- rates(relative) * (events > 0)
      earlier <- tcrossprod(own, passed)
      until <- \(at) earlier[at$cell] + own[at$cell] * at$within
      before <- replace(0 * relative, late, until(entry))
      relative * rows$risk * (until(exit) - before)
    }
    profile <- \(relative) sum(events * log(rates(relative)))
    rough_hazards(x(), spline$centres, columns, rows$events, profile, expected)
  }
  rough <- signif(t(rates(relative %||% 1)), 2)
  list(rates = rough, knees = t(events > 0) * rough / 100)
}

# Each time's `cell` in a matrix of strata and pieces, and how far `within` its
# piece it is.
piece_places <- function(times, stratum, edges, strata) {
  before <- findInterval(times, edges[-1], left.open = TRUE)
  list(cell = stratum + before * strata, within = times - edges[before + 1])
}

# Each row's relative hazard, near the highest likelihood under a weak prior.
# `profile(relative)` is the rates' part of the log likelihood at their best,
# and `expected(relative)` each row's events there.
rough_hazards <- function(x, centres, columns, events, profile, expected) {
  sds <- sd_or_one(columns)
  eta <- \(slopes) as.vector(x %*% (slopes / sds)) - sum(centres * slopes / sds)
  relative <- \(slopes) exp(pmin(pmax(eta(slopes), -300), 300))
  cost <- function(slopes) {
    own <- relative(slopes)
    sum(slopes^2) / 12.5 - sum(events * log(own)) - profile(own)
  }
  gradient <- function(slopes) {
    own <- expected(relative(slopes))
    misses <- events - own * sum(events) / sum(own)
    slopes / 6.25 - as.vector(misses %*% x) / sds
  }
  control <- list(fnscale = sum(events), factr = 1e10, maxit = 50)
  found <- stats::optim(
    0 * sds,
    cost,
    gradient,
    method = "L-BFGS-B",
    control = control
  )
  relative(found$par)
}

predictor_matrix <- function(predictors) {
  if (!is.null(predictors$sparse)) {
    return(predictors$sparse)
  }
  x <- matrix(as.double(unlist(predictors$blocks)), predictors$rows)
  if (predictors$skip == 1) x[, -1, drop = FALSE] else x
}
