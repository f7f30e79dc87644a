# The record of a formula's fit; see R/fit-record.R. Each of its variables was
# evaluated once, and the fit's own rows keep those values.

# `call` holds the `data`; the `code` of `data`, `weights`, `offset`, `subset`
# and `se` as they were typed; the `extras`, which are the last four's values;
# the name of its `na_action`; and what is `kept` from a fit that it updates.
# `parts` is from `split_model()`.
formula_record <- function(frame, call, design, parts) {
  terms <- attr(frame, "terms")
  rows <- take_rows(frame[["(row)"]], design$kept)
  count <- attr(frame, "rows")
  rows <- if (!identical(rows, seq_len(count))) rows
  typed <- typed_variables(frame, call)
  input <- formula_input(frame, call, typed)
  context <- list(
    columns = names(input$columns),
    rows = count,
    scope = if (is.environment(call$data)) call$data else environment(terms)
  )
  used <- used_names(terms, design$groupings, parts$others, names(typed))
  variables <- lapply(stats::setNames(nm = used), function(name) {
    call$kept$variables[[name]] %||%
      read_variable(
        call$kept$code[[name]] %||% typed[[name]],
        name,
        input,
        rows,
        context
      )
  })
  subset <- subset_record(call, context)
  input$subset_code <- subset$standalone
  record <- variables_record(variables, typed, input, rows)
  record$recipe <- c(
    list(
      terms = structure(terms, .Environment = NULL, predvars = NULL),
      codings = design$predictors$codings,
      sparse = design$predictors$asked_sparse,
      subset = subset$saved,
      sources = union(call$kept$sources, data_sources(call, input))
    ),
    record$recipe,
    sides_record(design, parts)
  )
  fitted <- record$data
  record$data <- function() {
    excluded <- attr(frame, "dropped")$excluded
    if (identical(call$na_action, "na.exclude") && !is.null(rows)) {
      excluded <- setdiff(attr(frame, "in_subset"), rows)
    }
    c(fitted(), excluded_record(excluded, input$row_names))
  }
  record
}

# The fields of the recipe for what is not in mu's fixed terms, if there is any.
sides_record <- function(design, parts) {
  strata <- if (length(parts$strata) > 0) {
    as.call(c(quote(strata), parts$strata))
  }
  whole <- whole_formula(parts)[[3]]
  fields <- list(
    groupings = design$groupings,
    smooths = design$bases,
    maps = design$maps,
    sides = if (parts$extended) {
      list(
        fixed = parts$fixed[[3]],
        whole = if (is.null(strata)) whole else call("+", whole, strata)
      )
    },
    additions = lapply(parts$additions, \(one) one[names(one) != "code"]),
    strata = vapply(parts$strata, deparse1, ""),
    dpars = Map(
      \(side, read) {
        c(side[c("whole", "terms", "names")], read$predictors["codings"])
      },
      parts$dpars,
      design$dpars
    )
  )
  Filter(length, fields)
}

excluded_record <- function(excluded, row_names) {
  if (length(excluded) > 0) {
    list(excluded = excluded, excluded_names = row_names[excluded])
  }
}

# The code of each of the frame's variables, then of `(weights)` and the like.
typed_variables <- function(frame, call) {
  typed <- as.list(attr(attr(frame, "terms"), "variables"))[-1]
  names(typed) <- names(frame)[seq_along(typed)]
  for (name in c("weights", "offset", "se")) {
    if (!is.null(call$extras[[name]])) {
      typed[[sprintf("(%s)", name)]] <- call$code[[name]]
    }
  }
  typed
}

# Not so a variable that the formula only takes away, as in `y ~ . - id`.
used_names <- function(terms, groupings, others, names) {
  places <- c(1, used_variables(terms), attr(terms, "offset"))
  own <- seq_along(attr(terms, "variables")[-1])
  grouped <- c(
    unlist(lapply(groupings, \(one) names(one$keys))),
    slope_variables(groupings)
  )
  intersect(names, c(names[places], names[-own], grouped, others))
}

