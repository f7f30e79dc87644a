# Smooths and `car()` terms in a formula: taking them out, and finding their
# variables.

smooth_calls <- c("s", "t2", "te", "ti")

formula_operators <- c("+", "-", "*", ":", "/", "^", "(", "%in%")

# A function of the user's own may have such a name.
is_special <- function(term, scope) {
  name <- call_name(term)
  name %in%
    c(smooth_calls, "car") &&
    (is.call(term[[1]]) || !is_own_function(name, scope))
}

is_own_function <- function(name, scope) {
  found <- get0(name, scope, mode = "function")
  !is.null(found) && !isNamespace(environment(found) %||% baseenv())
}

# The `specials` of a formula's side, and the `rest`.
split_specials <- function(side, scope) {
  parts <- without_specials(side, scope)
  for (call in Filter(\(x) is_special(x, scope), calls_in(parts$rest))) {
    abort_input(
      "`{code}` must be added as a term of its own.",
      "For a curve that differs by group, write `s(x, by = g) + g`. For a
       surface, write `t2(x, z)`.",
      code = deparse1(call)
    )
  }
  specials <- parts$specials[!duplicated(parts$specials)]
  list(rest = parts$rest %||% 1, specials = specials)
}

without_specials <- function(term, scope) {
  if (is_special(term, scope)) {
    return(list(specials = list(term)))
  }
  operator <- call_name(term)
  if (!operator %in% c("+", "(") && !(operator == "-" && length(term) == 3)) {
    return(list(rest = term))
  }
  parts <- lapply(as.list(term)[-1], without_specials, scope)
  if (operator == "-") {
    parts[[2]] <- list(rest = term[[3]])
  }
  rest <- Filter(Negate(is.null), lapply(parts, `[[`, "rest"))
  whole <- length(rest) == length(parts) || operator == "-"
  list(
    rest = if (whole) as.call(c(term[[1]], rest)) else rest[1][[1]],
    specials = do.call(c, lapply(parts, `[[`, "specials"))
  )
}

is_map <- function(call) call_name(call) == "car"

# As a model frame's. A smooth's `by` is the last, under that name.
special_variables <- function(call) {
  if (is_map(call)) {
    return(list(car_arguments(call)$gr))
  }
  arguments <- as.list(call)[-1]
  variables <- unname(arguments[!nzchar(argument_names(arguments))])
  is_plain <- \(x) is.language(x) && !call_name(x) %in% formula_operators
  if (length(variables) == 0 || !all(vapply(variables, is_plain, NA))) {
    abort_input(
      "`{code}` must start with its variables.",
      "Put arithmetic inside `I()`, and name the other arguments, as in
       `s(I(x / 10), k = 5)`.",
      code = deparse1(call)
    )
  }
  by <- arguments[["by"]]
  c(
    variables,
    by = if (is.language(by)) {
      if (is_plain(by)) by else call("I", by)
    }
  )
}

special_names <- function(call) vapply(special_variables(call), deparse1, "")

# Each of the model's that `is_wanted`, as its `code` and any `dpar`.
model_specials <- function(options, is_wanted) {
  sides <- c(list(options), options$dpars)
  found <- Map(
    \(side, dpar) {
      lapply(Filter(is_wanted, side$specials), \(code) {
        c(list(code = code), dpar = if (nzchar(dpar)) dpar)
      })
    },
    sides,
    argument_names(sides)
  )
  do.call(c, unname(found))
}

# `read(value)` of some code in a term, which is not read from the rows. What
# `update()` has kept under the term's `key` is not evaluated again.
beside_data <- function(code, key, options, read = identity) {
  options$kept[[key]] %||%
    read(tryCatch(
      eval(code, options$data2, options$scope),
      error = function(e) {
        abort_input(
          "`{code}` cannot be evaluated: {why}.",
          code = key,
          why = conditionMessage(e)
        )
      }
    ))
}

# For `update()`: what `beside_data()` gave for each of a fit's terms.
kept_beside_data <- function(recipe) {
  related <- Filter(\(one) !is.null(one$cov), recipe$groupings)
  terms <- c(recipe$smooths, recipe$maps, lapply(related, `[[`, "cov"))
  values <- lapply(terms, `[[`, "given")
  stats::setNames(values, vapply(terms, \(one) deparse1(one$code), ""))
}

# A term of another linear predictor than mu has that one's name in its own.
term_prefix <- function(term) term$predictor %||% term$dpar

term_dpars <- function(terms) {
  vapply(terms, \(one) one$dpar %||% "mu", "", USE.NAMES = FALSE)
}

# Their linear predictors' places, from 0.
term_owners <- function(terms, family) match(term_dpars(terms), family$dpars, 0)
