# Ordinal and categorical outcomes. The response is the level's number, from 0.

# A declared level stays even if no row has it, as it is a step of the scale.
read_ordinal <- function(y, weights, where) {
  if (is.character(y)) {
    abort_input(
      "{label} is text, with the values {value_text(found)}.",
      "Put them in order with `factor(..., levels = , ordered = TRUE)`.",
      label = where$label,
      found = unique(y)
    )
  }
  guessed <- is.factor(y) && !is.ordered(y)
  y <- as_levels(y, where)
  unused <- levels(y)[tabulate(y, nlevels(y)) == 0]
  outcome <- level_outcome(y, where)
  outcome$notes <- c(
    if (guessed) {
      compose(
        "Taking the levels of {label} in the order {value_text(levels)}.",
        label = where$label,
        levels = levels(y)
      )
    },
    if (length(unused) > 0) {
      compose(
        "No row of {label} is {value_text(unused)}. Its thresholds are kept;
         `droplevels()` would remove them.",
        label = where$label,
        unused = unused
      )
    }
  )
  outcome
}

read_categories <- function(y, weights, where) {
  declared <- as_levels(y, where)
  y <- if (nlevels(declared) > 2) droplevels(declared) else declared
  warn_similar_levels(levels(y), where$label)
  outcome <- level_outcome(y, where)
  unused <- setdiff(levels(declared), levels(y))
  outcome$notes <- compose(
    paste0(
      "The reference level is {value_text(reference)}.",
      if (length(unused) > 0) " Dropped {value_text(unused)}, which no row has."
    ),
    reference = levels(y)[[1]],
    unused = unused
  )
  outcome
}

as_levels <- function(y, where) {
  if (is.factor(y) && anyNA(levels(y))) {
    y <- factor(y, levels(y), exclude = NA)
  }
  if (!is.factor(y) && !is.character(y) && !is.logical(y)) {
    remedy <- "Levels must be a factor, or whole numbers."
    y <- read_within(y, where, \(y) y != round(y), remedy)
  }
  check_rows(is.na(y), y, where$label, missing_remedy, where$numbers)
  as.factor(c(y))
}

level_outcome <- function(y, where) {
  if (nlevels(y) < 2 || nlevels(y) > max_levels) {
    abort_input(
      "{label} must have from 2 to {max_levels} levels, and has
       {count_text(n)}: {value_text(found)}.",
      label = where$label,
      n = nlevels(y),
      found = levels(y)
    )
  }
  list(y = as.double(y) - 1, levels = levels(y))
}

# Spellings of one category, and empty cells, each become a level of their own.
warn_similar_levels <- function(levels, label) {
  levels <- levels[validEnc(levels) & !is.na(levels)]
  plain <- trimws(tolower(levels), whitespace = "[\\h\\v]")
  twins <- plain %in% plain[duplicated(plain)] | plain == ""
  if (any(twins)) {
    warn(
      "levels",
      "{label} has levels that are blank, or differ only in case or spaces:
       {value_text(found)}.",
      "Each is fitted as a category of its own. Clean them, or set them to NA,
       if that is not meant.",
      label = label,
      found = levels[twins][order(plain[twins])]
    )
  }
}
