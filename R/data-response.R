# The response: the outcome, and the fields that say how much each row counts.

# `given` holds `y`, `weights`, `trials`, `se`, a `stratum` and the limits of
# R/data-limits.R, and whether the trials are `apart` from a count of successes.
# `where` has the outcome's `name`, its `label` and the `numbers` of the rows
# that are `read`. Returns those fields as the `response`, for those rows, and
# the `outcome`: all else that the family's reader found.
#
# That reader takes `y`, the rows' `weights` and `where`. It returns `y` as the
# kernel takes it, and whichever of these apply:
#   trials         of a binomial outcome, whose `y` is the share of successes
#   special        1 for an extra zero and 2 for a one, if `y` cannot show them
#   counted_by     "weights" if those were the trials, "counts" for two columns
#   binary_levels  of a factor that is a binomial outcome
#   levels         of an ordinal or categorical outcome
#   event          the label of the outcome that is modelled
#   notes          readings that are right, but may not be what was meant
read_response <- function(given, family, count, read, where) {
  weights <- take_rows(given$weights, read)
  given[c(limit_names, "trials", "stratum")] <- lapply(
    c(limit_names, "trials", "stratum"),
    \(name) take_rows(given[[name]], read)
  )
  bounds <- read_bounds(given, family, where)
  outcome <- if ("y" %in% names(given)) {
    read_outcome(given, bounds, family, count, read, where)
  }
  if (family$mixture != "none" && !is.null(outcome)) {
    outcome$special <- outcome$special %||% as.double(outcome[["y"]] == 0)
  }
  response <- list(
    y = outcome[["y"]],
    weights = if (!identical(outcome$counted_by, "weights")) weights,
    trials = outcome[["trials"]] %||% given$trials,
    se = check_errors(given$se, count, read, where)
  )
  outcome$stratum <- given$stratum
  fields <- c("special", "other", "lower", "upper", "stratum")
  response <- c(
    response,
    Filter(length, outcome[intersect(fields, names(outcome))])
  )
  outcome <- outcome[setdiff(names(outcome), c(names(response), fields))]
  outcome$bounds <- bounds
  list(response = response, outcome = outcome)
}

read_outcome <- function(given, bounds, family, count, read, where) {
  y <- clean_column(given[["y"]])
  type <- if (inherits(y, "Surv")) {
    attr(y, "type")
  } else if (NCOL(y) > 1) {
    given$surv_type
  }
  limits <- Filter(Negate(is.null), given[limit_names])
  two_columns <- has_trials(family) && length(dim(y)) == 2 && ncol(y) == 2
  if (is.null(type) && !two_columns) {
    y <- as_column(y, where$label)
  }
  check_length(y, where$label, count)
  where$value_labels <- attr(y, "labels", TRUE)
  y <- take_rows(y, read)
  if (!is.null(type)) {
    if (!is.null(limits$cens)) {
      abort_input("`Surv()` says what is censored, so leave `cens()` out.")
    }
    limits <- c(limits, unpack_surv(y, type, where))
    y <- limits$y
  }
  if (length(limits) > 0) {
    outcome <- read_limited(y, limits, bounds, family, where)
    return(c(outcome, surv_type = type))
  }
  if (isTRUE(given$apart)) {
    return(read_successes(y, given$trials, where))
  }
  family$read(y, take_rows(given$weights, read), where)
}

# The fields that a row's log likelihood is multiplied by, as `row_weights()`
# joins them. Rows that differ in any other field are never merged.
weight_fields <- c("weights", "trials", "se")

# What multiplies a row's kernel. A mixture takes its trials as a field.
likelihood_weights <- function(response, family) {
  apart <- if (family$composite) "trials"
  row_weights(response, setdiff(weight_fields, apart))
}

# NULL for ones.
row_weights <- function(response, fields = weight_fields) {
  response$se <- if (!is.null(response$se)) 1 / response$se^2
  Reduce(`*`, Filter(Negate(is.null), response[fields]))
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
  weights
}

check_trials <- function(trials, family, numbers) {
  if (is.null(trials)) {
    return(NULL)
  }
  if (!has_trials(family)) {
    abort_input("`trials()` is not for the {x} family.", x = family$name)
  }
  trials <- as.vector(as_numbers(trials, "`trials`"))
  remedy <- "Trials must be whole numbers, 0 or more."
  check_rows(is_not_count(trials), trials, "`trials`", remedy, numbers)
  round(trials)
}

check_errors <- function(se, rows, read, where) {
  if (is.null(se)) {
    return(NULL)
  }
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
  list(y = y)
}

# For a family that allows only some numbers.
read_within <- function(y, where, is_bad, remedy) {
  y <- read_real(y, NULL, where)$y
  check_rows(is_bad(y), y, where$label, remedy, where$numbers)
  y
}

is_not_count <- function(x) !is.finite(x) | x < 0 | abs(x - round(x)) > 1e-8

read_count <- function(y, weights, where) {
  remedy <- paste(
    "Counts must be whole numbers, 0 or more. For a rate, give the count, and",
    "the logarithm of its exposure as an offset."
  )
  list(y = round(read_within(y, where, is_not_count, remedy)))
}

read_positive <- function(y, weights, where) {
  remedy <- "This family needs an outcome above 0."
  list(y = read_within(y, where, \(y) y <= 0, remedy))
}

read_logarithm <- function(y, weights, where) {
  remedy <- paste(
    "This family needs an outcome above 0. For zeros, see",
    "\"hurdle_lognormal\"; for times of zero, \"cox\"."
  )
  list(y = log(read_within(y, where, \(y) y <= 0, remedy)))
}

# The kernel takes the logit.
read_share <- function(y, weights, where) {
  remedy <- paste(
    "The beta family needs an outcome strictly between 0 and 1. For a share",
    "of counted trials, use `binomial()`; for another that can be 0 or 1,",
    "\"zero_one_inflated_beta\"."
  )
  y <- read_within(y, where, \(y) y <= 0 | y >= 1, remedy)
  list(y = stats::qlogis(y))
}
