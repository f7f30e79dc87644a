# Columns of numbers, in the types that users hold them in.

# The values as doubles, with any `dim` kept. Plain doubles come back as they
# are, so that a large X is not copied. `label` names the column in messages.
as_numbers <- function(x, label, outcome = FALSE) {
  if (inherits(x, "integer64")) {
    return(integer64_as_double(x, label))
  }
  if (inherits(x, "POSIXlt")) {
    x <- as.POSIXct(x)
  }
  if (inherits(x, "haven_labelled_spss")) {
    x <- without_declared_missing(x)
  }
  if (length(dim(x)) > 2) {
    abort_input(
      "{label} has {n} dimensions.",
      label = label,
      n = length(dim(x))
    )
  }
  if (is.factor(x)) {
    abort_factor(x, label, categories_remedy(outcome))
  }
  if (is.character(x)) {
    abort_text(x, label, categories_remedy(outcome))
  }
  if (!typeof(x) %in% c("double", "integer", "logical")) {
    abort_input(
      "{label} must hold numbers, and is of type {type}.",
      label = label,
      type = typeof(x)
    )
  }
  if (is.double(x) && !is.object(x)) {
    return(x)
  }
  # A class may keep its value, or its missingness, apart from its storage.
  values <- if (isS4(x)) as.double(x) else as.double(unclass(x))
  if (is.object(x)) {
    values[is.na(x)] <- NA
  }
  dim(values) <- dim(x)
  values
}

# One cell of text makes a factor of a column of numbers.
abort_factor <- function(x, label, categories) {
  text <- iconv(levels(x), to = "ASCII", sub = "byte")
  numbers <- !is.na(suppressWarnings(as.numeric(text)))
  if (
    isTRUE(mean(numbers) > 0.5) && !is.na(first_unreadable(as.character(x)))
  ) {
    abort_text(as.character(x), label, categories)
  }
  abort_input(
    "{label} is a factor, with levels {value_text(found)}.",
    "{categories}, or convert it with `as.numeric(as.character())` if the levels
     are numbers.",
    categories = categories,
    label = label,
    found = levels(x)
  )
}

categories_remedy <- function(outcome = FALSE) {
  if (outcome) {
    "For categories use a binomial, cumulative or categorical `family`"
  } else {
    "For categories use `factor()`, in a formula or with `model.matrix()`"
  }
}

first_unreadable <- function(text) {
  text <- iconv(text, to = "ASCII", sub = "byte")
  # An empty cell is a missing number, and not why a column was read as text.
  filled <- grepl("\\S", text)
  match(TRUE, is.na(suppressWarnings(as.numeric(text))) & filled)
}

abort_text <- function(x, label, categories = categories_remedy()) {
  row <- first_unreadable(x)
  if (is.na(row)) {
    abort_input(
      "{label} is text, such as {value_text(text)}, and not numbers.",
      "Convert it with `as.numeric()`.",
      label = label,
      text = x[1]
    )
  }
  abort_input(
    "{label} is text, not numbers: row {count_text(row)} holds
     {value_text(text)}.",
    "If these are numbers, read the file with the right `dec` and `na.strings`.
     {categories}.",
    categories = categories,
    label = label,
    row = row,
    text = x[[row]]
  )
}

integer64_as_double <- function(x, label) {
  if (!requireNamespace("bit64", quietly = TRUE)) {
    abort_input("{label} is integer64. Install bit64.", label = label)
  }
  index <- match(TRUE, abs(x) > bit64::as.integer64("9007199254740992"))
  if (!is.na(index)) {
    abort_input(
      "{label} holds {text} in row {count_text(row)}, which is past 2^53 and
       cannot be a double without loss.",
      "Subtract a constant from it, or leave it out if it is an identifier.",
      label = label,
      text = as.character(x[index]),
      row = (index - 1) %% NROW(x) + 1
    )
  }
  # bit64 warns from 2^53 on, though that value itself is exact.
  `dim<-`(suppressWarnings(as.double(x)), dim(x))
}

# One value for each row, from a vector or from a table with one column.
as_column <- function(x, label) {
  if (is.data.frame(x) && ncol(x) == 1) {
    x <- x[[1]]
  }
  if (is.null(x) || !is.atomic(x) || length(x) != NROW(x)) {
    abort_input(
      "{label} must be a vector with a value for each row, not {what}.",
      label = label,
      what = if (NCOL(x) > 1) paste(NCOL(x), "columns") else value_text(x)
    )
  }
  x
}

check_length <- function(x, label, rows, source = "`X`") {
  if (NROW(x) != rows) {
    abort_input(
      "{label} has {count_text(has)} values and {source} has
       {count_text(rows)} rows.",
      "They must match, row for row.",
      label = label,
      source = source,
      has = NROW(x),
      rows = rows
    )
  }
}

# Stops at the first row where `bad` is TRUE. `rows` holds the user's number for
# each row, or is NULL if none was left out.
check_rows <- function(bad, x, label, remedy, rows = NULL) {
  if (any(bad, na.rm = TRUE)) {
    index <- match(TRUE, bad)
    abort_input(
      "{label} is {value_text(value)} in row {count_text(row)}.",
      "{remedy}",
      label = label,
      value = x[[index]],
      row = rows[index] %||% index,
      remedy = remedy
    )
  }
}

missing_remedy <- "Drop such rows, as with `complete.cases()`, or fill them in."
