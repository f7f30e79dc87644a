# The predictors at which a baseline hazard holds, where one set will not do.
#
# The data says nothing of what all rows of a stratum share at one time. Left in
# the predictors, as the origin of `year` is in `year:g`, it would be told by
# the baseline's priors and smoothness. So each row is taken relative to its
# cell, which is a stratum in a period.
#
# A `reference` has the `cuts` between periods, and the predictors' `values`,
# with a row for each period of each stratum in turn.

# A column that jumps by less of its sd than this is the same in all periods.
least_jump <- 0.1

with_reference <- function(design) {
  family <- design$family
  if (!family$hazards || design$predictors$count == 0) {
    return(design)
  }
  data <- new_data(design, family)
  set <- risk_set(data)
  strata <- max(length(design$strata), 1)
  cuts <- common_cuts(set$rows)
  if (strata == 1 && length(cuts) == 0) {
    return(design)
  }
  columns <- summarise_predictors(data, data$frequencies, 1)
  # Such values are refused later, with their rows.
  if (!all(is.na(columns$bad_row))) {
    return(design)
  }
  x <- take_rows(predictor_matrix(design$predictors), set$places)
  steps <- period_steps(x, set$rows, cuts, strata, columns$sd)
  if (all(steps == 0)) {
    cuts <- numeric()
    steps <- steps[seq_len(strata), , drop = FALSE]
  }
  if (nrow(steps) > 1) {
    values <- cell_values(x, set$rows, cuts, steps, columns)
    design$family$reference <- list(cuts = cuts, values = values)
  }
  design
}

# The times at which every row is split, as `survSplit()` does it.
common_cuts <- function(rows) {
  last <- last_times(rows)
  cuts <- sort(intersect(rows$entry, last[rows$kind == 0]))
  entered <- findInterval(cuts, sort(rows$entry), left.open = TRUE)
  cuts[entered > 0 & entered == findInterval(cuts, sort(last))]
}

last_times <- function(rows) ifelse(rows$kind > 0, rows$end, rows$start)

# A row without weight may have no stratum.
cell_at <- function(cuts, stratum, time) {
  (pmax(stratum, 1) - 1) * (length(cuts) + 1) + findInterval(time, cuts) + 1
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

cell_sums <- function(x, cells, count) {
  sums <- matrix(0, count, NCOL(x))
  sums[sort(unique(cells)), ] <- rowsum(x, as.integer(cells))
  sums
}

# How far each column has jumped by each cell: at a cut, from the mean of the
# rows that end there with no event, to that of the rows that begin.
period_steps <- function(x, rows, cuts, strata, sds) {
  count <- strata * (length(cuts) + 1)
  means_at <- function(times, counted) {
    weights <- rows$weight * (counted & times %in% cuts)
    cell_means(x, weights, cell_at(cuts, rows$stratum, times), count)
  }
  steps <- means_at(rows$entry, TRUE) -
    means_at(last_times(rows), rows$kind == 0)
  steps[is.nan(steps)] <- 0
  steps[] <- apply(matrix(steps, count / strata), 2, cumsum)
  cells <- cell_at(cuts, rows$stratum, rows$entry)
  shares <- c(cell_sums(rows$weight, cells, count)) / sum(rows$weight)
  spread <- sqrt(colSums(shares * sweep(steps, 2, colSums(shares * steps))^2))
  steps[, spread <= least_jump * sds] <- 0
  steps
}

# The `steps`, moved so that each stratum's rows are centred on them.
cell_values <- function(x, rows, cuts, steps, columns) {
  count <- nrow(steps)
  stratum <- ceiling(seq_len(count) / (length(cuts) + 1))
  cells <- cell_at(cuts, rows$stratum, rows$entry)
  by_stratum <- \(x) cell_means(x, rows$weight, rows$stratum, max(stratum))
  totals <- c(cell_sums(rows$weight, cells, count))
  centres <- by_stratum(x) - cell_means(steps, totals, stratum, max(stratum))
  values <- centres[stratum, , drop = FALSE] + steps
  # Rounded so that the rows' order is lost, and collinear columns stay so.
  unit <- rep(2^(floor(log2(sd_or_one(columns))) - 36), each = count)
  values <- round(values / unit) * unit
  if (isS4(x)) {
    mostly_zero <- by_stratum(sign(x)^2)[stratum, , drop = FALSE] < 0.5
    values[which(
      mostly_zero & rep(colSums(steps != 0) == 0, each = count)
    )] <- 0
  }
  # A column that is constant in each cell must leave exact zeros.
  first <- match(seq_len(count), cells)
  flat <- as.vector(rows$weight %*% (x != take_rows(x, first[cells]))) == 0
  seen <- !is.na(first)
  values[seen, flat] <- as.matrix(x[first[seen], flat, drop = FALSE])
  values[, columns$constant] <- 0
  replace(values, is.nan(values), 0)
}

# `rows` are as `risk_intervals()` gives them.
relative_matrix <- function(x, reference, rows) {
  if (is.null(reference)) {
    return(x)
  }
  values <- if (isS4(x)) as_dgc(reference$values) else reference$values
  x - take_rows(values, cell_at(reference$cuts, rows$stratum, rows$entry))
}

relative_predictors <- function(predictors, reference, rows) {
  if (is.null(reference)) {
    return(predictors)
  }
  x <- relative_matrix(predictor_matrix(predictors), reference, rows)
  own <- if (isS4(x)) {
    list(sparse = as_dgc(x))
  } else {
    list(blocks = list(x), skip = 0)
  }
  replace(predictors, names(own), own)
}

# A row's likelihood has one linear predictor, so it lies in one period.
check_within_periods <- function(rows, cuts, kept) {
  rows <- lapply(rows, take_rows, kept)
  last <- last_times(rows)
  ends <- c(cuts, Inf)[findInterval(rows$entry, cuts) + 1]
  for (row in utils::head(which(last > ends), 1)) {
    abort_input(
      "A row is at risk from {value_text(from)} to {value_text(to)}, and the
       fit's predictors change for all rows at {value_text(cut)}.",
      "Split it as the fitted rows were, with `survival::survSplit()`.",
      from = rows$entry[[row]],
      to = last[[row]],
      cut = ends[[row]]
    )
  }
}

# Which columns are constant in each cell, and differ between them. `columns`
# is the summary of the relative predictors.
absorbed_columns <- function(reference, columns) {
  if (is.null(reference)) {
    return(FALSE)
  }
  columns$constant & colSums(reference$values != 0) > 0
}
