# The rows that a method is asked about, as variables: the fit's own, or
# `newdata`. R/data-new-rows.R makes numbers of them.

is_formula_fit <- function(fit) !is.null(fit$recipe$terms)

# Returns:
#   columns    by name; of the fit's own rows, only those that were fitted
#   values     for the fit's own rows, the variables that it computed
#   X          for a matrix fit
#   count      the number of rows
#   numbers    the user's number for each row
#   row_names  or NULL
#   new        TRUE for `newdata`
#   unsaved    the names of columns that the fit lost when it was saved
# A caller that alters `columns` drops the `values` that follow from them.
# Groups are read from those that it left `unchanged`.
read_source <- function(fit, newdata = NULL) {
  if (!is.null(newdata)) {
    return(new_source(fit, newdata))
  }
  data <- kept_data(fit)
  columns <- whole_input(fit)$columns %||% list()
  others <- setdiff(names(columns), names(data$columns))
  columns[others] <- lapply(columns[others], take_rows, data$rows)
  own <- c(data$columns, data$values[fit$recipe$fixed])
  columns[names(own)] <- own
  list(
    columns = columns,
    values = data$values,
    X = data$X,
    count = fit$info$rows,
    numbers = data$rows %||% seq_len(data$count),
    row_names = data$row_names,
    new = FALSE,
    unsaved = setdiff(fit$recipe$other_columns, others)
  )
}

abort_unsaved <- function(what, remedy) {
  abort_input(
    "This needs {what}, which a saved fit does not hold.",
    "{remedy} A fit with `keep_data = \"all\"` is saved with all its data.",
    what = what,
    remedy = remedy
  )
}

check_saved_columns <- function(names, unsaved, remedy) {
  lost <- intersect(names, unsaved)
  if (length(lost) > 0) {
    abort_unsaved(paste("the data's", enumerate(sprintf("`%s`", lost))), remedy)
  }
}

kept_data <- function(fit) {
  if (length(fit$data) > 0) {
    return(fit$data)
  }
  if (is_pooled(fit)) {
    abort_input(
      "This needs one data set, and the fit pools {count} imputation{?s}.",
      "Give `newdata` or `data` where the function takes it, or use each of
       `imputed_fits()`.",
      count = length(fit$imputations)
    )
  }
  if (is_sharded_fit(fit)) {
    abort_input(
      "This needs the fit's rows, and a fit to `sharded_data()` holds none.",
      "Give some rows as `newdata` where the function takes it, or fit one shard
       in memory."
    )
  }
  abort_input(
    "This needs the fit's data, which `keep_data = FALSE` left out.",
    "Give `newdata` where the function takes it, or fit the model again."
  )
}

new_source <- function(fit, newdata) {
  if (is_sharded(newdata)) {
    abort_input(
      "Only `average_prediction()` takes `sharded_data()` as `newdata`."
    )
  }
  source <- if (is_formula_fit(fit)) {
    if (is.matrix(newdata)) {
      newdata <- as.data.frame(newdata)
    }
    if (!is.list(newdata)) {
      abort_argument("newdata", "a data frame", newdata)
    }
    columns <- lapply(newdata, own_copy)
    read <- names(columns) %in% names(fit$recipe$prototypes)
    columns[read] <- lapply(columns[read], clean_column)
    count <- if (is.data.frame(newdata)) {
      nrow(newdata)
    } else {
      max(0, vapply(columns, NROW, 0))
    }
    list(columns = columns, count = count)
  } else {
    newdata <- matching_times(
      matching_columns(newdata, fit),
      fit$recipe$prototypes
    )
    list(X = newdata, columns = list(), count = NROW(newdata))
  }
  if (source$count == 0) {
    abort_input("`newdata` has no rows.")
  }
  numbers <- seq_len(source$count)
  c(
    source,
    list(numbers = numbers, row_names = own_row_names(newdata), new = TRUE)
  )
}

