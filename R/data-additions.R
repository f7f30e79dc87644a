# What a formula says of its outcome beside its values: brms's additions, as in
# `y | cens(c) + trunc(lb = 0)`, and survival's `Surv()` and `strata()`.

# The arguments of each addition, and the names that their values go by.
addition_arguments <- list(
  trials = c(x = "trials"),
  weights = c(x = "weights", scale = ""),
  se = c(x = "se", sigma = ""),
  cens = c(x = "cens", y2 = "upper"),
  trunc = c(lb = "lb", ub = "ub")
)

# Returns the `outcome`, and the code of its `additions` by those names.
split_additions <- function(side) {
  if (!has_bar(side)) {
    return(list(outcome = side, additions = list()))
  }
  calls <- if (call_name(side) == "|") summands(side[[3]])
  if (length(calls) == 0 || !all(vapply(calls, is.call, NA))) {
    abort_addition(side)
  }
  additions <- do.call(c, lapply(calls, read_addition))
  if (anyDuplicated(names(additions))) {
    abort_input("The outcome has the same addition twice.")
  }
  list(outcome = side[[2]], additions = additions)
}

summands <- function(side) {
  if (call_name(side) != "+") {
    return(list(side))
  }
  do.call(c, lapply(as.list(side)[-1], summands))
}

abort_addition <- function(code) {
  abort_input(
    "The outcome has `{code}`, which is no addition that bayesgpu has.",
    "It has `trials()`, `weights()`, `se()`, `cens()` and `trunc()`. Give an
     exposure as an `offset()`. For a logical \"or\", write `I(a | b)`.",
    code = deparse1(code)
  )
}

read_addition <- function(call) {
  name <- sub("^resp_", "", call_name(call))
  known <- addition_arguments[[name, exact = TRUE]]
  names(call)[names(call) == "upper" & name == "cens"] <- "y2"
  shape <- as.function(c(lapply(known, \(x) NULL), list(NULL)))
  given <- as.list(attempt(match.call(shape, call)))[-1]
  if (is.null(known) || length(given) == 0) {
    abort_addition(call)
  }
  names <- known[names(given)]
  if (!all(vapply(given[names == ""], isFALSE, NA))) {
    abort_input(
      "The outcome has `{code}`, and bayesgpu lacks that option.",
      code = deparse1(call)
    )
  }
  stats::setNames(given, names)[names != ""]
}

# The inverse of `split_additions()`.
with_additions <- function(outcome, additions) {
  calls <- Map(
    function(known, name) {
      given <- additions[intersect(known, names(additions))]
      if (length(given) > 0) {
        as.call(c(as.name(name), if (name == "trunc") given else unname(given)))
      }
    },
    addition_arguments,
    names(addition_arguments)
  )
  side <- Reduce(\(a, b) call("+", a, b), Filter(Negate(is.null), calls))
  if (is.null(side)) outcome else call("|", outcome, side)
}

# Each has its `value`, if that is one for all rows, or else the `code` and the
# `name` of its variable in the frame. `typed` is what gives it again. Weights
# and `se` have become arguments.
addition_variables <- function(additions, data, formula) {
  additions <- additions[setdiff(names(additions), row_extras)]
  Map(
    function(typed, name) {
      read <- variables_read(typed)
      values <- lapply(read, variable_value, data, formula)
      # One number, or a summary of the rows such as `min(y)`.
      constant <- !any(read %in% names(data)) && all(lengths(values) == 1)
      if (constant || any(lengths(values) > 1)) {
        value <- attempt(eval(typed, data, environment(formula)))
        if (length(value) == 1) {
          return(list(value = value, typed = value))
        }
      }
      # Rows that are in no interval need no end, and must not be dropped.
      code <- if (name == "upper") {
        bquote(ifelse(is.na(.(typed)), -Inf, .(typed)))
      } else if (is.name(typed)) {
        typed
      } else {
        call("I", typed)
      }
      list(code = code, name = deparse1(code), typed = typed)
    },
    additions,
    names(additions)
  )
}

