# The arguments with which `update()` fits a formula again.
#
# The formula carries what is `kept` of the fit's variables: with other data,
# their `code`; with the same, their `values` and the `variables` that describe
# them. Only what is typed now is evaluated where `update()` was called.

row_extras <- c("weights", "offset", "se")

# `changes` is a formula, a list of them or NULL, and `typed` holds the other
# arguments' code.
formula_arguments <- function(fit, changes, typed, scope) {
  recipe <- fit$recipe
  formulas <- fit_formulas(fit)
  changed <- names(typed)
  typed <- typed[intersect(changed, c(row_extras, "subset"))]
  retyped <- character()
  for (change in if (is.list(changes)) formula_list(changes) else c(changes)) {
    change <- stats::as.formula(change)
    formulas <- changed_formulas(formulas, change, fitted_family(fit))
    typed <- c(typed, variables_typed(change, scope))
    retyped <- c(retyped, vapply(calls_in(change), deparse1, ""))
  }
  environment(formulas$formula) <- scope
  if (!is.null(recipe$surv_type)) {
    check_installed("survival", "A `Surv()` outcome")
  }
  call <- c(formulas, list(data = recipe$prototypes))
  names <- variable_names(split_model(call, list(hazards = TRUE))$frame)
  changed <- union(changed, intersect(names(formulas$additions), row_extras))
  extras <- sprintf("(%s)", setdiff(row_extras, changed))
  old <- setdiff(c(names, extras), vapply(typed, deparse1, ""))
  old <- intersect(old, names(recipe$expressions))
  factors <- names[-1]
  arguments <- if ("data" %in% changed) {
    factors <- intersect(factors, recipe$given_contrasts)
    arguments_for_new_data(fit, old, changed)
  } else if (is_sharded_fit(fit)) {
    factors <- intersect(factors, recipe$given_contrasts)
    shards <- list(data = asked_shards(fit, NULL))
    c(arguments_for_new_data(fit, old, changed), shards)
  } else {
    kept_data(fit)
    check_kept_rows(fit, typed, changed, old, scope)
    arguments_for_kept_data(fit, old, changed)
  }
  contrasts <- lapply(all_codings(recipe), `[[`, "contrasts")
  arguments$contrasts <- contrasts[intersect(names(contrasts), factors)]
  arguments$knots <- recipe$knots[names(recipe$knots) %in% names]
  if (!"data2" %in% changed) {
    beside <- kept_beside_data(recipe)
    arguments$kept$beside <- beside[!names(beside) %in% retyped]
  }
  arguments$formula <- structure(
    joined_formulas(formulas),
    kept = arguments$kept
  )
  arguments$kept <- NULL
  arguments$sparse <- recipe$sparse
  arguments$na.action <- recipe$na_action
  arguments
}

# The `formula` of mu, its outcome's `additions`, and the sides of the `dpars`.
fit_formulas <- function(fit) {
  recipe <- fit$recipe
  formula <- formula(terms(fit))
  formula[[3]] <- recipe$sides$whole %||% recipe$terms[[3]]
  list(
    formula = formula,
    additions = lapply(recipe$additions, `[[`, "typed"),
    dpars = lapply(recipe$dpars, `[[`, "whole")
  )
}

# As `fit_glm_gpu()` takes them.
joined_formulas <- function(formulas) {
  formula <- formulas$formula
  formula[[2]] <- with_additions(formula[[2]], formulas$additions)
  others <- Map(
    \(name, side) replace(formula, 2:3, list(as.name(name), side)),
    names(formulas$dpars),
    formulas$dpars
  )
  if (length(others) == 0) formula else c(formula, unname(others))
}

# A left side that is a parameter's name changes that one's formula. Another
# outcome has only the additions that are typed with it.
changed_formulas <- function(formulas, change, family) {
  right <- length(change)
  change[[right]] <- with_bars_expanded(change[[right]])
  left <- if (right == 3) change[[2]] else quote(.)
  known <- c(family$parameter_names, names(family$parameter_aliases))
  is_outcome <- identical(left, formulas$formula[[2]])
  if (is.name(left) && as.character(left) %in% known && !is_outcome) {
    name <- check_dpar(as.character(left), family)
    old <- replace(change, 3, list(formulas$dpars[[name]] %||% 1))
    formulas$dpars[[name]] <- stats::update.formula(old, change)[[3]]
    return(formulas)
  }
  outcome <- split_additions(left)
  if (has_bar(left) || !"." %in% all.vars(left)) {
    if (!has_bar(left)) {
      warn_lost_additions(formulas, left)
    }
    formulas$additions <- outcome$additions
    change[[2]] <- outcome$outcome
  }
  formulas$formula <- stats::update.formula(formulas$formula, change)
  formulas
}

# The outcome may have been typed again with no thought of them.
warn_lost_additions <- function(formulas, left) {
  lost <- formulas$additions[setdiff(names(formulas$additions), row_extras)]
  same <- intersect(all.vars(left), all.vars(formulas$formula[[2]]))
  if (length(lost) > 0 && length(same) > 0) {
    warn(
      "formula",
      "The new outcome is `{new}` alone, where the fit's was `{old}`.",
      "To keep the fit's, write `.` on the left.",
      new = deparse1(left),
      old = deparse1(with_additions(formulas$formula[[2]], lost))
    )
  }
}

