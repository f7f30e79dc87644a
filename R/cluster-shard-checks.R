# What must agree from shard to shard. These take the reports on them.

check_same_columns <- function(report, first) {
  ours <- report$predictors$given_names
  theirs <- first$predictors$given_names
  only <- function(a, b, report) {
    extra <- setdiff(a[nzchar(a)], b)
    if (length(extra) > 0) paste("only", report$label, "has", value_text(extra))
  }
  why <- if (!identical(ours, theirs)) {
    c(only(theirs, ours, first), only(ours, theirs, report)) %||%
      if (length(ours) != length(theirs)) {
        sprintf("they have %d and %d", length(theirs), length(ours))
      } else {
        j <- which.max(!mapply(identical, ours, theirs))
        sprintf(
          "column %d is %s in one and %s in the other",
          j,
          value_text(theirs[[j]]),
          value_text(ours[[j]])
        )
      }
  }
  if (!is.null(why)) {
    abort_input(
      "The columns of {a} and {b} differ: {why}.",
      "Make `load` give every shard the same columns, in the same order. Before
       `model.matrix()`, give each factor all its `levels`.",
      a = first$label,
      b = report$label,
      why = paste(why, collapse = "; ")
    )
  }
}

check_same_times <- function(report, first) {
  kinds <- function(report) {
    kind <- function(j) {
      x <- report$prototypes[j][[1]]
      own <- c(intersect(class(x), time_classes), attr(x, "units"))
      paste(if (length(own) > 0) own else "numbers", collapse = " in ")
    }
    vapply(seq_len(max(lengths(both))), kind, "")
  }
  both <- list(first$prototypes, report$prototypes)
  j <- match(TRUE, kinds(first) != kinds(report))
  if (!is.na(j)) {
    abort_input(
      "{column} holds {these} in {a}, and {those} in {b}.",
      "Make `load` give its dates or times one type and unit.",
      column = predictor_label(first$predictors, j),
      these = kinds(first)[[j]],
      those = kinds(report)[[j]],
      a = first$label,
      b = report$label
    )
  }
}

check_same_form <- function(report, first) {
  if (report$form != first$form) {
    abort_input(
      "`y` is {a$form} in {a$label}, and {b$form} in {b$label}.",
      "Make `load` give it one type.",
      a = first,
      b = report
    )
  }
  for (pair in list(list(a = first, b = report), list(a = report, b = first))) {
    extra <- setdiff(pair$a$given, pair$b$given)
    if (length(extra) > 0) {
      abort_input(
        "`load` gives `{name}` for {pair$a$label}, and none for
         {pair$b$label}.",
        "Check the column's name there. Every shard needs it, or none.",
        name = extra[[1]],
        pair = pair
      )
    }
  }
}
