# A matrix between named levels, as `car()` and `gr()` take one.

# `Structure` in src/model/structure.h, from places that count from 1.
new_structure <- function(rows, columns, values, zero_sums = list()) {
  list(
    rows = unname(rows) - 1L,
    columns = unname(columns) - 1L,
    values = unname(values),
    zero_sums = lapply(unname(zero_sums), `-`, 1L)
  )
}

# A few that tell it from others, on any machine.
structure_numbers <- function(structure) {
  if (!is.null(structure)) {
    weights <- cbind(1, sin(structure$rows + 2 * structure$columns + 1))
    signif(colSums(weights * structure$values), 6)
  }
}

check_square <- function(x, label) {
  if (length(dim(x)) != 2 || nrow(x) != ncol(x) || nrow(x) < 2) {
    abort_input(
      "{label} must be a square matrix, with a row for each level.",
      if (is.data.frame(x)) "Read a file with `read.csv(row.names = 1)`.",
      label = label
    )
  }
}

# The `names` of its rows, and its non-zero `values`, each `from` a row `to` a
# column. The columns are put in the rows' order.
matrix_entries <- function(x, label) {
  rows <- if (is.data.frame(x)) own_row_names(x) else rownames(x)
  names <- structure_names(rows %||% colnames(x), nrow(x), label)
  places <- if (is.null(rows)) {
    seq_along(names)
  } else {
    column_places(x, names, label)
  }
  if (isS4(x)) {
    x <- as_dgc(x)
    at <- cbind(x@i + 1L, rep(seq_along(names), diff(x@p)))
    values <- x@x
  } else {
    x <- as_numbers(as.matrix(x), label)
    at <- which(x != 0 | is.na(x), arr.ind = TRUE)
    values <- x[at]
  }
  new_entries(names, at[, 1], places[at[, 2]], values, label)
}

new_entries <- function(names, from, to, values, label) {
  kept <- values != 0 | is.na(values)
  entries <- list(
    names = names,
    from = from[kept],
    to = to[kept],
    values = values[kept]
  )
  check_entries(
    entries,
    !is.finite(entries$values),
    "It must be finite.",
    label
  )
  entries
}

# Without names, its levels are the numbers from 1.
structure_names <- function(names, count, label) {
  names <- level_text(clean_column(names %||% seq_len(count)))
  if (anyDuplicated(names)) {
    abort_input(
      "{label} has {value_text(name)} twice.",
      label = label,
      name = names[duplicated(names)][[1]]
    )
  }
  names
}

# `read.csv()` changes a column's name, as from 0101 to X0101.
column_places <- function(x, names, label) {
  given <- structure_names(colnames(x) %||% names, ncol(x), label)
  number <- \(text) suppressWarnings(as.double(text))
  undone <- sub("e[.]", "e+", sub("^X", "", given))
  places <- Reduce(
    \(found, other) ifelse(is.na(found), other, found),
    list(
      match(given, names),
      match(given, make.names(names, TRUE)),
      match(number(undone), number(names), incomparables = NA)
    )
  )
  places[duplicated(places)] <- NA
  if (anyNA(places)) {
    abort_input(
      "{label} has a column {value_text(name)}, and no such row.",
      label = label,
      name = given[is.na(places)][[1]]
    )
  }
  places
}

check_entries <- function(entries, bad, remedy, label) {
  at <- match(TRUE, bad)
  if (!is.na(at)) {
    abort_input(
      "{label} has {value_text(value)} from {value_text(from)} to
       {value_text(to)}.",
      "{remedy}",
      label = label,
      value = entries$values[[at]],
      from = entries$names[[entries$from[[at]]]],
      to = entries$names[[entries$to[[at]]]],
      remedy = remedy
    )
  }
}

check_symmetric <- function(entries, label, remedy = "") {
  key <- \(a, b) a * as.double(length(entries$names)) + b
  back <- match(key(entries$to, entries$from), key(entries$from, entries$to))
  back <- replace(entries$values[back], is.na(back), 0)
  bad <- abs(entries$values - back) > 1e-8 * max(abs(entries$values), 0)
  if (any(bad)) {
    why <- "It has %s the other way, and must be symmetric. %s"
    why <- trimws(sprintf(why, value_text(back[bad][[1]]), remedy))
    check_entries(entries, bad, why, label)
  }
}

# The place of each row's level among those of a matrix.
structure_codes <- function(x, name, levels, label, numbers) {
  x <- grouping_factor(x, name, numbers)
  codes <- match_levels(levels(x), levels)[x]
  row <- match(NA, codes)
  if (!is.na(row)) {
    abort_input(
      "`{name}` is {value_text(value)} in row {count_text(row)}, which {label}
       lacks.",
      "Levels are matched by name, and those of {label} are
       {value_text(levels)}.",
      if (make.names(x[[row]]) %in% levels) {
        "`read.csv()` changes such names, unless `check.names = FALSE`."
      },
      name = name,
      value = as.character(x[[row]]),
      row = numbers[[row]],
      label = label,
      levels = levels
    )
  }
  codes
}
