# X, as blocks of doubles that the core reads in place, or as a sparse matrix.

# Returns:
#   blocks       vectors and matrices, side by side
#   skip         1 if the first column of these is an intercept, and not counted
#   sparse       a dgCMatrix in place of the blocks, or NULL
#   rows, count  the numbers of rows and predictors
#   names        the columns' names, or NULL unless they are distinct
#   given_names  the same, as they are
#   labels       the columns, for messages; and `source`, what they are part of
#   may_be_zero  for each column, whether it is no mistake for it to be all 0
#   numbers      the user's number for each row, or NULL
as_predictors <- function(x, rows_if_null, skip = 0) {
  x <- x %||% matrix(0, rows_if_null, 0)
  sparse <- isS4(x) && inherits(x, "Matrix")
  if (sparse) {
    x <- from_matrix_package(x)
    sparse <- isS4(x)
  } else if (!is.data.frame(x) && !is.atomic(x) && !inherits(x, "POSIXlt")) {
    abort_argument("X", "a matrix, a data frame or a vector", x)
  }
  check_row_count(NROW(x))

  names <- column_names(x)
  names <- names[seq_along(names) > skip]
  check_predictor_count(length(names), sparse)
  usable <- !is.na(names) & nzchar(names) & validEnc(names)
  labels <- as.character(seq_along(names))
  labels[usable] <- encodeString(names[usable], quote = '"')
  repeated <- usable & names %in% names[duplicated(names)]
  labels[repeated] <- sprintf("%d (%s)", which(repeated), labels[repeated])
  list(
    blocks = if (sparse) list() else number_blocks(x, labels),
    skip = skip,
    sparse = if (sparse) x,
    rows = NROW(x),
    count = length(names),
    names = if (all(usable & !repeated)) names,
    given_names = names,
    labels = labels,
    source = "`X`",
    may_be_zero = rep(sparse, length(names))
  )
}

as_dgc <- function(x) {
  Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), x)
}

# A dgCMatrix, unless a plain matrix would be about as small.
from_matrix_package <- function(x) {
  if (inherits(x, "sparseMatrix")) {
    x <- as_dgc(x)
    if (length(x@x) < prod(dim(x)) / 2 || ncol(x) > max_predictors) {
      return(x)
    }
  }
  Matrix::as.matrix(x)
}

# A matrix inside a data frame is named as `as.matrix()` would name it.
column_names <- function(x) {
  if (!is.data.frame(x)) {
    return((if (length(dim(x)) == 2) colnames(x)) %||% character(NCOL(x)))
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

column_label <- function(label, source = "`X`") {
  paste("Column", label, "of", source)
}

predictor_label <- function(predictors, column) {
  column_label(predictors$labels[[column]], predictors$source)
}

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
  if (!is.null(predictors$sparse)) {
    return(predictors$sparse[, column][rows])
  }
  column <- column + predictors$skip
  for (block in predictors$blocks) {
    width <- length(block) / predictors$rows
    if (column <= width) {
      break
    }
    column <- column - width
  }
  block[(column - 1) * predictors$rows + rows]
}

# This and the next take the result of cpp_summarise_columns().
check_finite <- function(predictors, summary, if_all_missing) {
  if (!all(is.na(summary$bad_row))) {
    column <- which.min(summary$bad_row)
    row <- summary$bad_row[[column]]
    value <- predictor_value(predictors, row, column)
    whole <- predictor_value(predictors, seq_len(predictors$rows), column)
    remedy <- if (all(is.na(whole))) {
      if_all_missing
    } else if (is.na(value)) {
      missing_remedy
    } else {
      "Predictors must be finite. Drop the row, or transform the column."
    }
    label <- predictor_label(predictors, column)
    check_rows(TRUE, value, label, remedy, predictors$numbers[row] %||% row)
  }
}

check_columns <- function(predictors, summary, rows, intercept) {
  check_finite(
    predictors,
    summary,
    "So is every other row, so drop this column."
  )
  # In a single row every column is constant, and the priors tell them apart.
  constant <- summary$constant & !(predictors$may_be_zero & summary$mean == 0)
  if (intercept && rows > 1 && any(constant)) {
    column <- which.max(constant)
    abort_input(
      "{label} is constant: it is {value_text(value)} in every row.",
      "The intercept is added already, so drop this column.",
      label = predictor_label(predictors, column),
      value = summary$mean[[column]]
    )
  }
}
