# When each row of a cox model was at risk.

# A row was at risk from its `entry` to its `start`. If its `kind` is 1, it had
# its event then; if 2, by its `end`; if 0, it is censored.
risk_intervals <- function(data) {
  y <- data$response
  other <- data$fields$other %||% y
  entry <- pmax(data$fields$lower %||% 0, 0)
  end <- pmax(y, other)
  list(
    entry = rep_len(entry, length(y)),
    start = pmax(pmin(y, other), entry),
    end = end,
    kind = (end < Inf) * (2 - (other == y)),
    stratum = data$fields$stratum %||% rep(1, length(y))
  )
}

# What a baseline hazard is planned from: the `range` of the times; the `rows`
# that count, as `risk_intervals()` with each one's `exit`, `weight` and
# `offset`; and their `places` in the data. Past the `most` events of a stratum,
# or censored rows, evenly spaced ones stand for the rest.
risk_set <- function(data, most = Inf) {
  rows <- lapply(risk_intervals(data), take_rows, data$kept)
  places <- data$kept %||% seq_along(data$response)
  ended <- rows$kind > 0
  range <- c(min(rows$entry), max(rows$start, rows$end[ended]))
  rows$exit <- rows$start
  within <- which(rows$kind == 2)
  rows$exit[within] <- (rows$start[within] + rows$end[within]) / 2
  rows$weight <- kept_frequencies(data)
  rows$offset <- data$offset[places] %||% numeric(length(places))
  if (length(places) > most) {
    rising <- order(rows$exit)
    for (own in split(rising, as.integer(2 * rows$stratum + ended)[rising])) {
      rows$weight[own] <- thinned_weights(rows$weight[own], most)
    }
    places <- places[rows$weight > 0]
    rows <- lapply(rows, `[`, rows$weight > 0)
  }
  list(range = range, rows = rows, places = places)
}

# With the same sum, and at `most` so many that are not zero.
thinned_weights <- function(weights, most) {
  if (length(weights) <= most) {
    return(weights)
  }
  share <- sum(weights) / most
  chosen <- findInterval((seq_len(most) - 0.5) * share, cumsum(weights)) + 1
  share * tabulate(chosen, length(weights))
}

# Those of shards, each with its rows' predictors as `x`.
join_risk_sets <- function(sets) {
  part <- \(name) lapply(sets, `[[`, name)
  list(
    range = range(part("range")),
    rows = do.call(Map, c(c, part("rows"))),
    x = do.call(rbind, part("x"))
  )
}
