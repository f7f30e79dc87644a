# A formula on shards that are data frames. A sample of all their rows is read
# as any data is, which fixes the levels, centres and knots. That recipe then
# reads each shard, as it would `newdata`.

fit_formula_shards <- function(
  x,
  formulas,
  typed,
  read,
  family,
  options,
  settings
) {
  if (!is.null(typed$subset)) {
    abort_input(
      "A fit to `sharded_data()` takes no `subset`.",
      "Leave those rows out in `load`."
    )
  }
  workers <- new_workers(x$cluster)
  on.exit(release_workers(workers))
  fit_model(settings, function() {
    sample <- sample_shards(x, workers, formulas, typed)
    design <- in_sample(
      sample,
      call_design(read(sample$table), family, options)
    )
    check_passes(x, settings, design$family, design)
    reader <- shard_reader(design, settings)
    reports <- gather_reports(x, workers, reader, settings$arguments$threads)
    with_shards(design, reader, x, workers, reports)
  })
}

# As much of a fit as reads rows, with the recipe as it was `read` too, and the
# sample's `nesting`.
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
  family <- design$family
  model <- list(
    family = family$name,
    link = family$link,
    levels = design$outcome$levels,
    baseline = if (family$hazards) list(strata = design$strata)
  )
  settings$keep_data <- FALSE
  list(
    model = model,
    recipe = complete_record(design, settings)$recipe,
    read = read,
    nesting = if (length(design$groupings) > 0) {
      nesting(design$groupings, design$groups, design$kept, family)
    }
  )
}

# The sample's `design`, with what is true of all the rows. Its `shards` also
# have their `events`, and the summaries of their `dpar_columns`.
with_shards <- function(design, reader, x, workers, reports) {
  filled <- Filter(length, reports)
  check_same_codings(filled, x$as_is)
  limits <- unique(field_of(filled, c("outcome", "limits")))
  design$family <- with_limits(fitted_family(reader), limits)
  design$family$baseline <- NULL
  for (name in c("total_weight", "censored")) {
    design$outcome[[name]] <- sum_of(filled, c("outcome", name))
  }
  nested <- Reduce(`&`, lapply(filled, `[[`, "nested"))
  design$nesting <- replace(reader$nesting, !nested, list(not_nested))
  design$dropped <- as_count(sum(as.double(unlist(
    lapply(reports, attr, "dropped")
  ))))
  design$notes <- dropped_text(design$dropped, "a variable of the model")
  design$record <- \() list(recipe = reader$read)

  check_ordinary_rows(
    sum_of(filled, c("statistics", "specials")),
    design$family
  )
  shards <- shards_of(x, workers, reports, join_outcomes(filled))
  shards$events <- if (design$family$hazards) {
    do.call(Map, c(c, lapply(filled, `[[`, "events")))
  }
  shards$dpar_columns <- lapply(
    stats::setNames(nm = names(design$dpars)),
    function(name) {
      summaries <- lapply(filled, `[[`, c("dpar_columns", name))
      join_summaries(summaries, field_of(filled, "frequency"))
    }
  )
  replace(design, "shards", list(shards))
}

# For `read_shard()`. It adds the `dpars`, the `table` of the numbers that were
# read, and for each grouping factor whether it is `nested` as in the sample.
read_table <- function(table, reader) {
  source <- counted_source(reader, table)
  if (is.null(source)) {
    return(list())
  }
  cases <- source_cases(reader, source, list(), c("y", "weights", "spread"))
  dropped <- source$count - cases$count
  if (
    dropped > 0 &&
      !isTRUE(reader$recipe$na_action %in% c("na.omit", "na.exclude"))
  ) {
    check_complete(cases)
  }
  counted <- row_weights(cases$response, c("weights", "trials"))
  cases$kept <- rows_with_weight(counted)
  if (cases$count == 0 || identical(cases$kept, numeric())) {
    return(structure(list(), dropped = dropped))
  }
  design <- fitted_design(reader, cases)
  design$nesting <- reader$nesting
  read <- design[c("predictors", "outcome", "family")]
  read$dpars <- design$dpars
  read$fixed <- new_data(design, design$family, design$intercept)
  read$data <- with_dpar_columns(read$fixed, design$dpars)
  read$data <- with_pooled_terms(read, design)$data
  read$nested <- keep_nesting(reader$nesting, design$groups)
  numbers <- names(Filter(is.numeric, reader$recipe$prototypes))
  read$table <- as_frame(as.list(table)[numbers], .set_row_names(nrow(table)))
  structure(read, dropped = dropped)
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

check_table <- function(table) {
  if (!is.data.frame(table)) {
    abort_input(
      "With a formula, `load` must return a data frame, not {what}.",
      what = if (is.null(table)) "NULL" else paste("a", class(table)[[1]])
    )
  }
  table
}
