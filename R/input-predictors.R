# X, as blocks of doubles that the core reads in place.

# Returns `blocks` (vectors and matrices, side by side), `rows`, `count`,
# `labels` for messages, and `names`, which is NULL unless they are distinct.
as_predictors <- function(x, rows_if_null) {
  x <- x %||% matrix(0, rows_if_null, 0)
  if (isS4(x) && inherits(x, "Matrix")) {
    check_memory(8 * prod(dim(x)), "A dense copy of `X`", "Use fewer columns.")
    x <- Matrix::as.matrix(x)
  }
  if (!is.data.frame(x) && !is.atomic(x) && !inherits(x, "POSIXlt")) {
    abort_argument("X", "a matrix, a data frame or a vector", x)
  }
  if (NROW(x) == 0) {
    abort_input("`X` has no rows.")
  }

  names <- column_names(x)
  check_predictor_count(length(names))
  usable <- !is.na(names) & nzchar(names) & validEnc(names)
  labels <- as.character(seq_along(names))
  labels[usable] <- encodeString(names[usable], quote = '"')
  repeated <- usable & names %in% names[duplicated(names)]
  labels[repeated] <- sprintf("%d (%s)", which(repeated), labels[repeated])
  list(
    blocks = number_blocks(x, labels),
    rows = NROW(x),
    count = length(names),
    labels = labels,
    names = if (all(usable & !repeated)) names
  )
}

# A matrix inside a data frame is named as `as.matrix()` would name it.
column_names <- function(x) {
  if (!is.data.frame(x)) {
    return((if (is.matrix(x)) colnames(x)) %||% character(NCOL(x)))
  }
  expand <- function(column, name) {
    if (NCOL(column) == 1) {
      return(name)
    }
    sprintf("%s.%s", name, colnames(column) %||% seq_len(ncol(column)))
  }
  outer_names <- names(x) %||% character(ncol(x))
  as.character(unlist(Map(expand, as.list(x), outer_names)))
}

column_label <- function(label) paste("Column", label, "of `X`")

number_blocks <- function(x, labels) {
  if (is.data.frame(x)) {
    columns <- unname(as.list(x))
    first <- cumsum(c(1, vapply(columns, NCOL, 0)))[seq_along(columns)]
    return(Map(as_numbers, columns, column_label(labels[first])))
  }
  if (is.character(x) && is.matrix(x) && ncol(x) > 0) {
    # One column of text turns a whole matrix into text, so find that column.
    index <- max(first_unreadable(x), 1, na.rm = TRUE)
    column <- (index - 1) %/% nrow(x) + 1
    abort_text(x[, column], column_label(labels[[column]]))
  }
  list(as_numbers(x, "`X`"))
}

predictor_value <- function(predictors, rows, column) {
  for (block in predictors$blocks) {
    width <- length(block) / predictors$rows
    if (column <= width) {
      break
    }
    column <- column - width
  }
  block[(column - 1) * predictors$rows + rows]
}

# Takes the result of cpp_summarise_columns().
check_columns <- function(predictors, summary, rows) {
  if (!all(is.na(summary$bad_row))) {
    column <- which.min(summary$bad_row)
    row <- summary$bad_row[[column]]
    value <- predictor_value(predictors, row, column)
    whole <- predictor_value(predictors, seq_len(predictors$rows), column)
    remedy <- if (all(is.na(whole))) {
      "So is every other row, so drop this column."
    } else if (is.na(value)) {
      missing_remedy
    } else {
      "Predictors must be finite. Drop the row, or transform the column."
    }
    label <- column_label(predictors$labels[[column]])
    check_rows(TRUE, value, label, remedy, row)
  }
  # In a single row every column is constant, and the priors tell them apart.
  if (rows > 1 && any(summary$constant)) {
    column <- which.max(summary$constant)
    abort_input(
      "{label} is constant: it is {value_text(value)} in every row.",
      "The intercept is added already, so drop this column.",
      label = column_label(predictors$labels[[column]]),
      value = summary$mean[[column]]
    )
  }
}
