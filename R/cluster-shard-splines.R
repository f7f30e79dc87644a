# What the values of a spline basis say about its knots.

# The runs of columns whose names end in 1, 2, ..., as those of a basis do.
numbered_runs <- function(names) {
  # data.frame() calls a second basis X1.1, X2.1, ...
  names <- sub("^(X[0-9]+)\\.[0-9]+$", "\\1", names, useBytes = TRUE)
  stems <- sub("1$", "", names, useBytes = TRUE)
  runs <- lapply(which(stems != names), function(start) {
    wanted <- paste0(stems[[start]], 1:50)
    follows <- (names[start + 0:49] == wanted) %in% TRUE
    start - 1 + seq_len(sum(cumprod(follows)))
  })
  runs[lengths(runs) > 1]
}

# Returns `knots`, a constant that depends on the knots alone, where the basis
# has one; or else a `boundary`, for own_boundaries(); or NULL if it is none.
spline_marks <- function(columns, predictors) {
  every_row <- seq_len(predictors$rows)
  last <- predictor_value(predictors, every_row, max(columns))
  if (!isTRUE(all(abs(last) < 1 + 1e-9)) || all(last == round(last))) {
    return(NULL)
  }
  rows_at <- function(rows) {
    do.call(cbind, lapply(columns, \(j) predictor_value(predictors, rows, j)))
  }
  top <- drop(rows_at(which.max(last)))
  inside <- which(last > 0 & last < 0.9 & !duplicated(last))
  ratio <- if (length(inside) > 2) b_spline_ratio(rows_at(head_of(inside)))
  knots <- if (is_natural_end(top)) top else ratio[ratio < 1 - 1e-6]
  if (length(knots) > 0) {
    return(list(knots = new_constant(columns, "knots", knots, length(knots))))
  }
  if (!is.null(ratio) && max(last) > 1 - 1e-12) {
    list(boundary = boundary_mark(columns, rows_at(every_row)))
  }
}

head_of <- function(x) utils::head(x, 200)

# At its upper boundary knot, a row of ns() with 3 or more columns is the
# projection of (0, ..., 0, 1) on a plane that the last knots set. So it sums
# to 1, and its squares sum to its last entry.
is_natural_end <- function(row) {
  if (length(row) == 2) {
    return(isTRUE(all(row > 0)) && is_end_of_pair(row))
  }
  gaps <- c(sum(row) - 1, sum(row^2) - row[[length(row)]])
  isTRUE(any(row < 0) && all(abs(gaps) < 1e-12))
}

# With 2 columns there is one inner knot, so seek the place that gives `row`.
is_end_of_pair <- function(row) {
  gaps <- \(knot) c(splines::ns(1, knots = knot, Boundary.knots = 0:1)) - row
  ends <- c(1e-6, 1 - 1e-6)
  gap <- \(knot) gaps(knot)[[1]]
  gap(ends[[1]]) * gap(ends[[2]]) < 0 &&
    abs(gaps(stats::uniroot(gap, ends, tol = 1e-14)$root)[[2]]) < 1e-11
}

# A share u of the way through the last interval, the B-splines of degree d that
# are not 0 run from r (1 - u)^d to u^d. The ratio r depends on the knots, and
# is 1 if d is 1 or there are no inner knots. NULL unless all `rows` agree on r.
b_spline_ratio <- function(rows) {
  # bs() leaves out the first B-spline, and all of them sum to 1.
  rows <- cbind(1 - rowSums(rows), rows)
  first <- match(TRUE, colSums(abs(rows) > 1e-12) > 0)
  degree <- ncol(rows) - first
  ratios <- rows[, first] / (1 - rows[, ncol(rows)]^(1 / degree))^degree
  if (isTRUE(degree > 0 && diff(range(ratios)) < 1e-8)) stats::median(ratios)
}

# By default the boundary knots are the least and the greatest value, so one row
# lies on each. Shards that all reach the same fixed knots do so by design, and
# then they share other values too, or space them evenly.
boundary_mark <- function(columns, rows) {
  last <- rows[, ncol(rows)]
  inside <- sort(unique(signif(last[last > 0 & last < 1 - 1e-12], 10)))
  is_even <- \(degree) all(abs(diff(inside^(1 / degree), 1, 2)) < 1e-8)
  on_boundary <- sum(rowSums(rows != 0) == 0)
  if (isTRUE(on_boundary == 1) && !is_even(1) && !is_even(ncol(rows))) {
    new_constant(columns, "knots", head_of(inside))
  }
}

own_boundaries <- function(by_shard) {
  lapply(Reduce(intersect, lapply(by_shard, names)), function(name) {
    own <- lapply(by_shard, `[[`, name)
    shares <- vapply(own[-1], \(x) any(x$value %in% own[[1]]$value), NA)
    if (!all(shares)) {
      shards <- c(1, 1 + which.min(shares))
      new_difference(own[[1]]$columns, "knots", shards, FALSE)
    }
  })
}
