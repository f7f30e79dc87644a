# The periods into which a cox model's rows are split, as by `survSplit()`.
#
# `cuts` is a list with the times at which each stratum's later periods begin.
# A *cell* is a stratum in a period. Cells are numbered a stratum at a time.

# So many rows that end together, and begin together after a gap, were split.
least_split_rows <- 3

# No row is at risk across such a time. `rows` are as `risk_set()` gives them.
common_cuts <- function(rows, strata) {
  last <- last_times(rows)
  own_cuts <- function(own) {
    starts <- rle(sort(rows$entry[own]))
    ends <- sort(last[own])
    entered <- cumsum(starts$lengths) - starts$lengths
    apart <- entered > 0 & entered == findInterval(starts$values, ends)
    censored <- rle(sort(last[own][rows$kind[own] == 0]))
    before <- ends[pmax(entered, 1)]
    leaving <- censored$lengths[match(before, censored$values)]
    least <- ifelse(before == starts$values, 1, least_split_rows)
    starts$values[which(apart & pmin(leaving, starts$lengths) >= least)]
  }
  members <- split(seq_along(last), factor(rows$stratum, seq_len(strata)))
  unname(lapply(members, own_cuts))
}

last_times <- function(rows) ifelse(rows$kind > 0, rows$end, rows$start)

has_periods <- function(reference) length(unlist(reference$cuts)) > 0

cell_strata <- function(cuts) rep(seq_along(cuts), lengths(cuts) + 1)

# A row that `ends` at a cut is in the period before. One without weight may
# have no stratum.
cell_at <- function(cuts, stratum, time, ends = FALSE) {
  stratum <- rep_len(pmax(stratum, 1), length(time))
  cells <- match(stratum, cell_strata(cuts))
  for (one in which(lengths(cuts) > 0)) {
    own <- which(stratum == one)
    cells[own] <- cells[own] +
      findInterval(time[own], cuts[[one]], left.open = ends)
  }
  cells
}

# A matrix with a row for each of `count` cells. One without weight has NaN.
cell_means <- function(x, weights, cells, count) {
  sums <- if (isS4(x)) {
    dims <- c(count, nrow(x))
    in_cell <- Matrix::sparseMatrix(
      cells,
      seq_along(cells),
      x = weights,
      dims = dims
    )
    unname(Matrix::as.matrix(in_cell %*% x))
  } else {
    cell_sums(x * weights, cells, count)
  }
  sums / c(cell_sums(weights, cells, count))
}

# A row's likelihood has one linear predictor, so it lies in one period.
check_within_periods <- function(rows, cuts, kept) {
  rows <- lapply(rows, take_rows, kept)
  last <- last_times(rows)
  spans <- cell_at(cuts, rows$stratum, last, TRUE) >
    cell_at(cuts, rows$stratum, rows$entry)
  for (row in utils::head(which(spans), 1)) {
    own <- cuts[[rows$stratum[[row]]]]
    abort_input(
      "A row is at risk from {value_text(from)} to {value_text(to)}, and the
       fit's predictors change for all rows at {value_text(cut)}.",
      "Split it as the fitted rows were, with `survival::survSplit()`.",
      from = rows$entry[[row]],
      to = last[[row]],
      cut = min(own[own > rows$entry[[row]]])
    )
  }
}
