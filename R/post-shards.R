# What follows a fit, over shards: each worker takes its own, one at a time.

# As `with_input()`: it lasts while the fit does, and is not saved.
shard_reference <- function(shards) {
  key <- new.env(parent = emptyenv())
  list(key = key, reference = rlang::new_weakref(key, shards))
}

# The `sharded_data()` whose rows are asked about, or NULL.
asked_shards <- function(fit, given) {
  if (!is.null(given) || !is_sharded_fit(fit)) {
    return(if (is_sharded(given)) given)
  }
  own <- if (!is.null(fit$shards)) rlang::wref_value(fit$shards$reference)
  own %||%
    abort_input(
      "A saved fit does not hold its `sharded_data()`.",
      "Give that again, as `data` or as `newdata`."
    )
}

# The values of `task(job, source, ...)` for each shard that has rows, in order.
# With `fitted`, those are the rows that a fit would use.
over_shards <- function(job, shards, task, fitted, ...) {
  refuse_unused(
    job$given[setdiff(
      names(job$given),
      c("re.form", "dpar", "allow_new_levels")
    )],
    "work on shards"
  )
  workers <- new_workers(shards$cluster)
  on.exit(release_workers(workers))
  labels <- shard_labels(shards$shards)
  portions <- share_out(length(labels), workers)
  job$fit[c("data", "shards", "state", "imputations")] <- NULL
  orders <- lapply(portions, function(numbers) {
    list(
      job = job,
      own = lapply(numbers, \(i) shards$shards[[i]]),
      labels = labels[numbers],
      load = shards$load
    )
  })
  start_workers(workers, "receive_values", orders)
  arguments <- list(task, fitted, list(...), workers$local_ranks)
  answers <- call_workers(workers, "answer_own_shards", arguments)
  answers <- Filter(length, do.call(c, answers)[order(unlist(portions))])
  if (length(answers) == 0) {
    abort_input("No shard has a row.")
  }
  if (fitted) {
    check_fitted_shards(job$fit, answers)
  }
  lapply(answers, `[[`, "value")
}

# A fit of format 1 knows only how many rows it had.
check_fitted_shards <- function(fit, answers) {
  now <- join_identities(answers)
  then <- fit$model$shard_identity %||% list(rows = fit$info$rows)
  differs <- !unlist(Map(`==`, then, now[names(then)]))
  if (any(differs)) {
    abort_input(
      "These shards differ from the fit's in their {what}.",
      "Fit the model again, or give the same shards as before.",
      what = names(which(differs))[[1]]
    )
  }
}

answer_own_shards <- function(worker, task, fitted, arguments, local_ranks) {
  job <- worker$job
  job$local_rank <- local_ranks[[worker$number]]
  job$threads <- worker_threads(job$given_threads, job$local_rank)
  answer <- function(shard, label) {
    collect_garbage(worker)
    in_shard(label, {
      loaded <- tryCatch(worker$load(shard), error = abort_loading)
      worker$garbage <- sum(worker$garbage, utils::object.size(loaded))
      rows <- shard_source(job, loaded, fitted)
      if (!is.null(rows)) {
        list(
          value = do.call(task, c(rows, arguments)),
          identity = if (fitted) {
            read <- suppressWarnings(read_shard(
              identity,
              loaded,
              label,
              job$fit
            ))
            shard_identity(read, job$threads)
          }
        )
      }
    })
  }
  Map(answer, worker$own, worker$labels)
}

# The `job`, with what a matrix fit's shard gives for each row, and the
# `source`.
shard_source <- function(job, loaded, fitted) {
  fit <- job$fit
  if (is_formula_fit(fit)) {
    table <- check_table(loaded)
    given <- list()
  } else {
    given <- name_parts(loaded)
    table <- given$X
    given <- Filter(
      Negate(is.null),
      given[if (fitted) shard_parts[-1] else "offset"]
    )
  }
  if (NROW(table) == 0) {
    return(NULL)
  }
  by_column <- fitted && is_formula_fit(fit)
  source <- if (by_column) {
    counted_source(fit, table)
  } else {
    read_source(fit, table)
  }
  if (source$count == 0) {
    return(NULL)
  }
  if (fitted) {
    rows <- fitted_places(fit, source, given)
    given <- lapply(given, take_rows, rows)
    if (length(rows) < source$count) {
      source <- if (length(rows) > 0) {
        some_rows(fit, table, source$numbers[rows])
      }
    }
  }
  job$given[names(given)] <- given
  if (!is.null(source)) list(job = job, source = source)
}