# By name where both have names, and otherwise by position.
matching_columns <- function(x, fit) {
  count <- fit$model$predictors
  if (is.atomic(x) && is.null(dim(x)) && count > 1) {
    x <- t(x)
  }
  wanted <- fit$recipe$column_names
  given <- column_names(x)
  if (length(wanted) > 0 && any(nzchar(given)) && !identical(given, wanted)) {
    check_has_columns(given, wanted)
    x <- if (is.data.frame(x)) {
      as.data.frame(x)[wanted]
    } else {
      x[, wanted, drop = FALSE]
    }
  }
  if (length(column_names(x)) != count) {
    abort_input(
      "`newdata` has {has} column{?s}, and the fit's `X` had {count}.",
      "Give the same columns in the same order, without an intercept.",
      has = length(column_names(x)),
      count = count
    )
  }
  x
}

# Plain numbers are taken to be in the fit's units.
matching_times <- function(x, prototypes) {
  convert <- function(column, j) {
    if (!inherits(column, c(time_classes, "POSIXlt"))) {
      return(column)
    }
    label <- sprintf("Column %d of `newdata`", j)
    conform_units(own_copy(column), prototypes[j][[1]] %||% numeric(), label)
  }
  if (is.null(prototypes)) {
    return(x)
  }
  if (!is.data.frame(x)) {
    return(convert(x, 1))
  }
  replace(as.data.frame(x), TRUE, Map(convert, x, seq_along(x)))
}

check_has_columns <- function(given, wanted, remedy = NULL) {
  twice <- intersect(wanted, given[duplicated(given)])
  if (length(twice) > 0) {
    abort_input(
      "`newdata` has several columns named {value_text(x)}.",
      x = twice
    )
  }
  missing <- setdiff(wanted, given)
  if (length(missing) > 0) {
    abort_input(
      "`newdata` has no {cli::qty(length(missing))}column{?s}
       {value_text(missing)}.",
      if (!is.null(remedy)) "{remedy}",
      missing = missing,
      remedy = remedy
    )
  }
}

# One of the recipe's expressions, for each row. `argument` names what a user
# can give in its place.
source_value <- function(fit, source, name, argument = NULL) {
  if (!is.null(source$values[[name]])) {
    return(source$values[[name]])
  }
  recipe <- fit$recipe
  expression <- recipe$expressions[[name]]
  columns <- source$columns
  if (source$new) {
    check_computable(recipe, name, names(columns), argument)
    used <- intersect(variables_read(expression), names(recipe$prototypes))
    remedy <- if (!is.null(argument)) sprintf("Add it, or give `%s`.", argument)
    check_has_columns(names(columns), used, remedy)
    columns <- Map(
      conform,
      columns[used],
      recipe$prototypes[used],
      newdata_label(used)
    )
  }
  value <- tryCatch(
    {
      check_fitted_levels(expression, columns, sprintf("`%s`", name))
      clean_column(evaluate_rows(expression, columns))
    },
    error = function(e) {
      if (inherits(e, "bayesgpu_error")) {
        stop(e)
      }
      why <- conditionMessage(e)
      abort_input(
        "`{name}` cannot be evaluated: {why}.",
        name = name,
        why = why
      )
    }
  )
  check_length(value, sprintf("`%s`", name), source$count, "`newdata`")
  # A helper may read other rows in a case that no fitted row met.
  if (source$new && "function" %in% functions_called(expression)) {
    if (!is_row_by_row(expression, columns, value)) abort_other_rows(name)
  }
  value
}

check_computable <- function(recipe, name, given, argument) {
  if (!is.null(recipe$terms) && (!name %in% recipe$fixed || name %in% given)) {
    return(invisible())
  }
  if (!is.null(argument)) {
    abort_input(
      "With `newdata`, this fit needs `{x}` for its rows.",
      x = argument
    )
  }
  abort_other_rows(name)
}

abort_other_rows <- function(name) {
  abort_input(
    "`{name}` cannot be computed for `newdata`: its value in a row depends on
     other rows, or on something that is not in the data, so its constants
     cannot be kept.",
    "Write them in the formula, as in `I(x - mean(x))` or `cut(x, c(0, 5, 10))`,
     or make it a column of the data. Then fit the model again.",
    name = name
  )
}

newdata_label <- function(name) sprintf("`%s` in `newdata`", name)

