# The functions and constants that a formula names, as plain data. A saved fit
# then predicts in a process that has attached no package and run no script.

# A list by name. Each entry has a `value`, a `package`, or a function's `code`
# with the `definitions` that it needs in turn.
definitions_of <- function(code, columns, scope) {
  variables <- setdiff(all.vars(code), columns)
  define(setdiff(all.names(code), all.vars(code)), variables, scope)
}

# `within` holds the functions being defined, which may call each other.
define <- function(functions, variables, scope, within = character()) {
  found <- c(
    lapply(stats::setNames(nm = functions), get0, scope, mode = "function"),
    lapply(stats::setNames(nm = setdiff(variables, functions)), get0, scope)
  )
  found <- found[setdiff(names(found), within)]
  entries <- Map(definition_of, found, names(found), list(within))
  Filter(Negate(is.null), entries)
}

definition_of <- function(value, name, within) {
  if (is.null(value) || identical(value, baseenv()[[name]])) {
    return(NULL)
  }
  if (!is.function(value)) {
    return(if (is.atomic(value)) list(value = value))
  }
  home <- environment(value) %||% .BaseNamespaceEnv
  if (isNamespace(home)) {
    found <- identical(value, get0(name, home))
    return(if (found) list(package = unname(getNamespaceName(home))))
  }
  needed <- suppressWarnings(codetools::findGlobals(value, merge = FALSE))
  list(
    code = as.list(utils::removeSource(value)),
    definitions = define(
      needed$functions,
      needed$variables,
      home,
      c(within, name)
    )
  )
}

# An environment that holds them. Under the default parent, no global is seen.
revive <- function(definitions, parent = baseenv()) {
  scope <- new.env(parent = parent)
  for (name in names(definitions)) {
    entry <- definitions[[name]]
    scope[[name]] <- if (!is.null(entry$package)) {
      get(name, asNamespace(entry$package))
    } else if (!is.null(entry$code)) {
      as.function(entry$code, revive(entry$definitions, scope))
    } else {
      entry$value
    }
  }
  scope
}
