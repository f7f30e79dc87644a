# From a source's variables to the numbers that the core reads.

# What a method's `...` can give for each row, in place of the fit's way, and
# how to take their groups.
row_arguments <- c(
  "offset",
  "weights",
  "trials",
  "se",
  "y",
  "re.form",
  "allow_new_levels"
)

# `needs` is any of "y", "weights" and "spread", which stands for `trials` and
# `se`. Returns, for the rows that have no NA:
#   predictors   as from `as_predictors()`, or NULL if there are no such rows
#   count        their number
#   offset, weights, trials, se   each NULL if not needed, or if there is none
#   y, response  the outcome as it was given, and as the kernels take it
#   groups       for each grouping factor, as from `group_rows()`
#   complete     their places in the source, or NULL if they are all of it
read_cases <- function(fit, source, given = list(), needs = character()) {
  values <- row_inputs(fit, source, given, needs)
  if (!is.null(given$trials) && NCOL(values$y) == 2) {
    abort_input("`trials` was given, and the outcome's two columns hold them.")
  }
  frame <- if (is_formula_fit(fit)) predictor_frame(fit, source)
  offsets <- Filter(Negate(is.null), c(values["offset"], frame$offsets))
  values$offset <- Reduce(`+`, offsets)
  x <- frame$frame %||% source$X
  groupings <- chosen_groupings(fit, given$re.form)
  inputs <- group_inputs(fit, source, groupings)
  complete <- if (source$new) complete_rows(x, c(values, input_columns(inputs)))
  cases <- lapply(values, take_rows, complete)
  cases$complete <- complete
  cases$count <- length(complete %||% source$numbers)
  if (cases$count == 0) {
    return(cases)
  }
  numbers <- take_rows(source$numbers, complete)
  x <- take_rows(x, complete)
  cases$predictors <- if (is_formula_fit(fit)) {
    coded_predictors(
      `attr<-`(x, "terms", frame$terms),
      frame$terms,
      fit$recipe$sparse
    )
  } else {
    as_predictors(x, cases$count)
  }
  cases$groups <- Map(
    group_rows,
    groupings,
    inputs,
    MoreArgs = list(complete, numbers, isTRUE(given$allow_new_levels))
  )
  if (source$new) {
    check_cases(cases, numbers)
  }
  if ("y" %in% needs) with_response(cases, fit, numbers) else cases
}

row_inputs <- function(fit, source, given, needs) {
  check_row_arguments(fit, names(given))
  recipe <- fit$recipe
  fetch <- function(argument, name = sprintf("(%s)", argument), as = argument) {
    value <- given[[argument]]
    if (is.null(value) && name %in% names(recipe$expressions)) {
      value <- source_value(fit, source, name, as)
    }
    if (NROW(value) == 1) take_rows(value, rep(1, source$count)) else value
  }
  numbers <- function(argument, ...) {
    value <- fetch(argument, ...)
    label <- sprintf("`%s`", argument)
    if (!is.null(value)) row_values(value, label, source$count, "the data")
  }
  outcome <- names(recipe$expressions)[[1]]
  values <- list(offset = numbers("offset"))
  if ("y" %in% needs) {
    values$y <- fetch("y", outcome)
    check_length(values$y, "`y`", source$count, "the data")
  }
  if ("weights" %in% needs) {
    values$weights <- numbers(
      "weights",
      if (recipe$trials == "weights") "" else "(weights)"
    )
  }
  if ("spread" %in% needs) {
    values$se <- numbers("se")
    values$trials <- numbers(
      "trials",
      if (recipe$trials == "weights") "(weights)" else ""
    )
    if (recipe$trials == "counts" && is.null(values$trials)) {
      values$trials <- count_trials(values$y %||% fetch("y", outcome, "trials"))
    }
  }
  values
}

count_trials <- function(y) {
  if (NCOL(y) != 2) {
    abort_input("`y` must be `cbind(successes, failures)`, as the fit's was.")
  }
  column <- \(j) {
    as.vector(as_numbers(if (is.data.frame(y)) y[[j]] else y[, j], "`y`"))
  }
  column(1) + column(2)
}

check_row_arguments <- function(fit, given) {
  recipe <- fit$recipe
  allowed <- c(
    offset = "(offset)" %in% names(recipe$expressions),
    se = recipe$known_errors,
    trials = has_trials(fitted_family(fit))
  )
  reasons <- c(
    offset = "had no such argument. A formula's is evaluated on `newdata`",
    se = "had no such argument",
    trials = "is not binomial"
  )
  for (name in intersect(given, names(which(!allowed)))) {
    abort_input(
      "`{name}` was given, and the fit {why}.",
      name = name,
      why = reasons[[name]]
    )
  }
}

