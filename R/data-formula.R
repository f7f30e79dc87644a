# From a formula and its data to a model frame, as `glm()` does it.

# Looks through the formula's own operators, and not into functions.
has_bar <- function(term) {
  operators <- c("+", "-", "*", ":", "/", "^", "(")
  is_bar(term) ||
    is_structured_bar(term) ||
    call_name(term) %in%
      operators &&
      any(vapply(as.list(term)[-1], has_bar, NA))
}

# The code of the arguments that may name the data's columns, and of `data`.
typed_arguments <- function(arguments) {
  lapply(stats::setNames(nm = c("data", row_extras, "subset")), function(name) {
    eval(call("substitute", as.name(name), arguments))
  })
}

# What `formula_record()` takes as its `call`, with the `formula`, `additions`
# and `dpars` of `read_formulas()`. `arguments` is the fitting function's frame.
read_call <- function(formulas, code, arguments, data) {
  kept <- formulas$kept
  formula <- clean_code(formulas$mu)
  additions <- lapply(formulas$additions, clean_code)
  dpars <- lapply(formulas$dpars, clean_code)
  extras <- c("weights", "offset", "subset", "se")
  code[extras] <- lapply(code[extras], clean_code)
  added <- intersect(extras, names(additions))
  for (name in names(Filter(Negate(is.null), code[added]))) {
    abort_input(
      "Give `{x}` in the formula or as an argument, not both.",
      x = name
    )
  }
  code[added] <- additions[added]
  named <- unlist(lapply(
    c(formula, additions, dpars, code[extras], kept$code),
    all.vars
  ))
  data <- clean_data(check_data(data), named, environment(formula))
  if (getOption("OutDec") != ".") {
    keep <- \(code) with_own_decimal_mark(code, data, environment(formula))
    code[extras] <- lapply(code[extras], keep)
    typed <- lapply(c(formula, dpars), variables_typed, environment(formula))
    typed <- do.call(c, unname(typed))
    names(typed) <- vapply(typed, deparse1, "")
    typed <- typed[!names(typed) %in% names(c(kept$values, kept$code))]
    kept$code <- c(kept$code, lapply(Filter(is.call, typed), keep))
  }
  values <- lapply(stats::setNames(nm = extras), function(name) {
    formula_extra(
      code[[name]],
      if (name %in% added) {
        eval(code[[name]], data, environment(formula))
      } else {
        arguments[[name]]
      },
      data,
      formula,
      name
    )
  })
  read <- c("formula", "additions", "dpars", "data", "code", "kept")
  c(mget(read), list(extras = values))
}

# The value of `weights` or the like: from `data`, or beside the formula as in
# `glm()`, or else wherever the call was made. `argument` is still a promise.
formula_extra <- function(expression, argument, data, formula, name) {
  check_comparisons(expression, data, formula)
  look <- function(code) tryCatch(with_decimal_point(code), error = identity)
  value <- look(eval(expression, data, environment(formula)))
  if (inherits(value, "error") || is.function(value)) {
    value <- look(argument)
  }
  if (inherits(value, "error")) {
    why <- conditionMessage(value)
    abort_input("`{name}` cannot be evaluated: {why}.", name = name, why = why)
  }
  value
}

check_data <- function(data) {
  if (is.matrix(data) || inherits(data, c("table", "ts"))) {
    return(as.data.frame(data))
  }
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    abort_argument("data", "a data frame", data)
  }
  data
}

# `extras` holds `weights`, `offset`, `se` and `subset`, evaluated. The frame
# has the user's row numbers as "(row)". It says how many "rows" there were and
# which were "in_subset", what NA cost it as "dropped", and its columns with
# every row as "whole".
model_frame <- function(formula, data, extras, na_action, kept = NULL) {
  frame <- whole_frame(formula, data, kept)
  outcome <- rownames(attr(attr(frame, "terms"), "factors"))[1]
  if (any(attr(attr(frame, "terms"), "term.labels") == outcome)) {
    warn(
      "formula",
      "`{y}` is the outcome, so it is dropped as a predictor.",
      y = outcome
    )
    formula[[3]] <- call("-", formula[[3]], formula[[2]])
    frame <- whole_frame(formula, data, kept)
  }
  if (nrow(frame) == 0) {
    abort_input("`data` has no rows.")
  }
  for (name in c("weights", "offset", "se")) {
    if (!is.null(extras[[name]])) {
      label <- sprintf("`%s`", name)
      values <- row_values(extras[[name]], label, nrow(frame), "the data")
      frame[[sprintf("(%s)", name)]] <- values
    }
  }
  frame[["(row)"]] <- seq_len(nrow(frame))
  whole <- list(
    terms = attr(frame, "terms"),
    rows = nrow(frame),
    whole = c(frame)
  )
  frame <- take_rows(frame, subset_rows(extras$subset, frame))
  whole$in_subset <- frame[["(row)"]]
  weightless <- frame[["(weights)"]] %in% 0
  if (any(weightless) && !all(weightless)) {
    frame <- take_rows(frame, !weightless)
  }
  check_surv_rows(frame, formula, data)
  frame <- drop_missing(frame, na_action)
  attributes(frame)[names(whole)] <- whole
  frame
}

