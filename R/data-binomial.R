# A binary or binomial outcome. The response is the share of successes.

read_binomial <- function(y, weights, where) {
  if (NCOL(y) == 2) {
    return(read_trials(y, where))
  }
  if (is.factor(y) && anyNA(levels(y))) {
    y <- factor(y, levels(y), exclude = NA)
  }
  if (!inherits(y, "integer64") && anyNA(y)) {
    check_rows(is.na(y), y, where$label, missing_remedy, where$numbers)
  }
  if (is.character(y)) {
    abort_input(
      "{where$label} is text, with the values {value_text(found)}.",
      "Say which one is the event, as in `{where$name} ==
       {value_text(example)}`, or make a factor with two levels, the second
       being the event.",
      where = where,
      found = unique(y),
      example = y[[1]]
    )
  }
  if (is.factor(y)) {
    y <- two_levels(y, where)
    outcome <- list(y = as.double(y) - 1, binary_levels = levels(y))
    return(with_event(outcome, levels(y)[[2]]))
  }
  y <- as.vector(as_numbers(y, where$label))
  proportions <- !cpp_is_binary(y)
  if (proportions) {
    check_proportions(y, weights, where)
  }
  labels <- where$value_labels
  trials <- if (proportions) list(trials = weights, counted_by = "weights")
  with_event(c(list(y = y), trials), names(labels)[unclass(labels) %in% 1])
}

with_event <- function(outcome, event) {
  if (length(event) == 1) {
    outcome$event <- event
    outcome$notes <- compose("The event is {value_text(x)}.", x = event)
  }
  outcome
}

read_trials <- function(y, where) {
  read <- function(j, meaning) {
    label <- sprintf("Column %d of %s (%s)", j, where$label, meaning)
    x <- as.vector(as_numbers(if (is.data.frame(y)) y[[j]] else y[, j], label))
    remedy <- "Counts must be whole numbers, 0 or more."
    check_rows(is_not_count(x), x, label, remedy, where$numbers)
    round(x)
  }
  successes <- read(1, "successes")
  trials <- successes + read(2, "failures")
  if (all(trials == 0)) {
    abort_input("{label} has no trials in any row.", label = where$label)
  }
  names <- as.character(colnames(y))
  shown <- sprintf(" (%s)", encodeString(names, quote = '"'))
  list(
    y = successes / pmax(trials, 1),
    trials = trials,
    counted_by = "counts",
    notes = compose(
      "Reading the columns of {label} as {counts[[1]]} and {counts[[2]]}.",
      label = where$label,
      counts = paste0(c("successes", "failures"), if (all(nzchar(names))) shown)
    )
  )
}

# brms's `y | trials(n)`.
read_successes <- function(y, trials, where) {
  remedy <- "Successes must be whole numbers, from 0 to the row's `trials()`."
  y <- read_within(y, where, \(y) is_not_count(y) | y > trials + 1e-8, remedy)
  list(y = round(y) / pmax(trials, 1), trials = trials, counted_by = "addition")
}

two_levels <- function(y, where) {
  if (nlevels(y) != 2) {
    y <- droplevels(y)
  }
  if (nlevels(y) != 2) {
    abort_input(
      "{label} must have two levels, and has {n}: {value_text(found)}.",
      "Merge or declare them with `factor()`; the second level is the event.",
      label = where$label,
      n = nlevels(y),
      found = levels(y)
    )
  }
  y
}

# For numbers that are not all 0 or 1.
check_proportions <- function(y, trials, where) {
  check <- function(bad, remedy, x = y, label = where$label) {
    check_rows(bad, x, label, remedy, where$numbers)
  }
  check(is.na(y), missing_remedy)
  recoding <- if (all(y == 1 | y == 2)) {
    "`{y}` seems to be coded 1/2. If 2 is the event, use `{y} == 2`."
  } else if (all(abs(y) == 1)) {
    "`{y}` seems to be coded -1/1. If 1 is the event, use `{y} == 1`."
  } else {
    "`{y}` must be 0 or 1. Give counts as `cbind(successes, failures)`."
  }
  check(y < 0 | y > 1, compose(recoding, y = where$name))
  if (is.null(trials)) {
    check(
      y != round(y),
      "Proportions need their numbers of trials, in `weights`."
    )
  }
  # The tolerance is glm()'s.
  successes <- y * trials
  check(
    abs(successes - round(successes)) > 0.001,
    paste(
      "With proportions, `weights` are trials, and this must be a whole number",
      "of successes. Give the counts as `cbind(successes, failures)`."
    ),
    successes,
    paste(where$label, "times `weights`")
  )
}
