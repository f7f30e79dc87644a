# Several imputations of one data set, read as one table.

# NULL, or the imputations as `tables`, with their `count` and each one's
# `rows`. A list whose entries the formulas name is a list of variables.
stacked_imputations <- function(data, formulas, typed) {
  if (inherits(data, "mids")) {
    check_installed("mice", "A `mids` object")
    data <- unclass(mice::complete(data, "all"))
  }
  read <- unlist(lapply(c(formulas$mu, formulas$dpars), all.vars))
  if (!is_list_of_tables(data) || any(names(data) %in% read)) {
    if (is.null(c(typed$subset, typed$weights, formulas$additions$weights))) {
      check_not_stacked(data, read)
    }
    return(NULL)
  }
  data <- lapply(unname(data), \(one) as.data.frame(own_copy(one)))
  for (i in seq_along(data)[-1]) {
    check_same_table(data[[i]], data[[1]], i)
  }
  check_all_imputed(data, if ("." %in% read) names(data[[1]]) else read)
  beside <- mget(
    setdiff(read, if ("." %in% read) read else names(data[[1]])),
    environment(formulas$mu),
    ifnotfound = list(NULL),
    inherits = TRUE
  )
  beside <- Filter(\(x) is.atomic(x) && NROW(x) == nrow(data[[1]]), beside)
  list(
    tables = lapply(data, replace, names(beside), beside),
    count = length(data),
    rows = nrow(data[[1]]),
    row_names = own_row_names(data[[1]])
  )
}

is_list_of_tables <- function(x) {
  is.list(x) &&
    !is.data.frame(x) &&
    length(x) > 0 &&
    all(vapply(x, is.data.frame, NA))
}

# mice's long form would count each row once for each imputation.
check_not_stacked <- function(data, read) {
  long <- is.data.frame(data) && all(c(".imp", ".id") %in% names(data))
  if (long && !".imp" %in% read && anyDuplicated(data[[".id"]])) {
    abort_input(
      "`data` holds several imputations of its rows, numbered by `.imp`.",
      "To pool them, give `split(data, ~.imp)`, without any `.imp` of 0. To fit
       the rows as they are, drop that column."
    )
  }
}

check_all_imputed <- function(tables, read) {
  for (name in intersect(read, names(tables[[1]]))) {
    holes <- vapply(tables, \(one) anyNA(one[[name]]), NA)
    if (any(holes) && !all(holes)) {
      abort_input(
        "`{name}` has NA in data set {which(holes)[1]}, and none in data set
         {which(!holes)[1]}.",
        "Give only the imputations, without the data that they fill in.",
        name = name,
        holes = unname(holes)
      )
    }
  }
}

column_kind <- function(x) {
  if (is.character(x) || is.factor(x)) {
    return("text")
  }
  c(
    intersect(class(x), time_classes),
    if (is.logical(x)) "logical",
    "numbers"
  )[[1]]
}

check_same_table <- function(table, first, number) {
  kinds <- \(x) vapply(x[names(first)], column_kind, "")
  why <- if (nrow(table) != nrow(first)) {
    sprintf("it has %d rows, not %d", nrow(table), nrow(first))
  } else if (!setequal(names(table), names(first))) {
    "it has other columns"
  } else if (any(kinds(table) != kinds(first))) {
    sprintf(
      "its `%s` is of another type",
      names(which(kinds(table) != kinds(first)))[[1]]
    )
  }
  if (!is.null(why)) {
    abort_input(
      "Imputation {number} is not like the first: {why}.",
      "A list in `data` holds imputations of the same rows. To fit other rows
       together, use `rbind()` or `sharded_data()`.",
      number = number,
      why = why
    )
  }
}

# A total or a count of the stack is not that of an imputation.
counting_calls <- c("sum", "length", "nrow", "NROW", "table")

# Weights and the like, and variables that depend on other rows, such as a
# group's mean or a rank, are computed in each imputation.
stacked_design <- function(stack, read, family, options) {
  call <- read(stacked_tables(stack$tables))
  calls <- lapply(stack$tables, read)
  if (!is.null(call$extras$subset) && !is.logical(call$extras$subset)) {
    abort_input(
      "With imputations, `subset` must be TRUE or FALSE for each row."
    )
  }
  for (name in names(Filter(\(x) NROW(x) == stack$rows, calls[[1]]$extras))) {
    call$extras[[name]] <- stacked_values(lapply(calls, `[[`, "extras"), name)
  }
  design <- call_design(call, family, options)
  recipe <- design$record()$recipe
  counts <- \(one) any(functions_called(one$code) %in% counting_calls)
  apart <- union(recipe$fixed, names(Filter(counts, recipe$variables)))
  apart <- setdiff(apart, sprintf("(%s)", row_extras))
  if (length(apart) > 0) {
    formula <- split_model(call, family)$frame
    design <- suppressWarnings(quietly(TRUE, {
      frames <- lapply(calls, \(one) whole_frame(formula, one$data, one$kept))
      call$kept$values[apart] <- lapply(apart, stacked_values, parts = frames)
      call_design(call, family, options)
    }))
  }
  each <- round(sum(design$dropped) / stack$count)
  design$notes <- dropped_text(each, "a variable, from each imputation")
  design
}

stacked_tables <- function(tables) {
  do.call(rbind, c(tables, make.row.names = FALSE))
}

stacked_values <- function(parts, name) {
  stacked_tables(lapply(parts, \(one) as_frame(list(x = one[[name]]))))$x
}
