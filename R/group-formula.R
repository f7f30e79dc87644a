# Group-level terms in a formula: taking them out, and reading their variables.

has_groups <- function(formula) has_bar(formula[[3]])

# Returns the `fixed` formula; the `bars`, with nesting and `||` written out;
# and a formula for the model `frame`, with the bars' variables in no term.
split_formula <- function(formula, data) {
  if (!has_groups(formula)) {
    return(list(fixed = formula, frame = formula))
  }
  check_bars(formula[[3]])
  bars <- find_bars(formula)
  fixed <- formula
  fixed[[3]] <- reformulas::nobars(formula[[3]]) %||% 1
  if ("." %in% all.vars(fixed) && is.list(data)) {
    others <- setdiff(
      names(data),
      unlist(lapply(bars, \(bar) all.vars(bar[[3]])))
    )
    fixed[[3]] <- formula(terms(fixed, data = as.list(data)[others]))[[3]]
  }
  frame <- fixed
  for (bar in bars) {
    for (variable in c(variables_in(bar[[2]]), variables_in(bar[[3]]))) {
      if (!deparse1(variable) %in% variable_names(frame)) {
        frame[[3]] <- call("-", frame[[3]], variable)
      }
    }
  }
  list(fixed = fixed, bars = bars, frame = frame)
}

find_bars <- function(formula) {
  tryCatch(reformulas::findbars(formula), error = function(e) {
    abort_input(
      "The group-level terms cannot be read: {why}.",
      why = first_line(e)
    )
  })
}

# lme4 would read `z + x | g` and `x * (1 | g)` as something that was not meant.
check_bars <- function(term, bracketed = FALSE) {
  operator <- if (is.call(term)) deparse1(term[[1]]) else ""
  parts <- as.list(term)[-1]
  if (operator %in% c("+", "(")) {
    lapply(parts, check_bars, operator == "(")
  } else if (operator == "-" && length(parts) == 2 && !has_bar(parts[[2]])) {
    check_bars(parts[[1]])
  } else if (has_bar(term)) {
    sound <- bracketed &&
      operator %in% c("|", "||") &&
      !any(vapply(parts, has_bar, NA)) &&
      length(find_bars(term)) > 0
    if (!sound) {
      abort_input(
        "`{code}` is not a group-level term.",
        "Add each in brackets, as in `y ~ x + (1 | g)`. For a logical \"or\",
         write `I(a | b)`.",
        code = deparse1(term)
      )
    }
  }
}

side_terms <- function(side) {
  terms(stats::as.formula(call("~", side), baseenv()))
}

variables_in <- function(side) as.list(attr(side_terms(side), "variables"))[-1]

# As a model frame names them.
variable_names <- function(formula) {
  terms <- terms(formula, allowDotAsName = TRUE)
  vapply(as.list(attr(terms, "variables"))[-1], deparse1, "")
}

side_names <- function(side) variable_names(side_terms(side))

# The formula as it was meant, with any dot written out.
whole_formula <- function(parts) {
  formula <- parts$fixed
  for (bar in parts$bars) {
    formula[[3]] <- call("+", formula[[3]], call("(", bar))
  }
  formula
}
