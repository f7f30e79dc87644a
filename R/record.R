# What a fit keeps of its input: a `recipe` that reads any rows as the fit's
# were read, and the `data` itself. docs/formats.md describes their fields.

# The arguments that a refit takes over. Where it runs is decided afresh.
kept_arguments <- c(
  "prior",
  "prior_intercept",
  "prior_aux",
  "prior_group",
  "center",
  "prior_only",
  "chains",
  "iter_sampling",
  "iter_warmup",
  "thin",
  "seed",
  "adapt_delta",
  "max_treedepth",
  "algorithm",
  "precision",
  "threads",
  "refresh",
  "max_temperature",
  "max_load"
)

complete_record <- function(design, arguments) {
  record <- design$record()
  given <- mget(intersect(kept_arguments, names(arguments)), arguments)
  record$recipe <- c(
    record$recipe,
    list(
      intercept = design$intercept,
      stan_names = design$stan_names,
      known_errors = "(se)" %in% names(record$recipe$expressions),
      trials = design$outcome$trials %||% "none",
      outcome_levels = design$outcome$levels %||% design$outcome$binary_levels,
      arguments = Filter(Negate(is.null), given)
    )
  )
  record
}

matrix_record <- function(x, given, design) {
  columns <- lapply(Filter(Negate(is.null), given), own_copy)
  names(columns)[-1] <- sprintf("(%s)", names(columns)[-1])
  list(
    recipe = list(
      expressions = sapply(names(columns), as.name),
      column_names = design$predictors$names,
      prototypes = time_prototypes(x)
    ),
    data = list(
      X = own_copy(x),
      columns = columns,
      count = design$predictors$rows,
      rows = design$outcome$kept
    )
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

# `calls` holds `weights`, `offset`, `subset` and `se` as they were typed, and
# `extras` their values.
formula_record <- function(frame, data, calls, extras, design) {
  terms <- attr(frame, "terms")
  scope <- environment(terms)
  count <- attr(frame, "rows")
  calls <- calls[!vapply(extras, is.null, NA)]
  code <- as.call(c(quote(list), attr(terms, "variables"), calls))
  columns <- data_columns(data, all.vars(code), scope, count)
  reads_rows <- vapply(calls, \(x) any(all.vars(x) %in% names(columns)), NA)
  recipe <- list(
    terms = `attr<-`(terms, ".Environment", NULL),
    definitions = definitions_of(code, names(columns), scope),
    codings = design$predictors$codings,
    sparse = design$predictors$asked_sparse,
    calls = calls[reads_rows]
  )

  expressions <- as.list(attr(terms, "predvars"))[-1]
  names(expressions) <- names(frame)[seq_along(expressions)]
  for (name in setdiff(names(calls), "subset")) {
    expressions[sprintf("(%s)", name)] <- list(recipe$calls[[name]])
  }
  for (name in names(expressions)) {
    frozen <- freeze(expressions[[name]], columns, scope, count)
    if (!is_repeatable(frozen, name, frame, columns, recipe)) {
      extra <- names(extras)[sprintf("(%s)", names(extras)) == name]
      columns[[name]] <- unlist(extras[extra], FALSE, FALSE) %||%
        take_rows(frame[[name]], match(seq_len(count), frame[["(row)"]]))
      recipe$calls[extra] <- list(as.name(name))
      recipe$fixed <- c(recipe$fixed, name)
      frozen <- as.name(name)
    }
    expressions[[name]] <- frozen
  }
  recipe$expressions <- expressions
  used <- intersect(unlist(lapply(expressions, all.vars)), names(columns))
  recipe$prototypes <- lapply(columns[used], take_rows, integer())

  rows <- take_rows(frame[["(row)"]], design$outcome$kept)
  data <- list(
    columns = columns,
    count = count,
    rows = if (!identical(rows, seq_len(count))) rows,
    excluded = attr(frame, "dropped")$excluded,
    row_names = if (is.data.frame(data)) own_row_names(data),
    subset = if (is.null(recipe$calls$subset)) extras$subset
  )
  list(recipe = recipe, data = data)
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

# Every column of `data`, and the variables that lie beside the formula.
data_columns <- function(data, variables, scope, count) {
  columns <- if (is.list(data)) as.list(own_copy(data)) else list()
  if (is.environment(data)) {
    scope <- data
  }
  for (name in setdiff(variables, names(columns))) {
    columns[[name]] <- get0(name, scope)
  }
  columns <- lapply(columns, \(x) {
    if (inherits(x, "POSIXlt")) own_copy(x) else x
  })
  columns <- Filter(\(x) is.atomic(x) && NROW(x) == count, columns)
  columns[!duplicated(names(columns)) & nzchar(names(columns))]
}

# Functions such as `log()` and `poly()` would misread an integer64.
evaluate_on <- function(expression, columns, scope) {
  columns <- columns[intersect(all.vars(expression), names(columns))]
  odd <- vapply(columns, inherits, NA, "integer64")
  columns[odd] <- Map(
    as_numbers,
    columns[odd],
    sprintf("`%s`", names(which(odd)))
  )
  eval(expression, columns, scope)
}

# Puts in the values of inner calls that summarise the rows, such as the mean in
# `I(x - mean(x))`, so that new rows are measured against the fitted ones.
freeze <- function(call, columns, scope, count) {
  if (!is.call(call)) {
    return(call)
  }
  for (i in which(vapply(as.list(call), is.call, NA)[-1]) + 1) {
    value <- attempt(evaluate_on(call[[i]], columns, scope))
    if (!is.null(value) && is.atomic(value)) {
      call[[i]] <- if (NROW(value) == count) {
        freeze(stats::makepredictcall(value, call[[i]]), columns, scope, count)
      } else {
        value
      }
    }
  }
  call
}

# The value of users' code that has run once already, or NULL if it fails now.
attempt <- function(code) {
  tryCatch(suppressMessages(suppressWarnings(code)), error = \(e) NULL)
}

# Whether the recipe gives some rows their values without the others, as it
# cannot for `rank(x)` or `cut(x, 3)`.
is_repeatable <- function(expression, name, frame, columns, recipe) {
  on_rows <- function(places) {
    part <- columns[intersect(all.vars(expression), names(columns))]
    part <- lapply(part, take_rows, frame[["(row)"]][places])
    attempt(evaluate_on(expression, part, revive(recipe$definitions)))
  }
  count <- nrow(frame)
  places <- round(seq(count, 1, length.out = min(ceiling(count / 2), 100)))
  value <- on_rows(places)
  # A few rows may lack a level that the call names.
  if (is.null(value)) {
    places <- seq_len(count)
    value <- on_rows(places)
  }
  plain <- \(x) if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  agrees <- function(value, places) {
    isTRUE(all.equal(plain(value), plain(take_rows(frame[[name]], places))))
  }
  # So many rows may hold every level and both extremes, and one cannot.
  alone <- function(place) {
    value <- on_rows(place)
    is.null(value) || agrees(value, place)
  }
  singles <- unique(round(seq(1, count, length.out = 12)))
  !is.null(value) &&
    agrees(value, places) &&
    (is.name(expression) || all(vapply(singles, alone, NA)))
}
