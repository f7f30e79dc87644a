# One shard that is a data frame, read by a formula's recipe.

# For `read_shard()`. It adds the `dpars`, the `table` of the numbers that were
# read, and for each grouping factor whether it is `nested` as in the sample.
read_table <- function(table, reader) {
  source <- counted_source(reader, table)
  if (source$count == 0) {
    return(structure(list(), dropped = source$dropped))
  }
  cases <- source_cases(reader, source, list(), c("y", "weights", "spread"))
  dropped <- source$dropped + source$count - cases$count
  if (!drops_missing(reader)) {
    check_complete(cases)
  }
  counted <- row_weights(cases$response, c("weights", "trials"))
  cases$kept <- rows_with_weight(counted)
  if (cases$count == 0 || identical(cases$kept, numeric())) {
    return(structure(list(), dropped = dropped))
  }
  design <- fitted_design(reader, cases)
  design$nesting <- reader$nesting
  read <- design[c("predictors", "outcome", "family")]
  read$dpars <- design$dpars
  read$fixed <- new_data(design, design$family, design$intercept)
  read$data <- with_dpar_columns(read$fixed, design$dpars)
  read$data <- with_pooled_terms(read, design)$data
  read$nested <- keep_nesting(reader$nesting, design$groups)
  numbers <- names(Filter(is.numeric, reader$recipe$prototypes))
  read$table <- as_frame(as.list(table)[numbers], .set_row_names(nrow(table)))
  structure(read, dropped = dropped)
}

drops_missing <- function(fit) {
  isTRUE(fit$recipe$na_action %in% c("na.omit", "na.exclude"))
}

# A table's rows but for those that a fit leaves unread, whose levels it has
# thus not seen: those without weight, and those `dropped` for NA. It has only a
# `count` of 0 if no row has a trial.
counted_source <- function(fit, table) {
  if (nrow(table) == 0) {
    return(list(count = 0, dropped = 0))
  }
  source <- read_source(fit, table)
  expressions <- fit$recipe$expressions
  weighty <- if (!is.null(expressions[["(weights)"]])) {
    !source_value(fit, source, "(weights)") %in% 0
  }
  weighty <- weighty %||% rep(TRUE, source$count)
  missing <- weighty & drops_missing(fit) & has_missing(fit$recipe, source)
  rows <- which(weighty & !missing)
  source <- if (length(rows) > 0) some_rows(fit, table, rows)
  if (is.null(source) || has_no_trials(fit, source)) {
    source <- list(count = 0)
  }
  c(source, dropped = sum(missing))
}

# For each row, whether NA in a column makes one of the model's variables NA.
has_missing <- function(recipe, source) {
  missing <- logical(source$count)
  for (code in recipe$expressions[names(recipe$variables)]) {
    read <- names(source$columns) %in% variables_read(code)
    columns <- source$columns[read]
    if (anyNA(columns, recursive = TRUE)) {
      rows <- which(!stats::complete.cases(columns))
      value <- attempt(evaluate_rows(code, lapply(columns, take_rows, rows)))
      missing[rows[!stats::complete.cases(rows, unclass(value))]] <- TRUE
    }
  }
  missing
}

has_no_trials <- function(fit, source) {
  outcome <- names(fit$recipe$expressions)[[1]]
  fit$recipe$trials == "counts" &&
    all(source_value(fit, source, outcome) %in% 0)
}

some_rows <- function(fit, table, rows) {
  replace(read_source(fit, take_rows(table, rows)), "numbers", list(rows))
}

check_table <- function(table) {
  if (!is.data.frame(table)) {
    abort_input(
      "With a formula, `load` must return a data frame, not {what}.",
      what = if (is.null(table)) "NULL" else paste("a", class(table)[[1]])
    )
  }
  table
}
