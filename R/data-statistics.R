# All that a model takes from its rows before it is fitted.

# Returns:
#   columns     the predictors' summary; see `ColumnSummary` in the core
#   y           the same for the response. Both count frequencies, not trials
#   weighted_y  the response's, with trials and known errors too
#   net         the response's on the link's scale, less the offset
#   offset      its `min`, `max`, `mean`, and the logarithm of its exp's mean
#   counts      the weight of each of the outcome's levels, if it has levels
#   specials    of a mixture: the weight of the ordinary rows, the zeros and the
#               ones. The response and the offset are then of the ordinary rows
row_statistics <- function(data, outcome, family, threads) {
  both <- summarise_with_response(data, threads)
  y <- both$y
  statistics <- list(
    columns = both$columns,
    y = y,
    weighted_y = if (identical(data$weights, data$frequencies)) {
      y
    } else {
      summarise_vector(data$response, data, data$weights)
    },
    net = summarise_net(data, family),
    offset = summarise_offset(data),
    counts = if (!is.null(outcome$levels)) {
      level_counts(data, length(outcome$levels))
    }
  )
  if (family$mixture == "none") {
    return(statistics)
  }
  without_special_rows(statistics, data, family)
}

# Beside dense columns the response is one more, so threads share the work.
summarise_with_response <- function(data, threads) {
  weights <- data$frequencies
  if (!is.null(data$sparse)) {
    return(list(
      columns = summarise_predictors(data, weights, threads),
      y = summarise_vector(data$response, data, weights)
    ))
  }
  data$blocks <- c(data$blocks, list(data$response))
  data[c("centre", "scale")] <- list(c(data$centre, 0), c(data$scale, 1))
  all <- summarise_predictors(data, weights, threads)
  last <- length(data$centre)
  list(columns = lapply(all, `[`, -last), y = lapply(all, `[`, last))
}

summarise_net <- function(data, family) {
  linked <- family$linked(data$response, family$link)
  if (is.null(linked) && is.null(data$offset)) {
    data[c("response", "kept")] <- list(0, NULL)
    return(summarise_vector(0, data, NULL))
  }
  net <- (linked %||% 0) - (data$offset %||% 0)
  summarise_vector(net, data, data$frequencies)
}

summarise_offset <- function(data) {
  offset <- take_rows(data$offset, data$kept) %||% 0
  weights <- if (length(offset) > 1) take_rows(data$weights, data$kept)
  average <- function(x) {
    if (is.null(weights)) mean(x) else stats::weighted.mean(x, weights)
  }
  top <- max(offset)
  list(
    min = min(offset),
    max = top,
    mean = average(offset),
    log_mean = top + log(average(exp(offset - top)))
  )
}

# Between 0 and 1. Multiples of the golden ratio spread evenly, and do not fall
# in step with the rows' order, such as a panel's waves.
spread_shares <- function(rows, start = 0) {
  (rows * (sqrt(5) - 1) / 2 + start) %% 1
}

# A matrix with a row for each of `count` cells.
cell_sums <- function(x, cells, count) {
  sums <- matrix(0, count, NCOL(x))
  found <- rowsum(x, as.integer(cells))
  sums[as.integer(rownames(found)), ] <- found
  sums
}

level_counts <- function(data, levels) {
  y <- take_rows(data$response, data$kept)
  weights <- take_rows(data$weights, data$kept) %||% rep(1, length(y))
  c(cell_sums(weights, y + 1, levels))
}

field_of <- function(parts, path) unlist(lapply(parts, `[[`, path))

# The summary of all the rows, from those of some, which have these `weights`.
join_summaries <- function(summaries, weights) {
  field <- \(name) do.call(rbind, lapply(summaries, `[[`, name))
  shares <- weights / sum(weights)
  means <- field("mean")
  from <- \(x, origin) x - rep(origin, each = nrow(x))
  mean <- means[1, ] + colSums(shares * from(means, means[1, ]))
  gaps <- from(means, mean)
  # In units of the largest spread, no square overflows.
  spreads <- asplit(rbind(field("sd"), abs(gaps)), 1)
  unit <- pmax(as.vector(Reduce(pmax, spreads)), 1e-300)
  squared <- \(x) (x / rep(unit, each = nrow(x)))^2
  divisor <- \(weight) pmax(weight - 1, weight / 2)
  squares <- divisor(weights) * squared(field("sd")) + weights * squared(gaps)
  middle <- weighted_medians(field("middle"), shares)
  distances <- pmax(
    field("typical_distance"),
    abs(from(field("middle"), middle))
  )
  list(
    bad_row = rep(NA_real_, length(mean)),
    mean = mean,
    sd = unit * sqrt(colSums(squares) / divisor(sum(weights))),
    middle = middle,
    median = weighted_medians(field("median"), shares),
    typical_distance = weighted_medians(distances, shares),
    has_gaps = colSums(field("has_gaps")) > 0,
    constant = colSums(!field("constant") | gaps != 0) == 0
  )
}

# Of each column, whose rows have these `shares`.
weighted_medians <- function(x, shares) {
  rising <- order(col(x), x)
  below <- cumsum(shares[row(x)[rising]]) - (col(x) - 1)
  x[rising[(seq_len(ncol(x)) - 1) * nrow(x) + colSums(below < 0.5 - 1e-6) + 1]]
}

join_offsets <- function(offsets, weights) {
  shares <- weights / sum(weights)
  top <- max(field_of(offsets, "max"))
  list(
    min = min(field_of(offsets, "min")),
    max = top,
    mean = sum(shares * field_of(offsets, "mean")),
    log_mean = top + log(sum(shares * exp(field_of(offsets, "log_mean") - top)))
  )
}
