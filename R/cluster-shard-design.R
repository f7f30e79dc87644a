# The design of sharded data, from the workers' reports on its shards.

# As new_design() makes it, but with no rows, and with `shards_of()` them.
sharded_design <- function(x, workers, family, intercept, stan_names, threads) {
  reports <- gather_reports(x, workers, matrix_reader(family), threads)
  filled <- Filter(length, reports)
  first <- filled[[1]]
  for (report in filled[-1]) {
    check_same_columns(report, first)
    check_same_times(report, first)
    check_same_form(report, first)
  }
  check_same_codings(filled, x$as_is)
  joined <- if (first$form %in% label_forms) {
    join_labels(filled, family)
  } else {
    join_outcomes(filled)
  }
  outcome <- joined$outcome
  offset <- if (any(field_of(filled, "has_offset"))) numeric()
  outcome$total_weight <- sum(field_of(filled, c("outcome", "total_weight")))
  predictors <- c(first$predictors, list(blocks = list(), rows = 0))
  predictors$may_be_zero <- Reduce(
    `|`,
    lapply(filled, \(report) report$predictors$may_be_zero)
  )
  list(
    predictors = predictors,
    count = 0,
    response = list(),
    outcome = outcome,
    linear_predictors = linear_predictors(family, outcome$levels, offset),
    family = family,
    intercept = intercept,
    stan_names = stan_names,
    record = \() shard_record(filled),
    shards = shards_of(x, workers, reports, joined)
  )
}

# `joined` is from `join_outcomes()` or `join_labels()`. Returns:
#   workers, count  who has the shards, and how many there are
#   reference       to the `sharded_data()`, for the fit
#   statistics      of all the rows; see R/data-statistics.R
#   totals          of all the rows; see R/data-core.R
#   codes           for each shard, the response for each of its own levels
#   identity        for a checkpoint
shards_of <- function(x, workers, reports, joined) {
  filled <- Filter(length, reports)
  total <- \(name) sum(field_of(filled, name))
  list(
    workers = workers,
    count = length(reports),
    reference = shard_reference(x),
    statistics = c(joined$statistics, join_columns(filled, joined$outcome)),
    totals = sapply(c("rows", "weight", "entries"), total, simplify = FALSE),
    codes = replace(
      vector("list", length(reports)),
      lengths(reports) > 0,
      joined$codes
    ),
    identity = join_identities(filled)
  )
}

# One for each shard, in order, and an empty list for one with no rows.
gather_reports <- function(x, workers, reader, threads) {
  labels <- shard_labels(x$shards)
  portions <- share_out(length(labels), workers)
  started <- clock()
  reports <- start_workers(
    workers,
    "read_shards",
    lapply(portions, function(numbers) {
      list(
        shards = lapply(numbers, \(i) x$shards[[i]]),
        numbers = numbers,
        labels = labels[numbers],
        load = x$load,
        reader = reader,
        keep = !is.null(x$cluster),
        threads = threads
      )
    })
  )
  seconds <- clock() - started
  linear <- is_linear_model(fitted_family(reader))
  if (is.null(x$cluster) && seconds > 2 && !linear) {
    inform(
      "shard",
      "Reading the shards took {signif(seconds, 2)} s, and the fit reads them a
       few dozen times.",
      seconds = seconds
    )
  }
  reports <- do.call(c, reports)[order(unlist(portions))]
  if (all(lengths(reports) == 0)) {
    abort_input("No shard has a row with weight, which leaves nothing to fit.")
  }
  reports
}

join_columns <- function(reports, outcome) {
  as_trials <- identical(outcome$counted_by, "weights")
  columns <- lapply(reports, function(report) {
    statistics <- report$statistics
    (if (as_trials) statistics$unweighted_columns) %||% statistics$columns
  })
  counts <- field_of(reports, if (as_trials) "rows" else "frequency")
  ordinary <- ordinary_reports(reports)
  offsets <- lapply(ordinary, `[[`, c("statistics", "offset"))
  list(
    columns = join_summaries(columns, counts),
    net = join_statistic(ordinary, "net", "frequency"),
    offset = join_offsets(offsets, field_of(ordinary, "weight"))
  )
}

join_statistic <- function(reports, name, weight) {
  summaries <- lapply(reports, `[[`, c("statistics", name))
  join_summaries(summaries, field_of(reports, weight))
}

# Of a mixture, the response's statistics are those of its ordinary rows.
ordinary_reports <- function(reports) {
  weighed <- lapply(reports, function(report) {
    ordinary <- report$statistics$specials[1]
    if (!is.null(ordinary)) {
      report[c("frequency", "weight")] <- ordinary
    }
    report
  })
  Filter(\(report) report$weight > 0, weighed)
}

# The sum of the vectors that the reports have there, or NULL.
sum_of <- function(reports, path) {
  Reduce(`+`, Filter(length, lapply(reports, `[[`, path)))
}

# This and join_labels() return the `outcome` without its rows, its part of the
# `statistics`, and each shard's `codes`.
join_outcomes <- function(reports) {
  ordinary <- ordinary_reports(reports)
  outcome <- reports[[1]]$outcome
  counted_by <- lapply(reports, \(report) report$outcome$counted_by)
  outcome$counted_by <- unlist(counted_by)[1]
  list(
    outcome = outcome,
    statistics = list(
      y = join_statistic(ordinary, "y", "frequency"),
      weighted_y = join_statistic(ordinary, "weighted_y", "weight"),
      counts = sum_of(reports, c("statistics", "counts")),
      specials = sum_of(reports, c("statistics", "specials"))
    ),
    codes = list(NULL)
  )
}

join_identities <- function(reports) {
  hashed <- function(name) {
    text <- enc2utf8(toString(field_of(reports, c("identity", name))))
    hash_of(as.integer(charToRaw(text)))
  }
  rows <- field_of(reports, c("identity", "rows"))
  names <- c("predictors", "outcome", "weights", "offset")
  c(
    list(rows = sum(as.double(rows)), sharding = hash_of(rows)),
    sapply(names, hashed, simplify = FALSE)
  )
}

shard_record <- function(reports) {
  extras <- setdiff(reports[[1]]$given, "y")
  list(
    recipe = list(
      expressions = sapply(c("y", sprintf("(%s)", extras)), as.name),
      column_names = reports[[1]]$predictors$names,
      prototypes = reports[[1]]$prototypes
    )
  )
}