# Of the rows that have no NA, and some weight and trials.
fitted_places <- function(fit, source, given) {
  cases <- source_cases(fit, source, given, c("y", "weights", "spread"))
  counted <- row_weights(cases$response, c("weights", "trials")) %||% 1
  (cases$complete %||% seq_len(source$count))[rep_len(counted > 0, cases$count)]
}

# As `prediction_sums()`. Groups are matched by their values.
sums_over_shards <- function(job, shards, by, weights, fitted) {
  named <- \(x) is.null(x) || is.character(x)
  if (!named(by) || !named(weights)) {
    abort_input("With `sharded_data()`, `by` and `weights` must name columns.")
  }
  if (
    !is.null(job$level_seed) &&
      length(chosen_groupings(job$fit, job$given$re.form)) > 0
  ) {
    # A new level's effects would differ from shard to shard.
    job$given$allow_new_levels <- FALSE
  }
  parts <- over_shards(
    job,
    shards,
    "shard_sums",
    fitted,
    by = by,
    weights = weights,
    own = fitted
  )
  sums <- do.call(
    cbind,
    lapply(parts, \(one) matrix(one$sums, ncol = length(one$totals)))
  )
  totals <- field_of(parts, "totals")
  groups <- if (!is.null(by)) {
    keys <- lapply(stats::setNames(nm = by), function(name) {
      join <- \(x, y) joined_column(x, y, name, c("one shard", "another"))
      Reduce(join, lapply(parts, `[[`, c("keys", name)))
    })
    source_groups(list(count = length(totals)), keys, "by")
  }
  places <- as.integer(groups %||% rep(1, length(totals)))
  list(
    sums = t(rowsum(t(sums), places)),
    totals = c(rowsum(totals, places)),
    labels = levels(groups)
  )
}

shard_sums <- function(job, source, by, weights, own) {
  source$columns <- c(
    source$columns,
    if (!is.null(source$X) && !isS4(source$X)) as.data.frame(source$X)
  )
  if (own && is.null(weights)) {
    needs <- c("weights", if (has_trials(fitted_family(job$fit))) "spread")
    response <- source_cases(job$fit, source, job$given, needs)$response
    weights <- row_weights(response, c("weights", "trials"))
  }
  job$given[c("y", "weights")] <- NULL
  keys <- if (!is.null(by)) {
    source$columns[vapply(by, check_choice, "", "by", names(source$columns))]
  }
  sums <- prediction_sums(job, source, keys, weights)
  first <- match(seq_along(sums$labels), as.integer(sums$groups))
  c(sums[c("sums", "totals")], list(keys = lapply(keys, take_rows, first)))
}

loo_shards <- function(fit, data, save_psis, k_threshold) {
  if (!is_sharded_fit(fit)) {
    refuse_unused(list(data = data), "`loo()` of a fit that is not to shards")
    return(NULL)
  }
  given <- list(
    save_psis = if (!isFALSE(save_psis)) save_psis,
    k_threshold = k_threshold
  )
  refuse_unused(given, "`loo()` on shards")
  asked_shards(fit, data) %||%
    abort_argument("data", "the fit's `sharded_data()`", data)
}

# `leave_out_figures()` of all rows, and a `hash` of their outcomes.
loo_over_shards <- function(job, shards, r_eff) {
  if (any(r_eff != r_eff[[1]])) {
    abort_input("On shards, `r_eff` must be one number.")
  }
  parts <- over_shards(job, shards, "shard_loo", TRUE, r_eff = r_eff[[1]])
  weights <- lapply(parts, \(one) one$weights %||% rep(1, length(one$y)))
  other <- if ("censored" %in% job$fit$model$limits) field_of(parts, "other")
  y <- field_of(parts, "y")
  list(
    figures = do.call(cbind, lapply(parts, `[[`, "figures")),
    hash = comparable_hash(job$fit, y, unlist(weights), other)
  )
}

shard_loo <- function(job, source, r_eff) {
  cases <- source_cases(job$fit, source, job$given, c("y", "weights", "spread"))
  list(
    figures = leave_out_figures(job, cases, rep(r_eff, cases$count)),
    y = comparable_outcome(cases, job$fit),
    other = cases$outcome$ends$other,
    weights = cases$response$weights
  )
}
