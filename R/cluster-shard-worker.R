# The tasks of a process that has shards. See R/cluster-master.R.

# R frees a shard only when it next collects, which may be several shards on.
bytes_between_collections <- 5e7

# Returns a report on each. A worker of a cluster is told to `keep` the rows.
read_shards <- function(
  worker,
  shards,
  numbers,
  labels,
  load,
  reader,
  keep,
  threads
) {
  worker$load <- load
  worker$reader <- reader
  worker$given_threads <- threads
  worker$threads <- worker_threads(threads, NULL)
  worker$heat <- new_heat_log()
  worker$shards <- list()
  lapply(seq_along(shards), function(i) {
    collect_garbage(worker)
    read <- read_shard(load, shards[[i]], labels[[i]], reader)
    if (length(read) == 0) {
      return(read)
    }
    report <- shard_report(read, labels[[i]], reader, worker$threads)
    worker$garbage <- sum(worker$garbage, if (!keep) 8 * report$entries)
    claim_memory(worker, "loaded", keep * report$entries)
    held <- c(
      report[c("label", "identity", "entries")],
      list(
        shard = shards[[i]],
        number = numbers[[i]],
        rows = if (keep) read[c("fixed", "data")]
      )
    )
    # With this frame as its parent, it would hold on to the rows.
    worker$shards[[length(worker$shards) + 1]] <- list2env(
      held,
      parent = emptyenv()
    )
    structure(report, dropped = attr(read, "dropped"))
  })
}

# A worker keeps its shards as they were `loaded`, and `packed` for its CPU.
claim_memory <- function(worker, use, entries) {
  worker[[use]] <- sum(worker[[use]], 8 * entries)
  check_memory(
    sum(worker$loaded, worker$packed),
    "One worker's shards",
    "Add machines, or leave `cluster` out to read one shard at a time."
  )
}

collect_garbage <- function(worker) {
  if (sum(worker$garbage) > bytes_between_collections) {
    worker$garbage <- 0
    gc()
  }
}

# What `load` has to say was said the first time.
reload <- function(worker, held) {
  collect_garbage(worker)
  worker$garbage <- sum(worker$garbage, 8 * held$entries)
  read <- suppressMessages(suppressWarnings(
    read_shard(worker$load, held$shard, held$label, worker$reader)
  ))
  if (
    length(read) == 0 ||
      !identical(shard_identity(read, worker$threads), held$identity)
  ) {
    abort_input(
      "`load` gave other rows for {label} than it did at first.",
      "It is called many times. Leave the files alone during the fit, and set a
       seed for each shard if it draws random numbers.",
      label = held$label
    )
  }
  read[c("fixed", "data")]
}

take_local_rank <- function(worker, layout, local_ranks) {
  worker$layout <- layout$data
  worker$family <- with_limits(fitted_family(worker$reader), layout$limits)
  worker$local_rank <- local_ranks[[worker$number]]
  worker$threads <- worker_threads(worker$given_threads, worker$local_rank)
}

# Its `data`, and the same with mu's `fixed` columns alone.
standardised_shard <- function(worker, held) {
  standardised <- function(data) {
    # It has only the fields that its own rows need.
    composition <- data$family$composition
    data[names(worker$layout)] <- worker$layout
    data$family$composition <- composition
    if (!is.null(held$codes)) {
      data$response <- held$codes[data$response + 1]
    }
    data
  }
  lapply(held$rows %||% reload(worker, held), standardised)
}

reduced_shard <- function(worker, held) {
  data <- standardised_shard(worker, held)$data
  data <- reduce_data(data, worker$family, worker$threads, whole = FALSE)$data
  with_baseline_columns(by_censoring(data))
}