# Variables that are `kept` from another fit come as their `values` or `code`.
whole_frame <- function(formula, data, kept) {
  check_comparisons(formula, data, formula)
  variables <- formula_variables(formula, data)
  # Functions such as `log()` and `poly()` would misread these.
  odd <- Filter(\(x) inherits(x, c("integer64", "POSIXlt")), variables)
  if (length(odd) > 0) {
    if (is.environment(data)) {
      data <- variables
    }
    data <- as.list(data)
    for (name in names(odd)) {
      x <- odd[[name]]
      data[[name]] <- if (inherits(x, "POSIXlt")) {
        as.POSIXct(x)
      } else {
        as_numbers(x, sprintf("`%s`", name))
      }
    }
  }
  frame <- tryCatch(
    without_surv_warnings(stats::model.frame(
      with_kept_variables(terms(formula, data = data), kept),
      data,
      na.action = stats::na.pass
    )),
    error = function(e) {
      for (name in names(Filter(is.character, variables))) {
        check_not_numbers(variables[[name]], name)
      }
      why <- conditionMessage(e)
      abort_input("`formula` cannot be evaluated: {why}.", why = why)
    }
  )
  computed <- !names(frame) %in% names(variables)
  frame[computed] <- lapply(frame[computed], clean_column)
  frame
}

with_kept_variables <- function(terms, kept) {
  code <- attr(terms, "variables")
  names <- variable_names(terms)
  known <- c(kept$values, kept$code)
  for (i in which(names %in% names(known))) {
    code[[i + 1]] <- known[[names[[i]]]]
  }
  `attr<-`(terms, "predvars", code)
}

formula_variables <- function(formula, data) {
  names <- all.vars(formula)
  if ("." %in% names) {
    names <- union(names, names(data))
  }
  values <- lapply(names, variable_value, data, formula)
  Filter(Negate(is.null), stats::setNames(values, names))
}

variable_value <- function(name, data, formula) {
  data[[name, exact = TRUE]] %||% get0(name, environment(formula))
}

subset_rows <- function(subset, frame) {
  if (is.null(subset)) {
    return(NULL)
  }
  rows <- seq_len(nrow(frame))
  if (is.logical(subset) && length(subset) %in% c(1, nrow(frame))) {
    rows <- which(rep_len(subset, nrow(frame)))
  } else if (is.character(subset)) {
    rows <- match(subset, rownames(frame))
  } else {
    rows <- if (is.numeric(subset)) {
      tryCatch(rows[subset[!is.na(subset)]], error = \(e) NA)
    } else {
      NA
    }
  }
  if (anyNA(rows)) {
    allowed <- "TRUE or FALSE for each row, or the rows' numbers"
    abort_argument("subset", allowed, subset)
  }
  if (length(rows) == 0) {
    abort_input("`subset` leaves no rows.")
  }
  rows
}

drop_missing <- function(frame, na_action) {
  holes <- names(frame)[vapply(frame, anyNA, NA)]
  if (length(holes) == 0 || is.null(na_action)) {
    return(frame)
  }
  first <- frame[["(row)"]][[match(
    FALSE,
    stats::complete.cases(frame[holes[1]])
  )]]
  complete <- tryCatch(match.fun(na_action)(frame), error = function(e) {
    abort_input(
      "`{holes[[1]]}` is NA in row {count_text(first)}, and `na.action`
       failed: {why}.",
      "Use `na.action = na.omit` to drop such rows.",
      holes = holes,
      first = first,
      why = conditionMessage(e)
    )
  })
  if (!is.data.frame(complete)) {
    abort_input("`na.action` must return a data frame, as `na.omit` does.")
  }
  if (nrow(complete) == 0) {
    abort_input(
      "Every row has an NA in {columns}, which leaves none to fit.",
      columns = enumerate(sprintf("`%s`", holes))
    )
  }
  structure(
    complete,
    dropped = list(
      rows = nrow(frame) - nrow(complete),
      columns = holes,
      # Results for each row are to have NA in their places.
      excluded = if (inherits(stats::na.action(complete), "exclude")) {
        setdiff(frame[["(row)"]], complete[["(row)"]])
      }
    )
  )
}

frame_offset <- function(frame) {
  for (j in attr(attr(frame, "terms"), "offset")) {
    frame[[j]] <- as_numbers(frame[[j]], sprintf("`%s`", names(frame)[[j]]))
  }
  as.vector(stats::model.offset(frame))
}