# The variables that a change of the formula names, those of group-level terms
# included.
variables_typed <- function(code, scope) {
  operators <- c("~", "+", "-", "*", ":", "/", "^", "(", "|", "||", "%in%")
  if (call_name(code) %in% operators || is_structured_bar(code)) {
    parts <- lapply(as.list(code)[-1], variables_typed, scope)
    return(unlist(parts, recursive = FALSE, use.names = FALSE))
  }
  if (is_special(code, scope)) {
    return(unname(special_variables(code)))
  }
  if (call_name(code) == "gr") {
    return(variables_typed(code[[2]], scope))
  }
  if (is.language(code) && !identical(code, quote(.))) list(code)
}

extra_names <- function(names) gsub("[()]", "", names)

arguments_for_new_data <- function(fit, old, changed) {
  recipe <- fit$recipe
  code <- lapply(recipe$variables[old], `[[`, "code")
  extras <- intersect(old, sprintf("(%s)", row_extras))
  arguments <- stats::setNames(code[extras], extra_names(extras))
  lost <- Filter(\(x) length(recipe$variables[[x]]$reads) == 0, extras)
  if (!"subset" %in% changed) {
    input <- if (!is.null(fit$data)) whole_input(fit)
    arguments$subset <- input$subset_code %||% recipe$subset
    lost <- c(lost, if (isTRUE(arguments$subset)) "subset")
  }
  if (length(lost) > 0) {
    abort_input(
      "The fit's `{name}` did not come from its data. With new `data`, give
       `{name}` too.",
      name = extra_names(lost[[1]])
    )
  }
  code <- code[intersect(names(code), setdiff(old, extras))]
  c(arguments, list(kept = list(code = code)))
}

arguments_for_kept_data <- function(fit, old, changed) {
  recipe <- fit$recipe
  input <- whole_input(fit) %||% saved_input(fit)
  values <- input$values[intersect(old, names(input$values))]
  # The formula only takes these away, so any value will do.
  unused <- setdiff(old, c(names(values), names(input$columns)))
  values[unused] <- list(numeric(input$count))
  variables <- recipe$variables[intersect(old, names(recipe$variables))]
  for (name in setdiff(names(variables), recipe$fixed)) {
    variables[[name]]$expression <- recipe$expressions[[name]]
  }
  kept <- list(values = values, variables = variables, sources = recipe$sources)
  extras <- intersect(old, sprintf("(%s)", row_extras))
  arguments <- stats::setNames(values[extras], extra_names(extras))
  if (!"subset" %in% changed) {
    arguments$subset <- input$subset
    kept$subset <- list(standalone = input$subset_code, saved = recipe$subset)
  }
  names <- input$row_names %||% .set_row_names(input$count)
  c(arguments, list(data = as_frame(input$columns, names), kept = kept))
}

# The fitted rows, in place of all that were given.
saved_input <- function(fit) {
  data <- fit$data
  c(
    data[c("columns", "values")],
    list(
      count = fit$info$rows,
      row_names = row_labels(data$row_names %||% data$rows)
    )
  )
}

# Stops if the changes need rows or columns that the fit lacks, or would pair
# its rows with others that may no longer be in their order.
check_kept_rows <- function(fit, typed, changed, old, scope) {
  input <- whole_input(fit)
  remedy <- "Give `data`."
  read <- unlist(lapply(typed, variables_read))
  short <- is.null(input) && !is.null(fit$data$rows)
  if (is.null(input)) {
    check_saved_columns(read, fit$recipe$other_columns, remedy)
  }
  drops <- !all(names(fit$recipe$variables) %in% old)
  other_rows <- any(c("subset", "weights", "na.action") %in% changed) ||
    drops && fit$model$dropped_rows > 0
  if (short && other_rows) {
    abort_unsaved("the rows that were not fitted", remedy)
  }
  outside <- outside_rows(typed, (input %||% fit$data)$columns, fit, scope)
  if (length(outside) > 0 && (short || !is_in_order(fit, outside, scope))) {
    abort_input(
      "`{name}` is not part of the fit's data, and its rows may not be in the
       order of those that the fit has kept.",
      remedy,
      name = outside[[1]]
    )
  }
}

# The objects beside the data from which this code takes a value for each row.
outside_rows <- function(typed, columns, fit, scope) {
  context <- list(
    columns = names(columns),
    rows = fit$data$count,
    scope = scope
  )
  read <- lapply(typed, \(code) variables_read(standalone(code, context)))
  read <- setdiff(unlist(read), names(columns))
  is_data <- \(x) length(x) > 0 && !is.function(x)
  Filter(\(name) is_data(get0(name, scope)), read)
}

# Whether those objects, and the ones that the fit's rows came from, still have
# the fit's columns in the fit's order. At least one must show that.
is_in_order <- function(fit, outside, scope) {
  kept <- fit$data$columns
  agrees <- function(name) {
    found <- get0(name, scope)
    if (!is.list(found)) {
      found <- stats::setNames(list(found), name)
    }
    vapply(
      intersect(names(Filter(Negate(is.null), found)), names(kept)),
      function(column) {
        x <- found[[column]]
        NROW(x) == fit$data$count &&
          is_same_value(take_rows(x, fit$data$rows), kept[[column]])
      },
      NA
    )
  }
  signs <- unlist(lapply(union(outside, fit$recipe$sources), agrees))
  length(signs) > 0 && all(signs)
}
