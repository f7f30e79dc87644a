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
  formula <- split_model(call, family)$frame
  apart <- variables_apart(design$record()$recipe, formula, calls[[1]])
  if (length(apart) > 0) {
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

# The names of those that read other rows, or that change when the rows of a
# `call` are repeated, as a total or a count does.
variables_apart <- function(recipe, formula, call) {
  frames <- lapply(1:2, function(copies) {
    data <- stacked_tables(rep(list(call$data), copies))
    attempt(whole_frame(formula, data, call$kept))
  })
  counts <- function(name) {
    once <- frames[[1]][[name]]
    twice <- take_rows(frames[[2]][[name]], seq_len(NROW(once)))
    code <- recipe$variables[[name]]$code
    is.call(code) &&
      !any(all.names(code) %in% spread_calls) &&
      !is_same_value(once, twice)
  }
  names <- setdiff(names(recipe$variables), sprintf("(%s)", row_extras))
  Filter(\(name) name %in% recipe$fixed || counts(name), names)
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

# `rbind()` joins the levels, and loses contrasts and a matrix's class.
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
  own <- c("dim", "dimnames", "names", "row.names", "levels", "tsp")
  lost <- setdiff(names(attributes(first)), c(own, names(attributes(x))))
  if (is.matrix(first) || is.factor(first)) {
    attributes(x)[lost] <- attributes(first)[lost]
  }
  x
}
