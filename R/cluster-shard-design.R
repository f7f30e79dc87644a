# The design of sharded data, from the workers' reports on its shards.

# As new_design() makes it, but with no rows. Its `shards` holds:
#   workers, count  who has the shards, and how many there are
#   statistics      of all the rows; see R/data-statistics.R
#   totals          of all the rows; see R/data-core.R
#   codes           for each shard, the response for each of its own levels
#   identity        for a checkpoint
sharded_design <- function(x, workers, family, intercept, stan_names, threads) {
  reports <- gather_reports(x, workers, family, threads)
  filled <- Filter(length, reports)
  if (length(filled) == 0) {
    abort_input("No shard has a row with weight, which leaves nothing to fit.")
  }
  first <- filled[[1]]
  for (report in filled[-1]) {
    check_same_columns(report, first)
    check_same_times(report, first)
    check_same_form(report, first)
  }
  check_same_codings(filled, x$as_is)
  total <- \(name) sum(field_of(filled, name))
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
  design <- list(
    predictors = predictors,
    count = 0,
    response = list(),
    outcome = outcome,
    linear_predictors = linear_predictors(family, outcome$levels, offset),
    family = family,
    intercept = intercept,
    stan_names = stan_names,
    dropped = as_count(sum(as.double(unlist(lapply(
      reports,
      attr,
      "dropped"
    ))))),
    record = \() shard_record(filled)
  )
  design$shards <- list(
    workers = workers,
    count = length(reports),
    statistics = c(joined$statistics, join_columns(filled, outcome)),
    totals = sapply(c("rows", "weight", "entries"), total, simplify = FALSE),
    codes = replace(
      vector("list", length(reports)),
      lengths(reports) > 0,
      joined$codes
    ),
    identity = join_identities(filled)
  )
  design
}

# One for each shard, in order, and an empty list for one with no rows.
gather_reports <- function(x, workers, family, threads) {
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
        family = family[c("name", "link")],
        keep = !is.null(x$cluster),
        threads = threads
      )
    })
  )
  seconds <- clock() - started
  if (is.null(x$cluster) && seconds > 2 && !is_linear_model(family)) {
    inform(
      "shard",
      "Reading the shards took {signif(seconds, 2)} s, and the fit reads them a
       few dozen times.",
      seconds = seconds
    )
  }
  do.call(c, reports)[order(unlist(portions))]
}

join_columns <- function(reports, outcome) {
  as_trials <- identical(outcome$counted_by, "weights")
  columns <- lapply(reports, function(report) {
    statistics <- report$statistics
    (if (as_trials) statistics$unweighted_columns) %||% statistics$columns
  })
  rows <- field_of(reports, "rows")
  frequencies <- field_of(reports, "frequency")
  statistics <- \(name) lapply(reports, `[[`, c("statistics", name))
  list(
    columns = join_summaries(columns, if (as_trials) rows else frequencies),
    net = join_summaries(statistics("net"), frequencies),
    offset = join_offsets(statistics("offset"), field_of(reports, "weight"))
  )
}

# This and join_labels() return the `outcome` without its rows, its part of the
# `statistics`, and each shard's `codes`.
join_outcomes <- function(reports) {
  join <- function(name, weight) {
    summaries <- lapply(reports, `[[`, c("statistics", name))
    join_summaries(summaries, field_of(reports, weight))
  }
  outcome <- reports[[1]]$outcome
  counted_by <- lapply(reports, \(report) report$outcome$counted_by)
  outcome$counted_by <- unlist(counted_by)[1]
  list(
    outcome = outcome,
    statistics = list(
      y = join("y", "frequency"),
      weighted_y = join("weighted_y", "weight")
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
