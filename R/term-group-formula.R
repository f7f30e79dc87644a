# Group-level terms in a formula: taking them out, and reading their variables.

has_groups <- function(formula) has_bar(formula[[3]])

# Returns the `fixed` formula; the `bars`, with nesting and `||` written out;
# and a formula for the model `frame`, with the bars' variables in no term.
# A dot leaves out the columns that are `apart`. It is written out if there are
# bars, or if the frame will be `extended` by other variables.
split_formula <- function(formula, data, apart = NULL, extended = FALSE) {
  if (!has_groups(formula) && !extended) {
    return(list(fixed = formula, frame = formula))
  }
  parts <- split_side(formula[[3]])
  bars <- parts$bars
  fixed <- formula
  fixed[[3]] <- parts$fixed %||% 1
  if ("." %in% all.vars(fixed) && is.list(data)) {
    others <- setdiff(
      names(data),
      c(apart, unlist(lapply(bars, \(bar) all.vars(bar[[3]]))))
    )
    # R warns needlessly of a variable that is named after a dot that lacks it.
    expanded <- suppressWarnings(terms(fixed, data = as.list(data)[others]))
    fixed[[3]] <- formula(expanded)[[3]]
  }
  frame <- with_variables(fixed, bar_variables(bars))
  list(fixed = fixed, bars = bars, frame = frame)
}

bar_variables <- function(bars) {
  sides <- lapply(bars, \(bar) lapply(as.list(bar)[-1], variables_in))
  do.call(c, as.list(do.call(c, sides)))
}

# A model frame then has them, though they are in no term.
with_variables <- function(formula, variables) {
  for (variable in variables) {
    if (!deparse1(variable) %in% variable_names(formula)) {
      formula[[3]] <- call("-", formula[[3]], variable)
    }
  }
  formula
}

# The `bars` of a formula's side, and what is `fixed`, or NULL. reformulas gets
# one term at a time, as it would look inside `I(a | b)`, and lose a `- 1`.
split_side <- function(term) {
  if (!has_bar(term)) {
    return(list(fixed = term))
  }
  operator <- deparse1(term[[1]])
  if (operator == "(" && is_bar(term[[2]])) {
    return(list(bars = read_bar(term[[2]])))
  }
  if (is_structured_bar(term)) {
    return(list(bars = read_structured_bar(term)))
  }
  split_operands(term, operator)
}

split_operands <- function(term, operator) {
  parts <- as.list(term)[-1]
  taken_away <- operator == "-" && !has_bar(parts[[length(parts)]])
  if (!operator %in% c("+", "(") && !taken_away) {
    refuse_bar(term)
  }
  parts <- lapply(parts, split_side)
  fixed <- Filter(Negate(is.null), lapply(parts, `[[`, "fixed"))
  list(
    fixed = if (length(fixed) == 2 || taken_away) {
      as.call(c(term[[1]], fixed))
    } else {
      fixed[1][[1]]
    },
    bars = do.call(c, lapply(parts, `[[`, "bars"))
  )
}

is_bar <- function(term) is.call(term) && deparse1(term[[1]]) %in% c("|", "||")

read_bar <- function(bar) {
  if (is_bar(bar[[2]])) {
    abort_input(
      "`({code})` would correlate group effects across parameters, which
       bayesgpu does not do.",
      "Write `({plain})`. Each parameter then has effects of its own.",
      code = deparse1(bar),
      plain = deparse1(`[[<-`(bar, 2, bar[[2]][[2]]))
    )
  }
  if (call_name(bar[[3]]) == "gr") {
    return(read_related_bar(bar))
  }
  plain <- !has_bar(bar[[2]]) && !has_bar(bar[[3]]) && !"." %in% all.vars(bar)
  if (plain && !"-" %in% as.character(bar[[3]])[1]) {
    bars <- attempt(reformulas::findbars(call("~", call("(", bar))))
    if (length(bars) > 0) {
      return(bars)
    }
  }
  refuse_bar(bar)
}

# Those of lme4 and of glmmTMB, written as in `diag(x | g)`.
covariance_structures <- c(
  c("us", "diag", "homdiag", "cs", "homcs", "ar1", "hetar1", "toep", "homtoep"),
  c("ou", "exp", "gau", "mat", "rr", "propto", "equalto")
)

is_structured_bar <- function(term) {
  call_name(term) %in%
    covariance_structures &&
    length(term) > 1 &&
    is_bar(term[[2]])
}

read_structured_bar <- function(term) {
  name <- call_name(term)
  options <- as.list(term)[-1:-2]
  plain <- length(options) == 0 || identical(options, list(hom = FALSE))
  if (!name %in% c("us", "diag") || !plain) {
    abort_input(
      "`{code}` has the covariance structure `{name}`{hom}, which bayesgpu does
       not have.",
      "It has `(x | g)` for correlated effects, and `diag(x | g)` for
       uncorrelated ones.",
      code = deparse1(term),
      name = name,
      hom = if (name %in% c("us", "diag")) " with options" else ""
    )
  }
  lapply(read_bar(term[[2]]), structure, diagonal = if (name == "diag") TRUE)
}

bar_term <- function(bar) {
  wrapper <- if (isTRUE(attr(bar, "diagonal"))) "diag" else "("
  side <- attr(bar, "related") %||% bar[[3]]
  call(wrapper, as.call(list(bar[[1]], bar[[2]], side)))
}

refuse_bar <- function(term) {
  abort_input(
    "`{code}` is not a group-level term.",
    "Add each in brackets, as in `y ~ x + (1 | g)`. For a logical \"or\", write
     `I(a | b)`.",
    code = deparse1(term)
  )
}

# With nesting and `||` written out, as a fit's own formula has them.
with_bars_expanded <- function(term) {
  if (is_bar(term) || is_structured_bar(term)) {
    bars <- if (is_bar(term)) read_bar(term) else read_structured_bar(term)
    return(Reduce(\(a, b) call("+", a, b), lapply(bars, bar_term)))
  }
  if (has_bar(term)) {
    as.call(c(term[[1]], lapply(as.list(term)[-1], with_bars_expanded)))
  } else {
    term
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
  for (term in c(parts$specials, lapply(parts$bars, bar_term))) {
    formula[[3]] <- call("+", formula[[3]], term)
  }
  formula
}
