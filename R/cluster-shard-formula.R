# A formula on shards that are data frames. Some rows of all of them are read as
# any data is, which fixes the levels, centres and knots. That recipe then makes
# each shard's X, as it would for `newdata`.

fit_formula_shards <- function(
  x,
  formulas,
  typed,
  read,
  family,
  options,
  settings
) {
  check_sharded_arguments(x, settings, list(se = typed$se), family)
  check_shard_formulas(formulas, typed)
  workers <- new_workers(x$cluster)
  on.exit(release_workers(workers))
  fit_model(settings, function() {
    rows <- sample_shards(x, workers, formulas, typed)
    some <- call_design(read(rows), family, options)
    reader <- shard_reader(some, settings)
    as_xy <- list(
      load = xy_loader(x$load, reader),
      as_is = seq_len(some$predictors$count)
    )
    threads <- settings$arguments$threads
    design <- sharded_design(
      replace(x, names(as_xy), as_xy),
      workers,
      family,
      some$intercept,
      FALSE,
      threads
    )
    named <- c(
      "names",
      "given_names",
      "labels",
      "source",
      "term_labels",
      "may_be_zero"
    )
    design$predictors[named] <- some$predictors[named]
    told <- c("levels", "binary_levels", "event", "notes", "counted_by")
    design$outcome[told] <- some$outcome[told]
    design$formula <- some$formula
    design$record <- \() list(recipe = reader$read)
    design$notes <- dropped_text(design$dropped, "a variable of the model")
    design$shards$reference <- shard_reference(x)
    design
  })
}

check_shard_formulas <- function(formulas, typed) {
  scope <- environment(formulas$mu)
  lacking <- c(
    "group-level terms" = has_groups(formulas$mu),
    "smooths or `car()`" = length(
      split_specials(formulas$mu[[3]], scope)$specials
    ) >
      0,
    "second formula" = length(formulas$dpars) > 0,
    "`se()`, censoring or truncation" = call_name(formulas$mu[[2]]) == "Surv" ||
      !all(names(formulas$additions) %in% c("weights", "trials")),
    "`subset`" = !is.null(typed$subset)
  )
  if (any(lacking)) {
    abort_input(
      "A fit to `sharded_data()` takes no {what}.",
      if (lacking[["`subset`"]]) "Leave those rows out in `load`.",
      what = names(which(lacking))[[1]]
    )
  }
}

# As much of a fit as reads rows, with the recipe as it was `read` too.
shard_reader <- function(design, settings) {
  read <- design$record()$recipe
  for (name in read$fixed) {
    abort_input(
      "`{name}` cannot be computed a shard at a time: it depends on other rows,
       or is not in the data.",
      "Make it a column in `load`.",
      name = name
    )
  }
  design$record <- \() list(recipe = read)
  model <- list(
    family = design$family$name,
    link = design$family$link,
    levels = design$outcome$levels
  )
  settings$keep_data <- FALSE
  recipe <- complete_record(design, settings)$recipe
  list(model = model, recipe = recipe, read = read)
}

# It travels to the workers, so it must hold nothing else.
xy_loader <- function(load, reader) {
  force(load)
  force(reader)
  \(shard) table_as_xy(check_table(load(shard)), reader)
}

# As `load` gives them for a matrix fit, with the count of the rows `dropped`.
table_as_xy <- function(table, reader) {
  source <- counted_source(reader, table)
  no_rows <- list(X = matrix(0, 0, 0), y = numeric())
  if (is.null(source)) {
    return(no_rows)
  }
  cases <- source_cases(reader, source, list(), c("y", "weights", "spread"))
  dropped <- source$count - cases$count
  if (
    dropped > 0 &&
      !isTRUE(reader$recipe$na_action %in% c("na.omit", "na.exclude"))
  ) {
    check_complete(cases)
  }
  if (cases$count == 0) {
    return(structure(no_rows, dropped = dropped))
  }
  predictors <- cases$predictors
  x <- predictors$sparse %||% predictors$blocks[[1]]
  if (predictors$skip == 1) {
    x <- x[, -1, drop = FALSE]
  }
  dimnames(x) <- list(NULL, make.unique(predictors$given_names))
  parts <- list(
    X = x,
    y = shard_outcome(cases, reader),
    weights = cases$response$weights %||%
      if (!is.null(reader$recipe$expressions[["(weights)"]])) {
        rep(1, cases$count)
      },
    offset = cases$linear_predictors[[1]]$offset
  )
  structure(parts, dropped = dropped)
}

# A table's rows that have weight, or NULL. As in a fit, the rest are not read.
counted_source <- function(fit, table) {
  source <- if (nrow(table) > 0) read_source(fit, table)
  if (is.null(source) || is.null(fit$recipe$expressions[["(weights)"]])) {
    return(source)
  }
  rows <- which(!source_value(fit, source, "(weights)") %in% 0)
  if (length(rows) > 0) some_rows(fit, table, rows)
}

some_rows <- function(fit, table, rows) {
  replace(read_source(fit, take_rows(table, rows)), "numbers", list(rows))
}

# In one form for all shards.
shard_outcome <- function(cases, reader) {
  response <- cases$response
  family <- fitted_family(reader)
  if (has_trials(family)) {
    trials <- response$trials %||% 1
    successes <- round(response$y * trials)
    return(cbind(successes, trials - successes))
  }
  levels <- reader$model$levels
  if (is.null(levels)) {
    return(cases$given_y)
  }
  factor(levels[response$y + 1], levels, ordered = is_ordinal(family))
}

check_table <- function(table) {
  if (!is.data.frame(table)) {
    abort_input(
      "With a formula, `load` must return a data frame, not {what}.",
      what = if (is.null(table)) "NULL" else paste("a", class(table)[[1]])
    )
  }
  table
}
