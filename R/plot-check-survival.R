# The predictive check of survival curves. See R/plot-check-types.R.

survival_check <- function(job, units, options) {
  y <- units$ends$y %||% units$y
  other <- units$ends$other %||% y
  entry <- units$ends$entry %||% rep(-Inf, length(y))
  on_right <- all(other == y | other == Inf)
  if (!on_right && !is.null(units$ends$entry)) {
    abort_input(
      "There is no check for late entry with other than right censoring."
    )
  }
  members <- split(seq_along(y), unit_groups(units))
  grids <- lapply(members, function(rows) {
    seen <- c(y[rows], other[rows], entry[rows])
    seen <- unique(seen[is.finite(seen)])
    values <- stats::quantile(seen, 0:255 / 255, type = 1, names = FALSE)
    unique(values)
  })
  curves <- \(estimate) unlist(Map(estimate, members, grids), use.names = FALSE)
  right_censored <- function(time, event) {
    curves(\(rows, at) kaplan_meier(time[rows], event[rows], entry[rows], at))
  }
  limits <- if (on_right) {
    censoring_times(y, other == y, entry, members, job$seed)
  }
  table <- data.frame(
    group = rep(factor(names(members), names(members)), lengths(grids)),
    x = unlist(grids, use.names = FALSE)
  )
  list(
    observed = if (on_right) {
      right_censored(y, other == y)
    } else {
      curves(\(rows, at) turnbull(y[rows], other[rows], at))
    },
    measure = \(y) {
      right_censored(pmin(y, limits %||% Inf), y <= (limits %||% Inf))
    },
    draw = function(observed, simulated) {
      draw_curves(table, observed, simulated, "survival") +
        ggplot2::labs(x = outcome_name(job), y = "Share above")
    }
  )
}

# The product-limit estimate `at` some times.
kaplan_meier <- function(...) exp(log_kaplan_meier(...))

# It stays finite where all rows end at once, as split ones do, so that it tells
# of those that enter later. With `last`, other rows that end at an event's time
# are gone by then.
log_kaplan_meier <- function(time, event, entry, at, last = FALSE) {
  ends <- rle(sort(time[event]))
  before <- \(x, or_at = FALSE) {
    findInterval(ends$values, sort(x), left.open = !or_at)
  }
  gone <- before(time[event]) + before(time[!event], last)
  at_risk <- pmax(before(entry) - gone, ends$lengths)
  steps <- pmax(log1p(-ends$lengths / at_risk), -50)
  c(0, cumsum(steps))[findInterval(at, ends$values) + 1]
}

# Each row's time of censoring. That of a row that had its event is drawn from
# the estimate of its group's, given that it came no sooner.
censoring_times <- function(y, event, entry, members, seed) {
  shares <- stats::pnorm(cpp_normals(seed, outcome_streams - 1, 1, length(y)))
  for (rows in members) {
    times <- sort(unique(y[rows][!event[rows]]))
    later <- log_kaplan_meier(y[rows], !event[rows], entry[rows], times, TRUE)
    own <- rows[event[rows]]
    passed <- findInterval(y[own], times, left.open = TRUE)
    drawn <- findInterval(-log(shares[own]) - c(0, later)[passed + 1], -later)
    y[own] <- c(times, Inf)[pmax(drawn, passed) + 1]
  }
  y
}

# The self-consistent estimate, with all its mass in the cells that end `at`
# some values, and in one above them.
turnbull <- function(y, other, at) {
  last <- findInterval(pmax(y, other), at, left.open = TRUE) + 1
  first <- pmin(findInterval(pmin(y, other), at) + 1, last)
  cells <- seq_len(length(at) + 1)
  pairs <- rle(sort(first * 1000 + last))
  holds <- outer(pairs$values %/% 1000, cells, `<=`) &
    outer(pairs$values %% 1000, cells, `>=`)
  holds <- holds + 0
  mass <- rep(1 / length(cells), length(cells))
  for (step in 1:2000) {
    gain <- c(crossprod(holds, pairs$lengths / holds %*% mass)) / length(y)
    mass <- mass * gain
    if (max(gain) < 1 + 1e-4) break
  }
  pmax(1 - cumsum(mass)[seq_along(at)], 0)
}