# With `as_trials`, some shard has proportions, and no weight is a frequency.
measure_shards <- function(
  worker,
  layout,
  codes,
  plan,
  as_trials,
  local_ranks
) {
  take_local_rank(worker, layout, local_ranks)
  add <- function(sums, held) {
    held$codes <- codes[[held$number]]
    rows <- standardised_shard(worker, held)
    rows$fixed["frequencies"] <- list(if (!as_trials) rows$fixed$frequencies)
    add_sums(sums, spread_sums(rows$fixed, plan, worker$threads, rows$data))
  }
  Reduce(add, worker$shards, NULL)
}

triangulate_shards <- function(worker, layout, local_ranks) {
  take_local_rank(worker, layout, local_ranks)
  add <- function(triangle, held) {
    data <- standardised_shard(worker, held)$data
    join_triangles(list(triangle, cpp_triangular_rows(data, worker$threads)))
  }
  Reduce(add, worker$shards, NULL)
}

# Chooses a place, and puts there the shards that are kept. Returns the split.
place_shards <- function(worker, layout, request, local_ranks, limits) {
  if (length(worker$shards) == 0) {
    return(NULL)
  }
  take_local_rank(worker, layout, local_ranks)
  request$local_rank <- worker$local_rank
  entries <- sum(vapply(worker$shards, \(held) held$entries, 0))
  run_somewhere(request, worker$threads, function(place) {
    release_shards(worker)
    worker$holding <- cpp_open_holding(worker$threads)
    worker$devices <- place$devices
    split <- join_splits(lapply(worker$shards, function(held) {
      place_shard(worker, held, place, held$entries / entries)
    }))
    if (length(place$targets) > 0) {
      note_overflow(split)
    }
    worker$pacer <- new_pacer(place, limits, worker$heat)
    split
  })
}

# Shards that are kept share the devices' memory, each taking its `part`.
place_shard <- function(worker, held, place, part) {
  data <- reduced_shard(worker, held)
  place <- split_rows(place, data, if (is.null(held$rows)) 1 else part)
  test_kernels(data, place)
  held$targets <- place$targets
  held$slot <- if (!is.null(held$rows)) {
    on_host <- sum(place$split$rows[place$split$backend == "native"])
    claim_memory(
      worker,
      "packed",
      stored_entries(data) * on_host / fitted_rows(data)
    )
    cpp_hold_shard(worker$holding, data, place$targets)
  }
  place$split
}

release_shards <- function(worker) {
  if (!is.null(worker$holding)) {
    cpp_close_holding(worker$holding)
  }
  worker$holding <- worker$packed <- NULL
}

renew_contexts <- function(worker) {
  release_shards(worker)
  forget_contexts(worker$devices)
}

# `question` is from src/r_remote.cpp. Returns the `answer` for all the worker's
# shards, and how hot the work has been.
ask_shards <- function(worker, question) {
  answer <- NULL
  for (held in worker$shards) {
    own <- if (is.null(held$slot)) {
      ask_reloaded(worker, held, question)
    } else {
      worker$pacer(function(pace) {
        cpp_ask_shard(worker$holding, held$slot, question, pace)
      })
    }
    answer <- join_answers(answer, own, question)
  }
  list(answer = answer, peak = worker$heat$peak, paused = worker$heat$paused)
}

ask_reloaded <- function(worker, held, question) {
  data <- reduced_shard(worker, held)
  holding <- cpp_open_holding(worker$threads)
  on.exit(cpp_close_holding(holding))
  on_device <- question$kind == "loaded" && length(held$targets) > 0
  slot <- cpp_hold_shard(holding, data, if (on_device) held$targets)
  worker$pacer(\(pace) cpp_ask_shard(holding, slot, question, pace))
}

# Sums add up. Of constraints, the nearest are kept.
join_answers <- function(a, b, question) {
  if (is.null(a) || is.null(b)) {
    return(a %||% b)
  }
  if (question$kind != "constraints") {
    return(a + b)
  }
  constraints <- cbind(a, b)
  nearest <- order(colSums(constraints * c(question$points, 1)))
  constraints[, utils::head(nearest, question$count), drop = FALSE]
}
