# The outcome, and what goes with it row by row: weights, offset and errors.

# `given` holds `y`, `weights`, `offset` and `se` as the user gave them, the
# outcome's `name`, and `numbers`: the user's number for each row, or NULL.
#
# A family's reader takes the rows that have weight, as `y`, their `weights`,
# and `where`, with the outcome's `name`, its `label` and the rows' `numbers`.
# It returns `response`, and whichever of these apply:
#   weights      in place of those given, to count trials too
#   trials       "weights" if those are trials, or "counts" for two columns
#   binary_levels  of a factor that is a binomial outcome
#   levels       of an ordinal or categorical outcome
#   event        the label of the outcome that is modelled
#   notes        readings that are right, but may not be what was meant
#
# This returns the same for all the user's rows, with `weights` NULL for ones:
#   frequencies  the part of `weights` that is not trials, or NULL for ones
#   kept         the rows whose weight is not zero, or NULL for all
#   offset       or NULL for zeros
#   total_weight before known errors are made part of `weights`
as_outcome <- function(given, family, rows) {
  where <- list(name = given$name, label = sprintf("`%s`", given$name))
  y <- clean_column(given$y)
  if (inherits(y, "Surv")) {
    abort_input(
      "{label} is a survival outcome, which no family takes.",
      label = where$label
    )
  }
  if (!has_trials(family) || length(dim(y)) != 2 || ncol(y) != 2) {
    y <- as_column(y, where$label)
  }
  check_length(y, where$label, rows)
  weights <- check_weights(given$weights, rows, given$numbers)

  # A row with no weight is not even checked, just as if it had been left out.
  read <- rows_with_weight(weights)
  where$numbers <- take_rows(given$numbers, read) %||% read
  where$value_labels <- attr(y, "labels", TRUE)
  outcome <- family$read(take_rows(y, read), take_rows(weights, read), where)
  restore <- function(x) {
    if (is.null(read) || is.null(x)) x else replace(numeric(rows), read, x)
  }
  outcome$response <- restore(outcome$response)
  all_weights <- restore(outcome[["weights"]]) %||% weights
  kept <- rows_with_weight(all_weights)
  outcome$kept <- kept
  outcome$total_weight <- sum(all_weights %||% rows)
  if (!is.null(given$se)) {
    se <- check_errors(given$se, rows, read, where)
    all_weights <- (all_weights %||% 1) * restore(1 / se^2)
  }
  if (!is.finite(sum(all_weights))) {
    abort_input("The weights and trials add up to more than a number can hold.")
  }
  unless_ones <- function(x) if (any(take_rows(x, kept) != 1)) x
  outcome$weights <- unless_ones(all_weights)
  outcome$frequencies <- if (!identical(outcome$trials, "weights")) {
    unless_ones(weights)
  }
  outcome$offset <- restore(check_offset(given$offset, rows, read, where))
  outcome
}

take_rows <- function(x, rows) {
  if (is.null(rows) || is.null(x)) {
    return(x)
  }
  if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]
}

rows_with_weight <- function(weights) {
  if (any(weights == 0)) as.double(which(weights != 0))
}

row_values <- function(x, label, rows, source = "`X`") {
  x <- as.vector(as_numbers(as_column(x, label), label))
  check_length(x, label, rows, source)
  x
}

check_weights <- function(weights, rows, numbers) {
  if (is.null(weights)) {
    return(NULL)
  }
  label <- "`weights`"
  weights <- row_values(weights, label, rows)
  remedy <- "Weights are frequencies, so each must be finite and 0 or more."
  bad <- !is.finite(weights) | weights < 0
  check_rows(bad, weights, label, remedy, numbers)
  if (all(weights == 0)) {
    abort_input("`weights` are all zero, which leaves no rows to fit.")
  }
  weights
}

check_errors <- function(se, rows, read, where) {
  se <- take_rows(row_values(se, "`se`", rows), read)
  remedy <- "Standard errors must be from 1e-100 to 1e100."
  bad <- is.na(se) | se < 1e-100 | se > 1e100
  check_rows(bad, se, "`se`", remedy, where$numbers)
  se
}

check_offset <- function(offset, rows, read, where) {
  if (is.null(offset)) {
    return(NULL)
  }
  offset <- take_rows(row_values(offset, "`offset`", rows), read)
  remedy <- "An offset must be finite. Drop the rows that have no exposure."
  check_rows(!is.finite(offset), offset, "The offset", remedy, where$numbers)
  if (any(offset != 0)) offset
}

read_real <- function(y, weights, where) {
  y <- as.vector(as_numbers(y, where$label, outcome = TRUE))
  if (!is.finite(sum(y))) {
    check_rows(is.na(y), y, where$label, missing_remedy, where$numbers)
    remedy <- "The outcome must be finite. Drop the row, or transform it."
    check_rows(is.infinite(y), y, where$label, remedy, where$numbers)
  }
  list(response = y)
}

# For a family that allows only some numbers.
read_within <- function(y, where, is_bad, remedy) {
  y <- read_real(y, NULL, where)$response
  check_rows(is_bad(y), y, where$label, remedy, where$numbers)
  y
}

is_not_count <- function(x) !is.finite(x) | x < 0 | abs(x - round(x)) > 1e-8

read_count <- function(y, weights, where) {
  remedy <- paste(
    "Counts must be whole numbers, 0 or more. For a rate, give the count, and",
    "the logarithm of its exposure as an offset."
  )
  list(response = round(read_within(y, where, is_not_count, remedy)))
}

read_positive <- function(y, weights, where) {
  remedy <- "This family needs an outcome above 0."
  list(response = read_within(y, where, \(y) y <= 0, remedy))
}

# The kernel takes the logit.
read_share <- function(y, weights, where) {
  remedy <- paste(
    "The beta family needs an outcome strictly between 0 and 1. For a share",
    "of counted trials, use `binomial()`."
  )
  y <- read_within(y, where, \(y) y <= 0 | y >= 1, remedy)
  list(response = stats::qlogis(y))
}
