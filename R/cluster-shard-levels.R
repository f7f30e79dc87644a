# The levels of an outcome, of which each shard may have only some.

# The family reads one weighted row for each level that each shard has.
join_labels <- function(reports, family) {
  levels <- lapply(reports, `[[`, c("outcome", "levels"))
  counts <- field_of(reports, c("statistics", "counts"))
  labels <- unlist(levels)
  y <- switch(
    reports[[1]]$form,
    text = labels,
    logical = as.logical(labels),
    "whole numbers" = as.numeric(labels),
    factor(
      labels,
      all_levels(levels, reports),
      ordered = reports[[1]]$form == "an ordered factor"
    )
  )
  design <- matrix_design(NULL, list(y = y, weights = counts), family, TRUE)
  outcome <- design$outcome
  data <- new_data(design, family)
  told <- c("levels", "binary_levels", "event", "notes")
  list(
    outcome = outcome[intersect(told, names(outcome))],
    statistics = row_statistics(data, outcome, family, 1)[
      c("y", "weighted_y", "counts")
    ],
    codes = unname(split(
      data$response,
      rep(seq_along(levels), lengths(levels))
    ))
  )
}

# Those of the shard that has them all or, if each shard's factor was made from
# its own values, as factor() would sort numbers or text.
all_levels <- function(levels, reports) {
  suits <- function(all) {
    vapply(levels, \(own) identical(intersect(all, own), own), NA)
  }
  longest <- which.max(lengths(levels))
  if (all(suits(levels[[longest]]))) {
    return(levels[[longest]])
  }
  labels <- unique(unlist(levels))
  numbers <- suppressWarnings(as.numeric(labels))
  orders <- list(
    if (!anyNA(numbers)) labels[order(numbers)],
    if (reports[[1]]$form == "a factor") sort(labels)
  )
  sorted <- Find(\(all) all(suits(all)), orders)
  remedy <- "Make `load` declare them all, with `factor(y, levels = )`."
  if (is.null(sorted)) {
    other <- which.min(suits(levels[[longest]]))
    abort_input(
      "`y` has the levels {value_text(these)} in {a}, and {value_text(those)} in
       {b}.",
      remedy,
      these = levels[[longest]],
      those = levels[[other]],
      a = reports[[longest]]$label,
      b = reports[[other]]$label
    )
  }
  warn(
    "levels",
    "No shard has all the levels of `y`, so they are taken in the order
     {value_text(sorted)}.",
    remedy,
    sorted = sorted
  )
  sorted
}
