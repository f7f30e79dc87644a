# The cases of a source: the fit's own rows or new ones, read as the fit's were.

# What a method's `...` can give for each row, in place of the fit's way, and
# which of their groups and parameters to take.
row_arguments <- c(
  "offset",
  "weights",
  "trials",
  "se",
  "y",
  "re.form",
  "dpar",
  "allow_new_levels"
)

# `needs` is any of "y", "weights" and "spread", which stands for `trials` and
# `se`. Returns `read_cases()` of the rows that have no NA, or only a `count` of
# 0. `given_y` is the outcome as it was given, and `complete` the rows' places
# in the source, or NULL if they are all of it.
source_cases <- function(fit, source, given = list(), needs = character()) {
  if (!is.null(given$dpar) && tells_periods(fit, source)) {
    needs <- union(needs, "y")
  }
  values <- row_inputs(fit, source, given, needs)
  if (!is.null(given$trials) && NCOL(values$y) == 2) {
    abort_input("`trials` was given, and the outcome's two columns hold them.")
  }
  types <- term_types()
  inputs <- lapply(types, \(type) type$inputs(fit, source, given))
  offsets <- c(values["offset"], inputs$fixed$offsets)
  values$offset <- Reduce(`+`, Filter(Negate(is.null), offsets))
  variables <- do.call(c, unname(lapply(inputs, `[[`, "variables")))
  complete <- if (source$new) complete_rows(c(variables, values))
  if (!is.null(complete) && length(complete) == 0) {
    return(list(count = 0, complete = complete))
  }
  values <- lapply(values, take_rows, complete)
  values$numbers <- take_rows(source$numbers, complete)
  values$surv_type <- fit$recipe$surv_type
  values$apart <- !is.null(fit$recipe$additions$trials)
  values$name <- names(fit$recipe$expressions)[[1]]
  rows <- list(complete = complete, numbers = values$numbers, new = source$new)
  columns <- Map(\(type, own) type$columns(fit, own, rows), types, inputs)
  family <- with_fitted_outcome(fit, values$trials)
  cases <- read_cases(do.call(c, unname(columns)), values, family, TRUE)
  cases$outcome$levels <- fit$model$levels
  c(cases, list(given_y = values$y, complete = complete))
}

# A relative hazard is that in the row's period, if the row has its times.
tells_periods <- function(fit, source) {
  recipe <- fit$recipe
  has_times <- \() {
    !names(recipe$expressions)[[1]] %in% recipe$fixed &&
      all(columns_of(recipe, 1) %in% names(source$columns))
  }
  has_periods(fit$model$reference) && (!source$new || has_times())
}

# The fit's family, whose reader knows the fit's levels and these rows' trials.
with_fitted_outcome <- function(fit, trials) {
  family <- fitted_family(fit)
  levels <- fit$recipe$outcome_levels
  read <- family$read
  family$fitted_levels <- fit$model$levels
  family$read <- function(y, weights, where) {
    if (!is.null(levels) && NCOL(y) == 1) {
      return(list(y = as.double(with_levels(y, levels, where$label)) - 1))
    }
    # Its second level need not be the fit's event.
    if (is.factor(y) && has_trials(family)) {
      abort_input(
        "{label} is a factor, and the fit's was 0 or 1.",
        label = where$label
      )
    }
    replace(read(y, trials, where), "counted_by", NULL)
  }
  family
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
  values <- c(
    list(offset = if (is_asked("mu", given)) numbers("offset")),
    added_inputs(fit, source, given, needs)
  )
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
    values$trials <- values$trials %||%
      numbers("trials", if (recipe$trials == "weights") "(weights)" else "")
    if (recipe$trials == "counts" && is.null(values$trials)) {
      values$trials <- count_trials(values$y %||% fetch("y", outcome, "trials"))
    }
  }
  values
}

# Those of the outcome's additions that these `needs` call for, and its strata.
added_inputs <- function(fit, source, given, needs) {
  wanted <- c(
    if ("y" %in% needs) c("cens", "upper"),
    if (is.null(given$dpar) || "y" %in% needs) c("lb", "ub"),
    if ("spread" %in% needs && is.null(given$trials)) "trials"
  )
  additions <- fit$recipe$additions
  values <- addition_values(
    additions[intersect(wanted, names(additions))],
    \(name) source_value(fit, source, name),
    source$count
  )
  if (length(fit$recipe$strata) > 0) {
    values$stratum <- source_strata(fit, source)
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

complete_rows <- function(variables) {
  holes <- lapply(Filter(anyNA, variables), function(part) {
    holes <- is.na(part)
    if (isS4(holes)) Matrix::rowSums(holes) else rowSums(as.matrix(holes))
  })
  if (length(holes) > 0) which(Reduce(`+`, holes) == 0)
}

# On the scale of the mean, and of random outcomes.
observed_means <- function(cases, fit) {
  y <- (fitted_family(fit)$to_outcome %||% identity)(cases$response$y)
  special <- which(cases$response$special > 0)
  replace(y, special, cases$response$special[special] - 1)
}

observed_outcomes <- function(cases, fit) {
  y <- observed_means(cases, fit)
  if (is.null(cases$response$trials)) {
    y + !is.null(fit$model$levels)
  } else {
    round(y * cases$response$trials)
  }
}

# For each row of a result, its case's place or NA; NULL if that is its own.
# With `padded`, rows that `na.exclude` dropped are in the result too.
result_rows <- function(fit, source, cases, padded = FALSE) {
  excluded <- if (padded && !source$new) fit$data[["excluded"]]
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
