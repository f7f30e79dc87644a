# The data as the core sees it.

# The fields are those of `Data` in src/likelihood/data.h, from `read_cases()`.
# The core does not read `frequencies`. Its linear predictors share their
# columns, their link and their offset.
new_data <- function(cases, family, intercept = TRUE) {
  predictors <- cases$predictors
  response <- Filter(Negate(is.null), cases$response)
  sparse <- if (!is.null(predictors$sparse)) {
    by_row <- Matrix::t(predictors$sparse)
    list(starts = by_row@p, predictors = by_row@i, values = by_row@x, first = 0)
  }
  unless_ones <- \(x) if (any(take_rows(x, cases$kept) != 1)) x
  list(
    family = core_family(family, cases),
    intercept = intercept && !is_ordinal(family),
    blocks = predictors$blocks,
    sparse = sparse,
    response = response$y %||% numeric(cases$count),
    fields = response[setdiff(names(response), c("y", weight_fields))],
    weights = unless_ones(row_weights(response)),
    frequencies = unless_ones(response$weights),
    offset = cases$linear_predictors[[1]]$offset,
    kept = cases$kept,
    centre = numeric(predictors$count),
    scale = rep(1, predictors$count)
  )
}

# For sums over the columns, which need no model.
plain_data <- function(predictors, y = numeric(predictors$rows), ...) {
  family <- check_family("gaussian")
  cases <- list(
    predictors = predictors,
    response = list(y = y),
    linear_predictors = linear_predictors(family, NULL, NULL)
  )
  new_data(cases, family, ...)
}

# The data of shards has no rows here, but the `totals` of all theirs.
fitted_rows <- function(data) {
  data$totals$rows %||% length(data$kept %||% data$response)
}

# As length() gives one: an integer, unless it is too large.
as_count <- function(x) if (x > .Machine$integer.max) x else as.integer(x)

stored_weight <- function(data) {
  data$totals$weight %||%
    sum(take_rows(data$weights, data$kept) %||% fitted_rows(data))
}

stored_columns <- function(data) length(data$centre) + data$intercept

# Counts rows without weight too, for sparse data.
stored_entries <- function(data) {
  if (!is.null(data$totals)) {
    return(data$totals$entries)
  }
  if (is.null(data$sparse)) {
    return(as.double(fitted_rows(data)) * stored_columns(data))
  }
  length(data$sparse$values) +
    as.double(fitted_rows(data)) * (1 + data$sparse$first)
}

summarise_predictors <- function(data, weights, threads) {
  data["weights"] <- list(weights)
  cpp_summarise_columns(data, threads)
}

# The same for one vector, with a value for each of the user's rows.
summarise_vector <- function(x, data, weights) {
  summarise_predictors(with_predictors(data, x), weights, 1)
}

# The same rows, with the columns of a vector or a matrix as their predictors.
with_predictors <- function(data, x) {
  own <- list(
    blocks = list(x),
    sparse = NULL,
    centre = numeric(NCOL(x)),
    scale = rep(1, NCOL(x))
  )
  replace(data, names(own), own)
}

sd_or_one <- function(summary) ifelse(summary$sd > 0, summary$sd, 1)

# Centring within an sd of the mean keeps a column apart from the intercept, and
# centring near its middle keeps the other rows' digits when one is far out. The
# floor keeps a prior's precision finite for a column of vanishing spread.
standardise <- function(data, summary, least_scale) {
  scale <- sd_or_one(summary)
  if (data$intercept || data$family$ordinal) {
    lowest <- summary$mean - summary$sd
    centre <- pmin(pmax(summary$middle, lowest), summary$mean + summary$sd)
    data$centre <- replace(centre, summary$has_gaps, 0)
  } else {
    scale <- pmax(scale, abs(summary$mean))
  }
  data$scale <- pmax(scale, least_scale)
  data
}
