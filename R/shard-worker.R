# The tasks of a process that has shards. See R/crew.R.

# R frees a shard only when it next collects, which may be several shards on.
bytes_between_collections <- 5e7

# Returns a report on each. A worker of a cluster is told to `keep` the rows.
read_shards <- function(
  desk,
  shards,
  numbers,
  labels,
  load,
  family,
  keep,
  threads
) {
  desk$load <- load
  desk$family <- check_family(family$name, family$link)
  desk$given_threads <- threads
  desk$threads <- worker_threads(threads, NULL)
  desk$heat <- new_heat_log()
  desk$shards <- list()
  lapply(seq_along(shards), function(i) {
    collect_garbage(desk)
    read <- read_shard(load, shards[[i]], labels[[i]], desk$family)
    if (is.null(read)) {
      return(NULL)
    }
    report <- shard_report(read, labels[[i]], desk$threads)
    desk$garbage <- sum(desk$garbage, if (!keep) 8 * report$entries)
    claim_memory(desk, "loaded", keep * report$entries)
    held <- c(
      report[c("label", "identity", "entries")],
      list(
        shard = shards[[i]],
        number = numbers[[i]],
        data = if (keep) read$data
      )
    )
    # With this frame as its parent, it would hold on to the rows.
    desk$shards[[length(desk$shards) + 1]] <- list2env(
      held,
      parent = emptyenv()
    )
    report
  })
}

# A worker keeps its shards as they were `loaded`, and `packed` for its CPU.
claim_memory <- function(desk, use, entries) {
  desk[[use]] <- sum(desk[[use]], 8 * entries)
  check_memory(
    sum(desk$loaded, desk$packed),
    "One worker's shards",
    "Add machines, or leave `cluster` out to read one shard at a time."
  )
}

collect_garbage <- function(desk) {
  if (sum(desk$garbage) > bytes_between_collections) {
    desk$garbage <- 0
    gc()
  }
}

# What `load` has to say was said the first time.
reload <- function(desk, held) {
  collect_garbage(desk)
  desk$garbage <- sum(desk$garbage, 8 * held$entries)
  read <- suppressMessages(suppressWarnings(
    read_shard(desk$load, held$shard, held$label, desk$family)
  ))
  if (
    is.null(read) ||
      !identical(shard_identity(read, desk$threads), held$identity)
  ) {
    abort_input(
      "`load` gave other rows for {label} than it did at first.",
      "It is called many times. Leave the files alone during the fit, and set a
       seed for each shard if it draws random numbers.",
      label = held$label
    )
  }
  read$data
}

take_seat <- function(desk, layout, seats) {
  desk$layout <- layout
  desk$seat <- seats[[desk$worker]]
  desk$threads <- worker_threads(desk$given_threads, desk$seat)
}

standardised_shard <- function(desk, held) {
  data <- held$data %||% reload(desk, held)
  data[names(desk$layout)] <- desk$layout
  if (!is.null(held$codes)) {
    data$response <- held$codes[data$response + 1]
  }
  data
}

reduced_shard <- function(desk, held) {
  data <- standardised_shard(desk, held)
  reduce_data(data, desk$family, desk$threads, whole = FALSE)$data
}

# With `as_trials`, some shard has proportions, and no weight is a frequency.
measure_shards <- function(desk, layout, codes, plan, as_trials, seats) {
  take_seat(desk, layout, seats)
  add <- function(sums, held) {
    held$codes <- codes[[held$number]]
    data <- standardised_shard(desk, held)
    data["frequencies"] <- list(if (!as_trials) data$frequencies)
    own <- if (!is.null(plan)) spread_sums(data, plan, desk$threads)
    add_sums(sums, c(list(hash = cpp_hash_rows(data, desk$threads)), own))
  }
  Reduce(add, desk$shards, NULL)
}

triangulate_shards <- function(desk, layout, seats) {
  take_seat(desk, layout, seats)
  add <- function(triangle, held) {
    own <- cpp_triangular_rows(standardised_shard(desk, held), desk$threads)
    join_triangles(list(triangle, own))
  }
  Reduce(add, desk$shards, NULL)
}

# Chooses a place, and puts there the shards that are kept. Returns the split.
place_shards <- function(desk, layout, request, seats, limits) {
  if (length(desk$shards) == 0) {
    return(NULL)
  }
  take_seat(desk, layout, seats)
  request$seat <- desk$seat
  entries <- sum(vapply(desk$shards, \(held) held$entries, 0))
  run_somewhere(request, desk$threads, function(place) {
    release_shards(desk)
    desk$holding <- cpp_open_holding(desk$threads)
    desk$devices <- place$devices
    split <- join_splits(lapply(desk$shards, function(held) {
      place_shard(desk, held, place, held$entries / entries)
    }))
    if (length(place$targets) > 0) {
      note_overflow(split)
    }
    desk$pacer <- new_pacer(place, limits, desk$heat)
    split
  })
}

# Shards that are kept share the devices' memory, each taking its `part`.
place_shard <- function(desk, held, place, part) {
  data <- reduced_shard(desk, held)
  place <- split_rows(place, data, if (is.null(held$data)) 1 else part)
  test_kernels(data, place)
  held$targets <- place$targets
  held$slot <- if (!is.null(held$data)) {
    on_host <- sum(place$split$rows[place$split$backend == "native"])
    claim_memory(
      desk,
      "packed",
      stored_entries(data) * on_host / fitted_rows(data)
    )
    cpp_hold_shard(desk$holding, data, place$targets)
  }
  place$split
}

release_shards <- function(desk) {
  if (!is.null(desk$holding)) {
    cpp_close_holding(desk$holding)
  }
  desk$holding <- desk$packed <- NULL
}

renew_contexts <- function(desk) {
  release_shards(desk)
  forget_contexts(desk$devices)
}

# `question` is from src/r_remote.cpp. Returns the `answer` for all the desk's
# shards, and how hot the work has been.
ask_shards <- function(desk, question) {
  answer <- NULL
  for (held in desk$shards) {
    own <- if (is.null(held$slot)) {
      ask_reloaded(desk, held, question)
    } else {
      desk$pacer(\(pace) cpp_ask_shard(desk$holding, held$slot, question, pace))
    }
    answer <- join_answers(answer, own, question)
  }
  list(answer = answer, peak = desk$heat$peak, paused = desk$heat$paused)
}

ask_reloaded <- function(desk, held, question) {
  data <- reduced_shard(desk, held)
  holding <- cpp_open_holding(desk$threads)
  on.exit(cpp_close_holding(holding))
  on_device <- question$kind == "loaded" && length(held$targets) > 0
  slot <- cpp_hold_shard(holding, data, if (on_device) held$targets)
  desk$pacer(\(pace) cpp_ask_shard(holding, slot, question, pace))
}

# Sums add up. Of walls, the nearest are kept.
join_answers <- function(a, b, question) {
  if (is.null(a) || is.null(b)) {
    return(a %||% b)
  }
  if (question$kind != "constraints") {
    return(a + b)
  }
  walls <- cbind(a, b)
  nearest <- order(colSums(walls * c(question$points, 1)))
  walls[, utils::head(nearest, question$count), drop = FALSE]
}