# `fetch(name)` gives a variable's values for `count` rows.
addition_values <- function(additions, fetch, count) {
  lapply(additions, function(one) {
    if (is.null(one[["name"]])) rep(one$value, count) else fetch(one$name)
  })
}

# `Surv()` needs no `library(survival)`.
with_survival <- function(outcome, scope) {
  unknown <- call_name(outcome) == "Surv" &&
    !exists("Surv", scope, mode = "function")
  if (unknown) {
    check_installed("survival", "`Surv()`")
    outcome[[1]] <- quote(survival::Surv)
  }
  outcome
}

# `Surv()` makes NA of a row that it cannot read, which would then be dropped.
check_surv_rows <- function(frame, formula, data) {
  if (call_name(formula[[2]]) != "Surv" || !anyNA(unclass(frame[[1]]))) {
    return()
  }
  call <- as.list(match.call(survival::Surv, formula[[2]]))
  numbers <- frame[["(row)"]]
  given <- lapply(call[names(call) %in% c("time", "time2", "event")], \(code) {
    attempt(eval(code, data, environment(formula))[numbers])
  })
  given <- Filter(Negate(is.null), given)
  lost <- !stats::complete.cases(unclass(frame[[1]])) &
    Reduce(`&`, lapply(given, Negate(is.na)), length(given) > 1)
  label <- sprintf("`%s`", vapply(call[names(given)], deparse1, ""))
  if (ncol(frame[[1]]) == 3 && !is.null(given$time2)) {
    remedy <- sprintf("An interval must end after its start, %s.", label[[1]])
    backwards <- lost & given$time2 <= given[["time"]]
    check_rows(backwards, given$time2, label[[2]], remedy, numbers)
  }
  remedy <- paste(
    "`Surv()` takes 0 for a censored row and 1 for an event, or 1 and 2",
    "throughout. For one of several events, write `status == 1`."
  )
  last <- length(given)
  check_rows(lost, given[last][[1]], label[last], remedy, numbers)
}

# Its warnings are of rows that `check_surv_rows()` names, or that are left out.
without_surv_warnings <- function(code) {
  withCallingHandlers(code, warning = function(w) {
    if (call_name(conditionCall(w)) == "Surv") invokeRestart("muffleWarning")
  })
}

# It reads a status of 1 as censored only if some other row has a 2.
with_fitted_status <- function(code, columns) {
  matched <- match.call(survival::Surv, code)
  name <- if (is.null(matched$event)) "time2" else "event"
  if (isTRUE(startsWith(matched$type %||% "", "interval"))) {
    return(code)
  }
  status <- evaluate_on(matched[[name]], columns)
  if (is.numeric(status) && identical(max(status, na.rm = TRUE) + 0, 2)) {
    matched[[name]] <- call("==", matched[[name]], 2)
  }
  matched
}

# Returns the `variables` of a side's `strata()` terms, and the `rest` of it.
split_strata <- function(side, family) {
  if (!"strata" %in% functions_called(side)) {
    return(list(rest = side))
  }
  if (!family$hazards) {
    abort_input(
      "`strata()` is for the cox family, whose baseline hazard it divides.",
      "Give the factor as a predictor, here or as in `shape ~ g`."
    )
  }
  terms <- summands(side)
  is_strata <- vapply(terms, call_name, "") == "strata"
  rest <- Reduce(\(a, b) call("+", a, b), terms[!is_strata]) %||% 1
  variables <- do.call(c, lapply(terms[is_strata], \(x) as.list(x)[-1]))
  if ("strata" %in% functions_called(rest) || !is.null(names(variables))) {
    abort_input(
      "`strata()` must be a term of its own, with only variables in it.",
      "For an effect that differs by stratum, write `x:g + strata(g)`."
    )
  }
  plain <- \(x) call_name(x) %in% c("", factor_calls)
  list(
    rest = rest,
    variables = lapply(variables, \(x) if (plain(x)) x else call("I", x))
  )
}
