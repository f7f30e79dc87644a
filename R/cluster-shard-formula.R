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
      with_reference(call_design(read(sample$table), family, options))
    )
    check_passes(x, settings, design$family, design)
    reader <- shard_reader(design, settings, length(x$shards))
    reports <- gather_reports(x, workers, reader, settings$arguments$threads)
    with_shards(design, reader, x, workers, reports)
  })
}

# A shard reports all of a stratum's events if they are no more than this.
min_risk_rows <- 200

# As much of a fit as reads rows, with the recipe as it was `read` too, the
# sample's `nesting`, and the `most` of a shard's `risk_set()`.
shard_reader <- function(design, settings, shards) {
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
    baseline = if (family$hazards) list(strata = design$strata),
    reference = family$reference
  )
  settings$keep_data <- FALSE
  list(
    model = model,
    recipe = complete_record(design, settings)$recipe,
    read = read,
    most_at_risk = max(
      max_sampled_rows %/% (shards * max(length(design$strata), 1)),
      min_risk_rows
    ),
    nesting = if (length(design$groupings) > 0) {
      nesting(design$groupings, design$groups, design$kept, family)
    }
  )
}

# The sample's `design`, with what is true of all the rows. Its `shards` also
# have their `risk_set`, and the summaries of their `dpar_columns`.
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
  shards$risk_set <- if (design$family$hazards) {
    join_risk_sets(lapply(filled, `[[`, "risk_set"))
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
