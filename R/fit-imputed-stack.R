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
  apart <- variables_apart(design$record(), stack$rows)
  if (length(apart) > 0) {
    formula <- split_model(call, family)$frame
    design <- suppressWarnings(quietly(TRUE, {
      frames <- lapply(calls, \(one) whole_frame(formula, one$data, one$kept))
      for (name in apart) {
        check_same_levels(lapply(frames, `[[`, name), name)
        call$kept$values[[name]] <- stacked_values(frames, name)
      }
      call_design(call, family, options)
    }))
  }
  each <- round(sum(design$dropped) / stack$count)
  design$notes <- dropped_text(each, "a variable, from each imputation")
  design
}

# These change a little with the number of rows, and are fixed from the stack.
spread_calls <- c(
  c("sd", "var", "mad", "IQR", "quantile", "scale"),
  c("poly", "polym", "ns", "bs")
)

# The names of those that read other rows, or that hold a total or a count.
variables_apart <- function(record, rows) {
  recipe <- record$recipe
  once <- lapply(record$input$columns, take_rows, seq_len(rows))
  twice <- lapply(once, take_rows, rep(seq_len(rows), 2))
  # Such a value changes when the rows are repeated.
  counts <- function(code) {
    if (any(functions_called(code) %in% spread_calls)) {
      return(FALSE)
    }
    values <- lapply(list(once, twice), \(x) attempt(evaluate_on(code, x)))
    if (NROW(values[[2]]) == 2 * rows) {
      values[[2]] <- take_rows(values[[2]], seq_len(rows))
    }
    all(vapply(values, is.atomic, NA)) &&
      length(values[[1]]) == length(values[[2]]) &&
      !is_same_value(values[[1]], values[[2]])
  }
  is_apart <- function(name) {
    calls <- calls_in(recipe$variables[[name]]$code)
    name %in% recipe$fixed || any(vapply(calls, counts, NA))
  }
  names <- setdiff(names(recipe$variables), sprintf("(%s)", row_extras))
  Filter(is_apart, names)
}

check_same_levels <- function(values, name) {
  labels <- lapply(Filter(\(x) column_kind(x) == "text", values), \(x) {
    sort(levels(as.factor(x)))
  })
  if (length(unique(labels)) > 1) {
    abort_input(
      "`{name}` is computed in each imputation, and has other levels in each.",
      "Give it the same ones, as with `labels` in `cut()`.",
      name = name
    )
  }
}

stacked_tables <- function(tables) {
  names <- stats::setNames(nm = names(tables[[1]]))
  count <- length(tables) * nrow(tables[[1]])
  as_frame(lapply(names, stacked_values, parts = tables), .set_row_names(count))
}

# `rbind()` puts new levels last, and loses contrasts and a matrix's class.
stacked_values <- function(parts, name) {
  tables <- lapply(parts, \(one) as_frame(list(x = one[[name]])))
  x <- do.call(rbind, c(tables, make.row.names = FALSE))$x
  first <- tables[[1]]$x
  if (!is.null(attr(first, "contrasts")) && nlevels(x) != nlevels(first)) {
    abort_input(
      "`{name}` has contrasts, and other levels in some imputations.",
      name = name
    )
  }
  if (is.factor(first)) {
    x <- in_common_order(x, lapply(tables, \(one) levels(one$x)), name)
  }
  own <- c("dim", "dimnames", "names", "row.names", "levels", "tsp")
  lost <- setdiff(names(attributes(first)), c(own, names(attributes(x))))
  if (is.matrix(first) || is.factor(first)) {
    attributes(x)[lost] <- attributes(first)[lost]
  }
  x
}

# With its levels in an order that each of the `sets` follows.
in_common_order <- function(x, sets, name) {
  all <- levels(x)
  numbers <- suppressWarnings(as.double(all))
  sorted <- if (anyNA(numbers)) sort(all) else all[order(numbers)]
  suits <- function(order) {
    follows <- \(set) !is.unsorted(match(set, order))
    length(order) == length(all) && all(vapply(sets, follows, NA))
  }
  order <- Find(suits, c(sets, list(sorted)))
  if (is.null(order) && is.ordered(x)) {
    abort_input(
      "The imputations do not say how the levels of `{name}` are ordered.",
      "Give it the same `levels` in each.",
      name = name
    )
  }
  if (identical(order %||% all, all)) x else factor(x, order, exclude = NULL)
}
