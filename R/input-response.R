# A binary or binomial response, and the rows' weights.

check_weights <- function(weights, rows) {
  if (is.null(weights)) {
    return(NULL)
  }
  label <- "`weights`"
  weights <- as.vector(as_numbers(as_column(weights, label), label))
  check_length(weights, label, rows)
  remedy <- "Weights are frequencies, so each must be finite and 0 or more."
  check_rows(!is.finite(weights) | weights < 0, weights, label, remedy)
  if (all(weights == 0)) {
    abort_input("`weights` are all zero, which leaves no rows to fit.")
  }
  weights
}

# Returns, for all the user's rows:
#   response     the share of successes
#   weights      what multiplies a row's log likelihood, or NULL for ones
#   frequencies  the part of `weights` that is not trials, or NULL for ones
#   kept         the rows whose weight is not zero, or NULL for all
#   event        the label of the outcome that is modelled, or NULL
#   counts       what the two columns of y were read as, or NULL
as_binomial <- function(y, weights, rows) {
  counts <- length(dim(y)) == 2 && ncol(y) == 2
  if (!counts) {
    y <- as_column(y, "`y`")
  }
  check_length(y, "`y`", rows)
  weights <- check_weights(weights, rows)

  # A row with no weight is not even checked, just as if it had been left out.
  read <- rows_with_weight(weights)
  take <- function(x) if (is.null(read)) x else x[read]
  outcome <- if (counts) {
    column <- function(j) take(if (is.data.frame(y)) y[[j]] else y[, j])
    read_counts(column(1), column(2), take(weights), read)
  } else {
    read_outcomes(take(y), take(weights), read, attr(y, "labels", TRUE))
  }
  if (!is.null(read)) {
    for (field in intersect(c("response", "weights"), names(outcome))) {
      outcome[[field]] <- replace(numeric(rows), read, outcome[[field]])
    }
  }
  kept <- rows_with_weight(outcome$weights)
  if (!is.finite(sum(outcome$weights))) {
    abort_input("The weights and trials add up to more than a number can hold.")
  }
  unless_ones <- function(x) if (any(x[kept %||% TRUE] != 1)) x
  list(
    response = outcome$response,
    weights = unless_ones(outcome$weights),
    frequencies = if (!isTRUE(outcome$proportions)) unless_ones(weights),
    kept = kept,
    event = outcome$event,
    counts = if (counts) count_labels(colnames(y))
  )
}

count_labels <- function(names) {
  shown <- sprintf(" (%s)", encodeString(as.character(names), quote = '"'))
  paste0(c("successes", "failures"), if (all(nzchar(names))) shown)
}

rows_with_weight <- function(weights) {
  if (any(weights == 0)) as.double(which(weights != 0))
}

read_counts <- function(successes, failures, weights, rows) {
  read <- function(x, label) {
    x <- as.vector(as_numbers(x, label))
    bad <- !is.finite(x) | x < 0 | abs(x - round(x)) > 1e-8
    check_rows(bad, x, label, "Counts must be whole numbers, 0 or more.", rows)
    round(x)
  }
  successes <- read(successes, "Column 1 of `y` (successes)")
  trials <- successes + read(failures, "Column 2 of `y` (failures)")
  if (all(trials == 0)) {
    abort_input("`y` has no trials in any row.")
  }
  list(
    response = successes / pmax(trials, 1),
    weights = trials * (weights %||% 1)
  )
}

read_outcomes <- function(y, weights, rows, labels) {
  if (is.factor(y) && anyNA(levels(y))) {
    y <- factor(y, levels(y), exclude = NA)
  }
  if (!inherits(y, "integer64") && anyNA(y)) {
    check_rows(is.na(y), y, "`y`", missing_remedy, rows)
  }
  if (is.character(y)) {
    abort_input(
      "`y` is text, with the values {value_text(found)}.",
      "Say which one is the event, as in `y == {value_text(example)}`, or make
       a factor with two levels, the second being the event.",
      found = unique(y),
      example = y[[1]]
    )
  }
  if (is.factor(y)) {
    y <- two_levels(y)
    return(list(
      response = as.double(y) - 1,
      weights = weights,
      event = levels(y)[[2]]
    ))
  }
  y <- as.vector(as_numbers(y, "`y`"))
  proportions <- !cpp_is_binary(y)
  if (proportions) {
    check_proportions(y, weights, rows)
  }
  event <- names(labels)[unclass(labels) %in% 1]
  list(
    response = y,
    weights = weights,
    proportions = proportions,
    event = if (length(event) == 1) event
  )
}

two_levels <- function(y) {
  if (nlevels(y) != 2) {
    y <- droplevels(y)
  }
  if (nlevels(y) != 2) {
    abort_input(
      "`y` must have two levels, and has {n}: {value_text(found)}.",
      "Merge or declare them with `factor()`; the second level is the event.",
      n = nlevels(y),
      found = levels(y)
    )
  }
  y
}

# For numbers that are not all 0 or 1.
check_proportions <- function(y, trials, rows) {
  check_rows(is.na(y), y, "`y`", missing_remedy, rows)
  recoding <- if (all(y == 1 | y == 2)) {
    "`y` seems to be coded 1/2. If 2 is the event, use `y == 2`."
  } else if (all(abs(y) == 1)) {
    "`y` seems to be coded -1/1. If 1 is the event, use `y == 1`."
  }
  check_rows(
    y < 0 | y > 1,
    y,
    "`y`",
    recoding %||%
      "`y` must be 0 or 1. Give counts as `cbind(successes, failures)`.",
    rows
  )
  if (is.null(trials)) {
    remedy <- "Proportions need their numbers of trials, in `weights`."
    check_rows(y != round(y), y, "`y`", remedy, rows)
  }
  # The tolerance is glm()'s.
  successes <- y * trials
  check_rows(
    abs(successes - round(successes)) > 0.001,
    successes,
    "`y` times `weights`",
    paste(
      "With proportions, `weights` are trials, and this must be a whole number",
      "of successes. Give the counts as `cbind(successes, failures)`."
    ),
    rows
  )
}
