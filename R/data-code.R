# A variable's code, made to stand alone: it names only the data's columns and
# base R. A saved fit then predicts in a process that has run no script.

# Without any package's name before it.
call_name <- function(code) {
  head <- if (is.call(code)) code[[1]]
  if (is.call(head) && as.character(head[[1]])[[1]] %in% c("::", ":::")) {
    head <- head[[3]]
  }
  if (is.name(head)) as.character(head) else ""
}

# Calls whose arguments are not values.
quoting_calls <- c("quote", "::", ":::")

# The places of a call's arguments that are evaluated.
argument_places <- function(code) {
  name <- call_name(code)
  if (!is.call(code) || name %in% quoting_calls) {
    return(integer())
  }
  given <- which(is_given(code))[-1]
  switch(name, `$` = , `@` = 2, `function` = 3, given)
}

# Not so the empty argument of `x[, 1]`.
is_given <- function(arguments) {
  vapply(as.list(arguments), \(x) !is.name(x) || nzchar(x), NA)
}

map_arguments <- function(code, f, ...) {
  for (i in argument_places(code)) {
    code[i] <- list(f(code[[i]], ...))
  }
  code
}

# As all.vars(), but `d$x` reads only `d`.
variables_read <- function(code) {
  if (is.name(code)) {
    return(as.character(code))
  }
  read <- lapply(argument_places(code), \(i) variables_read(code[[i]]))
  own <- if (call_name(code) == "function") function_locals(code)
  setdiff(as.character(unlist(read)), own)
}

# The code, and every call within it.
calls_in <- function(code) {
  if (!is.call(code)) {
    return(list())
  }
  inner <- lapply(Filter(is.call, as.list(code)), calls_in)
  c(list(code), unlist(inner, recursive = FALSE, use.names = FALSE))
}

functions_called <- function(code) unique(vapply(calls_in(code), call_name, ""))

# The arguments of a function's definition, and what it assigns to.
function_locals <- function(code) {
  binds <- \(call) call_name(call) %in% c("<-", "=", "for")
  targets <- lapply(Filter(binds, calls_in(code[[3]])), `[[`, 2)
  c(names(code[[2]]), vapply(targets, \(x) c(all.vars(x), "")[[1]], ""))
}

# Inside a helper, only these are run to find a constant, as others may do more
# than give a value.
constant_calls <- c(
  c("$", "@", "[", "[[", "(", "+", "-", "*", "/", "c", "length", "log"),
  c("mean", "median", "sd", "var", "min", "max", "range", "sum", "quantile")
)

# Puts in the values of constants, and the definitions of helpers. `context` has
# the names of the `columns`, the number of `rows`, and the `scope` where all
# else is found. Within a function it also has its `locals`, and the `helpers`
# that are being put in. What holds rows of its own is left as it was typed.
standalone <- function(code, context) {
  if (!is.language(code)) {
    return(code)
  }
  value <- constant_value(code, context)
  if (is.function(value) && is.name(code)) {
    return(function_code(value, code, context))
  }
  if (!is.null(value) && is.atomic(value)) {
    return(if (holds_rows(value, context$rows)) code else value)
  }
  if (is.name(code)) code else standalone_call(code, context)
}

constant_value <- function(code, context) {
  read <- variables_read(code)
  safe <- is.null(context$locals) ||
    length(read) > 0 && all(functions_called(code) %in% constant_calls)
  if (safe && !any(read %in% c(context$columns, context$locals))) {
    attempt(eval(code, context$scope))
  }
}

# A few numbers are knots or breaks, unless there is one for each row.
holds_rows <- function(value, rows) {
  NROW(value) == rows && rows > 1 || length(value) > max(rows, 10)
}

standalone_call <- function(code, context) {
  name <- call_name(code)
  if (name == "function") {
    context$locals <- c(context$locals, function_locals(code), "...")
    given <- which(is_given(code[[2]]))
    defaults <- as.list(code[[2]])
    defaults[given] <- lapply(defaults[given], standalone, context)
    return(call(name, as.pairlist(defaults), standalone(code[[3]], context)))
  }
  code <- map_arguments(code, standalone, context)
  found <- if (!is.name(code[[1]])) {
    attempt(eval(code[[1]], context$scope))
  } else if (!name %in% context$locals) {
    get0(as.character(code[[1]]), context$scope, mode = "function")
  }
  if (is.function(found)) {
    code[[1]] <- function_code(found, code[[1]], context)
  }
  code
}

# A package's function by its name, or else a function's whole definition.
function_code <- function(f, name, context) {
  if (is.name(name) && identical(f, baseenv()[[as.character(name)]])) {
    return(name)
  }
  # Attaching Matrix or lme4 puts S4 generics in front of base R's functions.
  if (inherits(f, "genericFunction")) {
    return(qualified_name(f@generic, f@package) %||% name)
  }
  home <- environment(f) %||% .BaseNamespaceEnv
  if (isNamespace(home)) {
    is_it <- \(name) identical(get0(name, home), f)
    found <- Find(is_it, c(all.names(name), names(home)))
    return(qualified_name(found, getNamespaceName(home)) %||% name)
  }
  if (any(vapply(context$helpers, identical, NA, f))) {
    return(name)
  }
  plain <- utils::removeSource(f)
  definition <- call("function", formals(plain), body(plain))
  helpers <- c(context$helpers, f)
  inner <- list(rows = context$rows, scope = home, helpers = helpers)
  call("(", standalone_call(definition, inner))
}

qualified_name <- function(name, package) {
  if (is.null(name) || !isNamespaceLoaded(package)) {
    return(NULL)
  }
  symbol <- as.name(name)
  if (package == "base") {
    return(symbol)
  }
  exported <- name %in% getNamespaceExports(package)
  call(if (exported) "::" else ":::", as.name(package), symbol)
}

# Whether the code still needs something besides these columns and base R.
reads_outside <- function(code, columns) {
  others <- setdiff(variables_read(code), columns)
  !all(vapply(others, exists, NA, envir = baseenv(), inherits = FALSE))
}

# Functions such as `log()` and `poly()` would misread an integer64.
evaluate_on <- function(code, columns) {
  columns <- columns[intersect(variables_read(code), names(columns))]
  odd <- vapply(columns, inherits, NA, "integer64")
  labels <- sprintf("`%s`", names(which(odd)))
  columns[odd] <- Map(as_numbers, columns[odd], labels)
  with_decimal_point(eval(code, columns, baseenv()))
}

# For code that works row by row. A lone row is given twice, since a function
# may read one number otherwise: `poly(a, b)` would take `b` for the degree.
evaluate_rows <- function(code, columns) {
  columns <- columns[intersect(variables_read(code), names(columns))]
  if (length(columns) == 0 || NROW(columns[[1]]) != 1) {
    return(evaluate_on(code, columns))
  }
  value <- evaluate_on(code, lapply(columns, take_rows, c(1, 1)))
  if (NROW(value) == 2) take_rows(value, 1) else value
}