# The `frame` has a column for each of the `terms`' variables, with zeros for
# those that no term uses.
predictor_frame <- function(fit, source) {
  recipe <- fit$recipe
  terms <- coding_terms(recipe$terms, is_ordinal(fitted_family(fit)))
  names <- names(recipe$expressions)[seq_along(attr(terms, "variables")[-1])]
  read <- \(name) coded_value(fit, source, name, recipe$codings[[name]])
  columns <- stats::setNames(
    rep(list(numeric(source$count)), length(names)),
    names
  )
  columns[used_variables(terms)] <- lapply(names[used_variables(terms)], read)
  list(
    frame = as_frame(columns),
    terms = terms,
    offsets = lapply(names[attr(terms, "offset")], \(name) {
      as.vector(read(name))
    })
  )
}

# A factor with its `coding`, or else plain numbers.
coded_value <- function(fit, source, name, coding) {
  x <- source_value(fit, source, name)
  label <- sprintf("`%s`", name)
  if (!is.null(coding)) {
    x <- with_levels(x, coding$levels, label)
    return(`attr<-`(x, "contrasts", coding$contrasts))
  }
  numbers <- as_numbers(x, label)
  if (is.null(colnames(x))) numbers else `colnames<-`(numbers, colnames(x))
}

# Unlike `data.frame()`, this leaves matrices and names as they are.
as_frame <- function(columns, row_names = .set_row_names(NROW(columns[[1]]))) {
  structure(columns, class = "data.frame", row.names = row_names)
}

# A data frame's row names must differ, and `subset` can repeat a row.
row_labels <- function(names) {
  if (anyDuplicated(names) || anyNA(names)) {
    return(make.unique(paste(names)))
  }
  if (is.numeric(names)) as.integer(names) else names
}

complete_rows <- function(x, values) {
  parts <- Filter(anyNA, c(if (is.data.frame(x)) x else list(x), values))
  holes <- lapply(parts, function(part) {
    holes <- is.na(part)
    if (isS4(holes)) Matrix::rowSums(holes) else rowSums(as.matrix(holes))
  })
  if (length(holes) > 0) which(Reduce(`+`, holes) == 0)
}

check_cases <- function(cases, numbers) {
  predictors <- cases$predictors
  predictors$numbers <- numbers
  predictors$source <- "`newdata`"
  blank <- list(response = numeric(cases$count))
  data <- new_data(predictors, blank, check_family("gaussian"))
  check_columns(predictors, summarise_predictors(data, NULL, 1), 0, FALSE)
  where <- list(numbers = numbers)
  check_offset(cases$offset, cases$count, NULL, where)
  check_weights(cases$weights, cases$count, numbers)
  if (!is.null(cases$se)) {
    check_errors(cases$se, cases$count, NULL, where)
  }
  remedy <- "Trials must be whole numbers, 0 or more."
  check_rows(
    is_not_count(cases$trials %||% 1),
    cases$trials,
    "`trials`",
    remedy,
    numbers
  )
}

with_response <- function(cases, fit, numbers) {
  name <- names(fit$recipe$expressions)[[1]]
  where <- list(name = name, label = sprintf("`%s`", name), numbers = numbers)
  y <- cases$y
  if (NCOL(y) == 2 && has_trials(fitted_family(fit))) {
    cases$trials <- count_trials(y)
  } else {
    y <- as_column(y, where$label)
  }
  levels <- fit$recipe$outcome_levels
  cases$response <- if (is.null(levels) || NCOL(y) == 2) {
    check_binary_factor(y, fit, where)
    fitted_family(fit)$read(y, cases$trials, where)$response
  } else {
    as.double(with_levels(y, levels, where$label)) - 1
  }
  cases
}

# Its second level need not be the fit's event.
check_binary_factor <- function(y, fit, where) {
  if (is.factor(y) && has_trials(fitted_family(fit))) {
    abort_input(
      "{label} is a factor, and the fit's was 0 or 1.",
      label = where$label
    )
  }
}

# On the scale of the mean, and of random outcomes.
observed_means <- function(cases, fit) {
  (fitted_family(fit)$to_outcome %||% identity)(cases$response)
}

observed_outcomes <- function(cases, fit) {
  y <- observed_means(cases, fit)
  if (is.null(cases$trials)) {
    y + !is.null(fit$model$levels)
  } else {
    round(y * cases$trials)
  }
}

# For each row of a result, its case's place or NA; NULL if that is its own.
# With `padded`, rows that `na.exclude` dropped are in the result too.
result_rows <- function(fit, source, cases, padded = FALSE) {
  excluded <- if (padded && !source$new) fit$data$excluded
  if (length(excluded) > 0) {
    numbers <- c(source$numbers, excluded)
    places <- order(numbers)
    names <- c(source$row_names, fit$data$excluded_names) %||% numbers
    return(list(
      places = replace(places, places > source$count, NA),
      names = names[places]
    ))
  }
  list(
    places = if (!is.null(cases$complete)) {
      match(source$numbers, cases$complete)
    },
    names = source$row_names %||% source$numbers
  )
}
