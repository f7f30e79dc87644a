# The predictors at which a baseline hazard holds, where one set will not do.
#
# The data says nothing of what all rows of a stratum share at one time. Left in
# the predictors, as the origin of `year` is in `year:g`, it would be told by
# the baseline's priors and smoothness. So each row is taken relative to its
# cell; see R/term-baseline-periods.R.
#
# A `reference` has the `cuts`, and for each cell a row of the predictors'
# `values` and one of the `offsets`.

# A column that jumps by less of its sd than this is the same in all periods.
least_jump <- 0.1

# A fit keeps its reference even without its data, and the mean of fewer rows
# would tell their values. So it is rounded to about the sd within cells.
least_averaged_rows <- 3

with_reference <- function(design) {
  divided <- !is.null(design$strata) || !is.null(design$response$lower)
  if (!design$family$hazards || !divided) {
    return(design)
  }
  data <- new_data(design, design$family)
  set <- risk_set(data)
  rows <- set$rows
  cuts <- common_cuts(rows, max(length(design$strata), 1))
  if (length(cell_strata(cuts)) == 1) {
    return(design)
  }
  columns <- summarise_predictors(data, data$frequencies, 1)
  # Such values are refused later, with their rows.
  if (!all(is.na(columns$bad_row))) {
    return(design)
  }
  x <- take_rows(predictor_matrix(design$predictors), set$places)
  steps <- period_steps(x, rows, cuts, columns$sd)
  # An offset is in the units of the log hazard.
  offsets <- c(period_steps(cbind(rows$offset), rows, cuts, 0.1))
  if (all(steps == 0) && all(offsets == 0)) {
    cuts <- lapply(cuts, \(one) numeric())
    steps <- steps[seq_along(cuts), , drop = FALSE]
    offsets <- offsets[seq_along(cuts)]
  }
  if (length(offsets) > 1) {
    values <- cell_values(x, rows, cuts, steps, columns)
    design$family$reference <- list(
      cuts = cuts,
      values = values,
      offsets = signif(offsets, 11)
    )
  }
  design
}

# How far each column has jumped by each cell: at a cut, from the mean of the
# rows that end a period with no event, to that of the rows that begin the next.
period_steps <- function(x, rows, cuts, sds) {
  stratum <- cell_strata(cuts)
  count <- length(stratum)
  cells <- cell_at(cuts, rows$stratum, rows$entry)
  last <- last_times(rows)
  means_of <- \(counted) cell_means(x, rows$weight * counted, cells, count)
  at_extreme <- \(times) {
    times == tapply(times, factor(cells, seq_len(count)), max)[cells]
  }
  entering <- means_of(c(at_extreme(-rows$entry)))
  leaving <- means_of(c(at_extreme(last)) & rows$kind == 0)
  steps <- entering - take_rows(leaving, pmax(seq_len(count) - 1, 1))
  steps[!duplicated(stratum), ] <- 0
  for (cell in which(duplicated(stratum))) {
    steps[cell, ] <- steps[cell, ] + steps[cell - 1, ]
  }
  totals <- c(cell_sums(rows$weight, cells, count))
  usual <- take_rows(cell_means(steps, totals, stratum, length(cuts)), stratum)
  squares <- colSums(totals * (steps - usual)^2, na.rm = TRUE) / sum(totals)
  steps[, squares <= (least_jump * sds)^2] <- 0
  steps
}

# The `steps`, moved so that each stratum's rows are centred on them.
cell_values <- function(x, rows, cuts, steps, columns) {
  stratum <- cell_strata(cuts)
  count <- length(stratum)
  cells <- cell_at(cuts, rows$stratum, rows$entry)
  by_stratum <- \(x) cell_means(x, rows$weight, rows$stratum, length(cuts))
  totals <- c(cell_sums(rows$weight, cells, count))
  centres <- by_stratum(x) - cell_means(steps, totals, stratum, length(cuts))
  values <- take_rows(centres, stratum) + steps
  # Rounded so that the rows' order is lost, and collinear columns stay so.
  unit <- rep(2^(floor(log2(sd_or_one(columns))) - 36), each = count)
  values <- round(values / unit) * unit
  if (isS4(x)) {
    mostly_zero <- take_rows(by_stratum(sign(x)^2), stratum) < 0.5
    level <- rep(colSums(steps != 0) == 0, each = count)
    values[which(mostly_zero & level)] <- 0
  }
  few <- (tabulate(rows$stratum, length(cuts)) < least_averaged_rows)[stratum]
  if (any(few)) {
    squares <- relative_matrix(x, list(cuts = cuts, values = values), rows)^2
    spreads <- sqrt(as.vector(rows$weight %*% squares) / sum(totals))
    coarse <- pmax(rep(2^floor(log2(spreads)), each = count), unit)
    values[few, ] <- (round(values / coarse) * coarse)[few, ]
  }
  # A column that is constant in each cell must leave exact zeros.
  first <- match(seq_len(count), cells)
  flat <- as.vector(rows$weight %*% (x != take_rows(x, first[cells]))) == 0
  seen <- !is.na(first)
  values[seen, flat] <- as.matrix(x[first[seen], flat, drop = FALSE])
  values[, columns$constant] <- 0
  replace(values, is.nan(values), 0)
}

# `rows` have a `stratum` and an `entry`.
relative_matrix <- function(x, reference, rows) {
  if (is.null(reference)) {
    return(x)
  }
  values <- if (isS4(x)) as_dgc(reference$values) else reference$values
  x - take_rows(values, cell_at(reference$cuts, rows$stratum, rows$entry))
}

# The `predictors` and the `offset` of `mu`, relative to the cases' cells.
relative_inputs <- function(cases, reference) {
  own <- list(
    predictors = cases$predictors,
    offset = cases$linear_predictors[[1]]$offset
  )
  if (is.null(reference)) {
    return(own)
  }
  rows <- case_places(cases)
  x <- relative_matrix(predictor_matrix(own$predictors), reference, rows)
  if (isS4(x)) {
    own$predictors$sparse <- as_dgc(x)
  } else {
    own$predictors[c("blocks", "skip")] <- list(list(x), 0)
  }
  if (!is.null(own$offset)) {
    cells <- cell_at(reference$cuts, rows$stratum, rows$entry)
    own$offset <- own$offset - reference$offsets[cells]
  }
  own
}

# Rows whose times were not read are in the first period.
case_places <- function(cases) {
  list(
    stratum = cases$response$stratum %||% 1,
    entry = cases$response$lower %||% numeric(cases$count)
  )
}

# Which columns are constant in each cell, and differ between them. `columns`
# is the summary of the relative predictors.
absorbed_columns <- function(reference, columns) {
  if (is.null(reference)) {
    return(FALSE)
  }
  columns$constant & colSums(reference$values != 0) > 0
}
