# One column of two shards, joined.

# `read.csv()` makes a column that is all NA logical.
joined_column <- function(x, y, name, labels) {
  blank <- \(own, other) {
    if (all(is.na(own))) take_rows(other, rep(NA_integer_, NROW(own))) else own
  }
  x <- blank(x, y)
  y <- blank(y, x)
  if (column_kind(x) != column_kind(y)) {
    abort_input(
      "`{name}` holds {kinds[1]} in {labels[1]}, and {kinds[2]} in
       {labels[2]}.",
      "Make `load` give it one type, as with `colClasses`.",
      name = name,
      kinds = c(column_kind(x), column_kind(y)),
      labels = labels
    )
  }
  if (inherits(x, "Surv")) {
    check_installed("survival", "`Surv()`")
    return(c(x, y))
  }
  if (!is.factor(x) && !is.factor(y)) {
    return(if (is.matrix(x)) rbind(x, y) else c(x, y))
  }
  levels <- joined_levels(as.factor(x), as.factor(y), name, labels)
  whole <- Find(\(one) identical(levels(one), levels), list(x, y))
  structure(
    factor(
      c(as.character(x), as.character(y)),
      levels,
      ordered = is.ordered(x)
    ),
    contrasts = attr(whole, "contrasts")
  )
}

# Those of the one that has them all or, if each factor was made from its own
# values, as `factor()` would sort numbers or text.
joined_levels <- function(x, y, name, labels) {
  all <- union(levels(x), levels(y))
  numbers <- suppressWarnings(as.numeric(all))
  orders <- list(levels(x), levels(y), if (!anyNA(numbers)) all[order(numbers)])
  orders <- c(orders, if (!is.ordered(x)) list(sort(all)))
  suits <- function(order) {
    keeps <- \(own) identical(intersect(order, own), own)
    keeps(levels(x)) && keeps(levels(y))
  }
  Find(suits, orders) %||%
    abort_input(
      "`{name}` has the levels {value_text(these)} in {labels[1]}, and
       {value_text(those)} in {labels[2]}, which are in no one order.",
      "Make `load` declare them all, with `factor(x, levels = )`, or leave it
       as text.",
      name = name,
      these = levels(x),
      those = levels(y),
      labels = labels
    )
}
