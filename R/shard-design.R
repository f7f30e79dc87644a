# The design of sharded data, from the workers' reports on its shards.

# As new_design() makes it, but with one made-up row. Its `shards` holds:
#   crew, count     who has the shards, and how many there are
#   census, totals  of all the rows; see R/census.R and R/data.R
#   codes           for each shard, the response for each of its own levels
#   identity        for a checkpoint
sharded_design <- function(x, crew, family, intercept, stan_names, threads) {
  reports <- gather_reports(x, crew, family, threads)
  filled <- Filter(length, reports)
  if (length(filled) == 0) {
    abort_input("No shard has a row with weight, which leaves nothing to fit.")
  }
  first <- filled[[1]]
  for (report in filled[-1]) {
    check_same_columns(report, first)
    check_same_form(report, first)
  }
  total <- \(name) sum(field_of(filled, name))
  joined <- if (first$form %in% label_forms) {
    join_labels(filled, family)
  } else {
    join_outcomes(filled)
  }
  outcome <- joined$outcome
  outcome$response <- 0
  outcome$offset <- if (any(field_of(filled, "has_offset"))) 0
  outcome$total_weight <- sum(field_of(filled, c("outcome", "total_weight")))
  predictors <- c(
    first$predictors,
    list(blocks = list(numeric(first$predictors$count)), skip = 0, rows = 1)
  )
  predictors$may_be_zero <- Reduce(
    `|`,
    lapply(filled, \(report) report$predictors$may_be_zero)
  )
  design <- list(
    predictors = predictors,
    outcome = outcome,
    family = family,
    intercept = intercept,
    stan_names = stan_names,
    record = \() shard_record(filled)
  )
  design$shards <- list(
    crew = crew,
    count = length(reports),
    family = family[c("name", "link")],
    census = c(joined$census, join_columns(filled, outcome)),
    totals = sapply(c("rows", "weight", "entries"), total, simplify = FALSE),
    codes = replace(
      lapply(reports, \(x) NULL),
      lengths(reports) > 0,
      joined$codes
    ),
    identity = join_identities(filled)
  )
  design
}

field_of <- function(reports, path) unlist(lapply(reports, `[[`, path))