# A column of `newdata`, with the type and the units that the fit's had.
conform <- function(x, prototype, label) {
  if (is.factor(prototype)) {
    x <- with_levels(x, levels(prototype), label)
    return(`class<-`(x, class(prototype)))
  }
  if (is.character(prototype)) {
    return(with_decimal_point(as.character(x)))
  }
  if (all(is.na(x))) {
    return(take_rows(prototype, rep(NA_integer_, NROW(x))))
  }
  if (is.character(x) || is.factor(x)) {
    for (kind in intersect(class(prototype), c("Date", "POSIXct"))) {
      abort_input(
        "{label} is text, and the fit's was a {kind}.",
        "Convert it with `as.{kind}()`.",
        label = label,
        kind = kind
      )
    }
    as_numbers(x, label)
  }
  conform_units(x, prototype, label)
}

time_classes <- c("Date", "POSIXct", "difftime")

conform_units <- function(x, prototype, label) {
  kind <- \(x) c(intersect(class(x), time_classes), "number")[[1]]
  if (kind(x) != kind(prototype) || NCOL(x) != NCOL(prototype)) {
    abort_input(
      "{label} is a {given}, and the fit's was a {wanted}.",
      label = label,
      given = if (NCOL(x) > 1) paste0(NCOL(x), "-column matrix") else kind(x),
      wanted = if (NCOL(prototype) > 1) {
        paste0(NCOL(prototype), "-column matrix")
      } else {
        kind(prototype)
      }
    )
  }
  if (kind(x) == "difftime") {
    units(x) <- units(prototype)
  }
  if (is.logical(prototype) && all(x %in% c(0, 1, NA))) x == 1 else x
}

with_levels <- function(x, levels, label) {
  codes <- if (is.factor(x)) {
    match_levels(levels(x), levels)[x]
  } else {
    match_levels(with_decimal_point(as.character(x)), levels)
  }
  unseen <- which(is.na(codes) & !is.na(x))
  if (length(unseen) > 0) {
    abort_input(
      "{label} is {value_text(value)} in row {count_text(row)}, which the fit
       has not seen.",
      "Its levels are {value_text(levels)}.",
      label = label,
      value = x[unseen[[1]]],
      row = unseen[[1]],
      levels = levels
    )
  }
  structure(codes, levels = levels, class = "factor")
}

# A column by its name, or else a value for each row, as a factor. A number with
# more than `most` values is cut at its quartiles.
source_groups <- function(source, by, argument, most = Inf) {
  label <- sprintf("`%s`", argument)
  if (is.character(by) && length(by) != source$count || is_string(by)) {
    by <- named_columns(source, by, argument)
  }
  columns <- if (is.list(by)) {
    as.list(by)
  } else {
    stats::setNames(list(by), argument)
  }
  parts <- Map(
    function(x, name) {
      check_length(as_column(x, label), label, source$count, "the data")
      x <- clean_column(x)
      if (is.numeric(unclass(x)) && !is.factor(x) && length(unique(x)) > most) {
        x <- quartile_ranges(x)
      }
      x <- with_decimal_point(factor(x, exclude = NULL))
      `levels<-`(x, paste(name, "=", levels(x)))
    },
    columns,
    names(columns) %||% argument
  )
  interaction(parts, sep = ", ", drop = TRUE, lex.order = TRUE)
}

named_columns <- function(source, by, argument) {
  known <- c(source$columns, if (is.data.frame(source$X)) source$X)
  for (name in intersect(setdiff(by, names(known)), colnames(source$X))) {
    known[[name]] <- source$X[, name]
  }
  remedy <- sprintf("Give `%s` a value for each fitted row.", argument)
  check_saved_columns(by, source$unsaved, remedy)
  if (!all(by %in% names(known))) {
    allowed <- "a column of the data, or a value for each row"
    abort_argument(argument, allowed, by)
  }
  known[by]
}

quartile_ranges <- function(x) {
  sorted <- sort(x)
  cuts <- unique(sorted[ceiling(length(sorted) * 1:3 / 4)])
  parts <- factor(findInterval(x, cuts, left.open = TRUE))
  text <- \(own) {
    paste(
      unique(format(range(own), digits = 4, trim = TRUE)),
      collapse = " to "
    )
  }
  `levels<-`(
    parts,
    make.unique(with_decimal_point(vapply(split(x, parts), text, "")))
  )
}
