# Fits of format 1. They kept every row and column, and their formulas' helpers
# as `definitions`. Their random numbers were keyed by the seed alone.

migrate_fit_1 <- function(fit) {
  fit$format <- 2L
  fit$key <- as.double(fit$info$seed)
  fit$modes$jumps <- fit$automatic <- FALSE
  fit[c("conflicts", "warnings")] <- list(character())
  fit$info$level_draws <- level_draw_count(fit)
  kept <- !is.null(fit$data)
  fit$recipe$arguments$keep_data <- if (kept) "all" else is_sharded_fit(fit)
  record <- if (is_formula_fit(fit)) {
    formula_record_1(fit$recipe, fit$data)
  } else {
    list(data = if (kept) matrix_data_1(fit$data))
  }
  fit$recipe[c("definitions", "calls")] <- NULL
  fit$recipe[names(record$recipe)] <- record$recipe
  fit["data"] <- list(record$data)
  fit
}

matrix_data_1 <- function(data) {
  fitted <- list(
    X = take_rows(data$X, data$rows),
    columns = lapply(data$columns, take_rows, data$rows),
    row_names = take_rows(own_row_names(data$X), data$rows),
    input = if (!is.null(data$rows)) data[c("X", "columns")]
  )
  c(data[c("count", "rows")], fitted)
}

formula_record_1 <- function(recipe, data) {
  context <- list(
    columns = names(data$columns %||% recipe$prototypes),
    rows = Inf,
    scope = revive_definitions(recipe$definitions)
  )
  typed <- as.list(attr(recipe$terms, "variables"))[-1]
  extras <- extra_names(names(recipe$expressions)[-seq_along(typed)])
  typed <- c(typed, recipe$calls[extras])
  expressions <- lapply(recipe$expressions, standalone, context)
  variables <- Map(
    function(name, typed) {
      reads <- intersect(variables_read(typed), context$columns)
      reads <- setdiff(reads, recipe$fixed)
      code <- if (length(reads) > 0) standalone(typed, context) else typed
      list(code = code, reads = reads, all_levels = reads)
    },
    names(expressions),
    typed
  )
  subset <- standalone(recipe$calls$subset, context)
  list(
    recipe = list(
      expressions = expressions,
      variables = variables,
      subset = subset %||% if (!is.null(data$subset)) TRUE
    ),
    data = if (!is.null(data)) formula_data_1(data, recipe, expressions, subset)
  )
}

# Evaluating on all the rows repeats what the sampler saw.
formula_data_1 <- function(data, recipe, expressions, subset) {
  plain <- vapply(expressions, is.name, NA) &
    names(expressions) %in% setdiff(names(data$columns), recipe$fixed)
  input <- list(
    columns = data$columns[setdiff(names(data$columns), recipe$fixed)],
    values = lapply(expressions[!plain], function(code) {
      suppressWarnings(evaluate_on(code, data$columns))
    }),
    count = data$count,
    row_names = data$row_names,
    subset = data$subset %||% evaluate_on(subset, data$columns),
    subset_code = subset %||% if (!is.logical(data$subset)) data$subset
  )
  c(
    lapply(input[c("columns", "values")], lapply, take_rows, data$rows),
    data[c("count", "rows")],
    list(row_names = take_rows(data$row_names, data$rows), input = input),
    excluded_record(data$excluded, data$row_names)
  )
}

# Each has a `value`, a `package`, or a function's `code` with the `definitions`
# that it needs in turn.
revive_definitions <- function(definitions, parent = baseenv()) {
  scope <- new.env(parent = parent)
  for (name in names(definitions)) {
    entry <- definitions[[name]]
    scope[[name]] <- if (!is.null(entry$package)) {
      get(name, asNamespace(entry$package))
    } else if (!is.null(entry$code)) {
      as.function(entry$code, revive_definitions(entry$definitions, scope))
    } else {
      entry$value
    }
  }
  scope
}
