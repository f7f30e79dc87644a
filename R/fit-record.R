# What a fit keeps of its input: a `recipe` that reads any rows as the fit's
# were read, and the `data` that the model used. docs/formats.md describes their
# fields.

# A design's `record()` gives the `recipe`; the `input`, which is all the rows
# and columns that were given; and the `data` that was fitted, as a function.
complete_record <- function(design, settings) {
  keep_data <- settings$keep_data
  record <- design$record()
  record$data <- if (!isFALSE(keep_data)) {
    with_input(record$data(), record$input, keep_data)
  }
  given <- settings$arguments[names(settings$arguments) %in% kept_arguments]
  record$recipe <- c(
    record$recipe,
    list(
      intercept = design$intercept,
      stan_names = design$stan_names,
      known_errors = "(se)" %in% names(record$recipe$expressions),
      trials = design$outcome$counted_by %||% "none",
      outcome_levels = design$outcome$levels %||% design$outcome$binary_levels,
      arguments = Filter(Negate(is.null), given)
    )
  )
  record$recipe$surv_type <- design$outcome$surv_type
  record
}

# A weak reference is not saved, and lasts as long as its key, which the fit
# holds. R would copy its value, unless that is an environment.
with_input <- function(data, input, keep_data) {
  if (identical(keep_data, "all")) {
    data$input <- input
  } else if (!is.null(input)) {
    data$key <- new.env(parent = emptyenv())
    held <- list2env(list(input = input), parent = emptyenv())
    data$reference <- rlang::new_weakref(data$key, held)
  }
  data
}

# NULL for a fit that was saved without it.
whole_input <- function(fit) {
  data <- kept_data(fit)
  data$input %||%
    if (!is.null(data$reference)) rlang::wref_value(data$reference)$input
}

matrix_record <- function(x, given, design) {
  columns <- lapply(Filter(Negate(is.null), given), own_copy)
  names(columns)[-1] <- sprintf("(%s)", names(columns)[-1])
  rows <- design$kept
  x <- own_copy(x)
  list(
    recipe = list(
      expressions = sapply(names(columns), as.name),
      column_names = design$predictors$names,
      prototypes = time_prototypes(x)
    ),
    input = if (!is.null(rows)) list(X = x, columns = columns),
    data = function() {
      list(
        X = take_rows(x, rows),
        columns = lapply(columns, take_rows, rows),
        count = design$predictors$rows,
        rows = rows,
        row_names = take_rows(own_row_names(x), rows)
      )
    }
  )
}

# For each column of X, one of its class and units if it holds times, or NULL.
time_prototypes <- function(x) {
  columns <- if (is.data.frame(x)) unname(as.list(x)) else list(x)
  prototypes <- lapply(columns, function(column) {
    if (inherits(column, c(time_classes, "POSIXlt"))) own_copy(column[0])
  })
  if (!is.null(unlist(lapply(prototypes, attributes)))) prototypes
}

# A data.table's columns can be changed in place, and it holds a pointer.
own_copy <- function(x) {
  if (inherits(x, "POSIXlt")) {
    return(as.POSIXct(x))
  }
  if (!inherits(x, "data.table")) {
    return(x)
  }
  list2DF(lapply(x, take_rows, seq_len(nrow(x))), nrow(x))
}

# NULL for a function of the user's own.
na_action_name <- function(action) {
  known <- c("na.omit", "na.exclude", "na.fail", "na.pass")
  Find(
    \(name) {
      identical(action, name) ||
        identical(action, get(name, asNamespace("stats")))
    },
    known
  )
}

# NULL where they only number the rows.
own_row_names <- function(x) {
  if (!is.data.frame(x)) {
    return(rownames(x))
  }
  if (.row_names_info(x) > 0) attr(x, "row.names")
}