# Every row of every column, and of the variables that were computed.
formula_input <- function(frame, call, typed) {
  data <- call$data
  count <- attr(frame, "rows")
  columns <- if (is.list(data)) as.list(own_copy(data)) else list()
  scope <- if (is.environment(data)) data else environment(attr(frame, "terms"))
  fresh <- typed[!names(typed) %in% names(call$kept$values)]
  read <- unlist(lapply(c(fresh, call$code["subset"]), variables_read))
  for (name in setdiff(read, names(columns))) {
    columns[[name]] <- get0(name, scope)
  }
  times <- vapply(columns, inherits, NA, "POSIXlt")
  columns[times] <- lapply(columns[times], own_copy)
  columns <- Filter(\(x) is.atomic(x) && NROW(x) == count, columns)
  columns <- columns[!duplicated(names(columns)) & nzchar(names(columns))]
  plain <- vapply(typed, is.name, NA) & names(typed) %in% names(columns)
  list(
    columns = columns,
    values = attr(frame, "whole")[names(typed)[!plain]],
    count = count,
    row_names = if (is.data.frame(data)) own_row_names(data),
    subset = call$extras$subset
  )
}

# Returns its standalone `code`, unless it was given as values; the `expression`
# that computes it for new rows, if one can; and the columns that it `reads`,
# with those of which it needs `all_levels`.
read_variable <- function(typed, name, input, rows, context) {
  if (!is.language(typed)) {
    return(list())
  }
  code <- standalone(typed, context)
  reads <- intersect(variables_read(code), context$columns)
  value <- take_rows(input$values[[name]], rows)
  new <- code_for_new_rows(code, value, input$columns, input$count, rows)
  list(
    code = if (length(reads) > 0 && is.language(code)) code else typed,
    expression = new$code,
    reads = reads,
    all_levels = if (isTRUE(new$unused_levels)) reads
  )
}

# The fields of the recipe that describe the variables, and the fitted data.
variables_record <- function(variables, typed, input, rows) {
  fixed <- names(Filter(\(one) is.null(one$expression), variables))
  expressions <- typed
  expressions[names(variables)] <- lapply(variables, `[[`, "expression")
  expressions[fixed] <- lapply(fixed, as.name)
  read <- field_of(variables, "reads")
  columns <- input$columns[names(input$columns) %in% read]
  values <- input$values[intersect(names(input$values), names(variables))]
  # An outcome's levels count even if no row has them.
  whole <- c(names(typed)[[1]], field_of(variables, "all_levels"))
  fitted <- function(table) {
    table <- lapply(table, take_rows, rows)
    trimmed <- !names(table) %in% whole
    replace(table, trimmed, lapply(table[trimmed], drop_unused_levels))
  }
  computed <- variables[setdiff(names(variables), fixed)]
  needed <- columns[unique(field_of(computed, "reads"))]
  factors <- vapply(needed, is.factor, NA)
  needed[factors] <- fitted(needed[factors])
  needed[fixed] <- lapply(values[fixed], \(x) if (is.factor(x)) "" else x)
  list(
    recipe = list(
      expressions = expressions,
      variables = lapply(variables, \(one) one[names(one) != "expression"]),
      fixed = fixed,
      prototypes = lapply(needed, take_rows, integer()),
      other_columns = setdiff(names(input$columns), names(columns))
    ),
    input = input,
    data = function() {
      list(
        columns = fitted(columns),
        values = fitted(values),
        count = input$count,
        rows = rows,
        row_names = take_rows(input$row_names, rows)
      )
    }
  )
}

# For `update()` with other data. A saved fit has the code as it was typed, as
# its constants may be the identifiers of rows that were left out. It has TRUE
# for a subset that cannot be repeated.
subset_record <- function(call, context) {
  if (!is.null(call$kept$subset)) {
    return(call$kept$subset)
  }
  if (is.null(call$extras$subset)) {
    return(NULL)
  }
  typed <- call$code$subset
  code <- standalone(typed, context)
  repeatable <- if (is.language(code)) {
    !reads_outside(code, context$columns)
  } else {
    !is.logical(code) || length(code) == 1
  }
  if (!repeatable) {
    return(list(saved = TRUE))
  }
  list(standalone = code, saved = if (is.language(typed)) typed else TRUE)
}

# The names of the objects that the rows came from.
data_sources <- function(call, input) {
  if (is.null(call$kept$values)) {
    c(all.vars(call$code$data), setdiff(names(input$columns), names(call$data)))
  }
}
