# The data as the core sees it.

# The fields are those of `Data` in src/likelihood/data.h, from `read_cases()`,
# with mu's fixed columns alone. The core does not read `frequencies`, or a
# baseline hazard's `spline`.
new_data <- function(cases, family, intercept = TRUE) {
  response <- Filter(Negate(is.null), cases$response)
  unless_ones <- \(x) if (any(take_rows(x, cases$kept) != 1)) x
  offsets <- lapply(cases$dpars, `[[`, "offset")
  names(offsets) <- sprintf("offset_%s", names(offsets))
  others <- c(
    setdiff(names(response), c("y", weight_fields)),
    if (family$composite) "trials"
  )
  fields <- Filter(Negate(is.null), c(response[others], offsets))
  inputs <- relative_inputs(cases, family$reference)
  data <- list(
    family = core_family(family, cases, names(fields)),
    intercept = intercept && !lacks_intercept(family),
    response = response[["y"]] %||% numeric(cases$count),
    fields = fields,
    weights = unless_ones(likelihood_weights(response, family)),
    frequencies = unless_ones(response$weights),
    offset = inputs$offset,
    kept = cases$kept
  )
  data$spline <- family$baseline
  if (has_periods(family$reference)) {
    check_within_periods(
      risk_intervals(data),
      family$reference$cuts,
      cases$kept
    )
  }
  c(data, column_fields(inputs$predictors))
}

column_fields <- function(predictors) {
  sparse <- if (!is.null(predictors$sparse)) {
    by_row <- Matrix::t(predictors$sparse)
    list(starts = by_row@p, predictors = by_row@i, values = by_row@x, first = 0)
  }
  list(
    blocks = predictors$blocks,
    sparse = sparse,
    centre = numeric(predictors$count),
    scale = rep(1, predictors$count)
  )
}

# Adds `count` columns of the linear predictors that are their `owners`, from 0.
# They are a matrix, or sparse rows with `starts`, `predictors` and `values`.
with_columns <- function(data, columns, count, owners) {
  before <- length(data$centre)
  if (!is.list(columns) && is.null(data$sparse)) {
    data$blocks <- c(data$blocks, list(columns))
  } else {
    rows <- if (is.list(columns)) columns else full_rows(t(columns))
    check_entry_count(length(data$sparse$values) + length(rows$values))
    rows$predictors <- rows$predictors + before
    data$sparse <- joined_rows(data$sparse, rows, before)
  }
  if (any(owners > 0) || !is.null(data$owners)) {
    data$owners <- c(
      data$owners %||% integer(before),
      rep_len(as.integer(owners), count)
    )
  }
  data$centre <- c(data$centre, numeric(count))
  data$scale <- c(data$scale, rep(1, count))
  data
}

# As sparse rows. Both matrices have a column for each row.
full_rows <- function(values, places = row(values) - 1L) {
  list(
    starts = nrow(values) * (0:ncol(values)),
    predictors = places,
    values = values
  )
}

# Each row gets its entries in `more`, after those that it has. With no `sparse`
# ones yet, the columns before are dense.
joined_rows <- function(sparse, more, before) {
  if (is.null(sparse)) {
    return(c(more[c("starts", "predictors", "values")], first = before))
  }
  rows <- seq_along(more$starts[-1])
  order <- order(c(
    rep(rows, diff(sparse$starts)),
    rep(rows, diff(more$starts))
  ))
  list(
    starts = sparse$starts + more$starts,
    predictors = c(sparse$predictors, more$predictors)[order],
    values = c(sparse$values, more$values)[order],
    first = sparse$first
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

# The data of shards has the `totals` of their rows, and at most a sample.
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
  if (!is.null(data$spline)) {
    data$centre <- data$spline$centres
  } else if (data$intercept || data$family$ordinal) {
    lowest <- summary$mean - summary$sd
    centre <- pmin(pmax(summary$middle, lowest), summary$mean + summary$sd)
    data$centre <- replace(centre, summary$has_gaps, 0)
  } else {
    scale <- pmax(scale, abs(summary$mean))
  }
  data$scale <- pmax(scale, least_scale)
  data
}