# One for each shard, in order, and NULL for one that is empty.
gather_reports <- function(x, crew, family, threads) {
  labels <- shard_labels(x$shards)
  hands <- deal(length(labels), crew)
  started <- clock()
  reports <- start_crew(
    crew,
    "read_shards",
    lapply(hands, function(numbers) {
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
  do.call(c, reports)[order(unlist(hands))]
}

check_same_columns <- function(report, first) {
  ours <- report$predictors$given_names
  theirs <- first$predictors$given_names
  only <- function(a, b, report) {
    extra <- setdiff(a[nzchar(a)], b)
    if (length(extra) > 0) paste("only", report$label, "has", value_text(extra))
  }
  why <- if (!identical(ours, theirs)) {
    c(only(theirs, ours, first), only(ours, theirs, report)) %||%
      if (length(ours) != length(theirs)) {
        sprintf("they have %d and %d", length(theirs), length(ours))
      } else {
        j <- which.max(!mapply(identical, ours, theirs))
        sprintf(
          "column %d is %s in one and %s in the other",
          j,
          value_text(theirs[[j]]),
          value_text(ours[[j]])
        )
      }
  } else if (!identical(time_units(report), time_units(first))) {
    "they hold dates or times in different types or units"
  }
  if (!is.null(why)) {
    abort_input(
      "The columns of {a} and {b} differ: {why}.",
      "Make `load` give every shard the same columns, in the same order. Before
       `model.matrix()`, give each factor all its `levels`.",
      a = first$label,
      b = report$label,
      why = paste(why, collapse = "; ")
    )
  }
}

time_units <- function(report) {
  lapply(report$prototypes, \(x) c(class(x)[[1]], attr(x, "units")))
}

check_same_form <- function(report, first) {
  if (report$form != first$form) {
    abort_input(
      "`y` is {first$form} in {first$label}, and {report$form} in
       {report$label}.",
      "Make `load` give it one type.",
      first = first,
      report = report
    )
  }
}

join_columns <- function(reports, outcome) {
  as_trials <- identical(outcome$trials, "weights")
  columns <- lapply(reports, function(report) {
    census <- report$census
    (if (as_trials) census$unweighted_columns) %||% census$columns
  })
  rows <- field_of(reports, "rows")
  list(
    columns = join_summaries(
      columns,
      if (as_trials) rows else field_of(reports, "frequency")
    ),
    offset = join_offsets(lapply(reports, `[[`, c("census", "offset")), rows)
  )
}

# This and the next return the `outcome` without its rows, its part of the
# `census`, and each shard's `codes`.
join_outcomes <- function(reports) {
  join <- function(name, weight) {
    summaries <- lapply(reports, `[[`, c("census", name))
    join_summaries(summaries, field_of(reports, weight))
  }
  outcome <- reports[[1]]$outcome
  outcome$trials <- unlist(lapply(reports, \(x) x$outcome$trials))[1]
  list(
    outcome = outcome,
    census = list(
      y = join("y", "frequency"),
      weighted_y = join("weighted_y", "weight")
    ),
    codes = list(NULL)
  )
}

# The family reads one weighted row for each level that each shard has.
join_labels <- function(reports, family) {
  levels <- lapply(reports, `[[`, c("outcome", "levels"))
  counts <- field_of(reports, c("census", "counts"))
  labels <- unlist(levels)
  y <- switch(
    reports[[1]]$form,
    text = labels,
    logical = as.logical(labels),
    "whole numbers" = as.numeric(labels),
    factor(
      labels,
      all_levels(levels, reports),
      ordered = reports[[1]]$form == "an ordered factor"
    )
  )
  outcome <- as_outcome(
    list(y = y, weights = counts, name = "y"),
    family,
    length(y)
  )
  data <- new_data(as_predictors(NULL, length(y)), outcome, family)
  told <- c("levels", "binary_levels", "event", "notes")
  list(
    outcome = outcome[intersect(told, names(outcome))],
    census = take_census(data, outcome, 1)[c("y", "weighted_y", "counts")],
    codes = unname(split(
      outcome$response,
      rep(seq_along(levels), lengths(levels))
    ))
  )
}

# Those of the shard that has them all or, if each shard's factor was made from
# its own values, as factor() would sort them.
all_levels <- function(levels, reports) {
  longest <- which.max(lengths(levels))
  is_in <- \(own, all) identical(intersect(all, own), own)
  sorted <- sort(unique(unlist(levels)))
  within <- vapply(levels, is_in, NA, levels[[longest]])
  if (all(within)) {
    return(levels[[longest]])
  }
  if (all(vapply(levels, is_in, NA, sorted))) {
    return(sorted)
  }
  other <- which.min(within)
  abort_input(
    "`y` has the levels {value_text(these)} in {a}, and {value_text(those)} in
     {b}.",
    "Make `load` declare the same ones, with `factor(y, levels = )`.",
    these = levels[[longest]],
    those = levels[[other]],
    a = reports[[longest]]$label,
    b = reports[[other]]$label
  )
}

join_identities <- function(reports) {
  hashed <- function(name) {
    text <- enc2utf8(toString(field_of(reports, c("identity", name))))
    hash_of(as.integer(charToRaw(text)))
  }
  names <- c("predictors", "outcome", "weights", "offset")
  c(
    list(rows = sum(as.double(field_of(reports, c("identity", "rows"))))),
    sapply(names, hashed, simplify = FALSE)
  )
}

shard_record <- function(reports) {
  extras <- intersect(c("weights", "offset"), field_of(reports, "given"))
  list(
    recipe = list(
      expressions = sapply(c("y", sprintf("(%s)", extras)), as.name),
      column_names = reports[[1]]$predictors$names,
      prototypes = reports[[1]]$prototypes
    )
  )
}
