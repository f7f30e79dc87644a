# A model matrix that is never dense, with the columns of `model.matrix()`.

# Matrix's own function misnames the columns of splines and polynomials.
sparse_model_matrix <- function(frame, terms, codings) {
  check_installed("Matrix", "`sparse = TRUE`")
  names <- rownames(attr(terms, "factors"))
  parts <- lapply(codings, function(coding) {
    full <- attr(coding, "full")
    Reduce(interact, Map(coded_variable, frame[coding], names[coding], full))
  })
  widths <- vapply(parts, \(part) length(part$names), 0)
  firsts <- cumsum(widths) - widths
  field <- function(name) unlist(lapply(parts, `[[`, name), use.names = FALSE)
  sizes <- vapply(parts, \(part) length(part$row), 0)
  Matrix::sparseMatrix(
    i = field("row"),
    j = field("column") + rep(firsts, sizes),
    x = field("value"),
    dims = c(nrow(frame), sum(widths)),
    dimnames = list(NULL, field("names"))
  )
}

# A variable's entries, as `row`, `column` and `value` in the order of the rows,
# with the number of `rows` and the `names` of its columns.
coded_variable <- function(x, name, full) {
  if (is.factor(x)) {
    # It warns of a contrast function that has no sparse form, and is right.
    codes <- suppressWarnings(stats::contrasts(x, !full, sparse = TRUE))
    suffixes <- colnames(codes) %||% seq_len(ncol(codes))
    by_row <- Matrix::t(Matrix::Matrix(codes, sparse = TRUE))
    by_row <- as_dgc(by_row)[, as.integer(x), drop = FALSE]
  } else {
    suffixes <- if (NCOL(x) > 1) colnames(x) %||% seq_len(ncol(x))
    by_row <- as_dgc(t(matrix(x, NROW(x))))
  }
  list(
    row = rep(seq_len(NROW(x)), diff(by_row@p)),
    column = by_row@i + 1L,
    value = by_row@x,
    rows = NROW(x),
    names = paste0(name, suffixes)
  )
}

# Row by row, every product of an entry of `a` and one of `b`.
interact <- function(a, b) {
  counts <- tabulate(b$row, b$rows)
  from_a <- rep(seq_along(a$row), counts[a$row])
  from_b <- sequence(counts[a$row], (cumsum(counts) - counts + 1L)[a$row])
  list(
    row = a$row[from_a],
    column = a$column[from_a] + (b$column[from_b] - 1L) * length(a$names),
    value = a$value[from_a] * b$value[from_b],
    rows = a$rows,
    names = c(outer(a$names, b$names, paste, sep = ":"))
  )
}
