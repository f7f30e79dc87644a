# A run whose rows are in shards. Each worker chooses its own place, and this
# side decides what to do when one of them fails in mid-run.

# What the whole model decides of a shard: its family's `limits`, and some
# fields of its `data`.
data_layout <- function(model) {
  fields <- c("family", "intercept", "centre", "scale", "spline")
  list(
    limits = model$family$limits,
    data = model$data[intersect(fields, names(model$data))]
  )
}

# For `measure_rows()`.
measure_on_shards <- function(model, plan) {
  shards <- model$shards
  sums <- call_workers(
    shards$workers,
    "measure_shards",
    list(
      layout = data_layout(model),
      codes = shards$codes,
      plan = plan,
      as_trials = identical(model$outcome$counted_by, "weights"),
      local_ranks = shards$workers$local_ranks
    )
  )
  Reduce(add_sums, sums)
}

add_sums <- function(a, b) {
  if (is.null(a) || is.null(b)) {
    return(a %||% b)
  }
  sums <- Map(`+`, a, b)
  sums$hash <- sums$hash %% 2^32
  sums
}

shards_as_triangle <- function(model) {
  workers <- model$shards$workers
  arguments <- list(data_layout(model), workers$local_ranks)
  triangles <- call_workers(workers, "triangulate_shards", arguments)
  triangle <- join_triangles(triangles)
  check_residual(model$data, triangle)
  triangle_data(model$data, triangle)
}

run_on_shards <- function(run, request) {
  workers <- run$shards$workers
  candidate <- list(
    name = if (is.null(workers$cluster)) "The device" else "A worker's device",
    has_double = TRUE,
    forget = \() call_workers(workers, "renew_contexts", list()),
    attempt = function(precision) {
      request$needs_double <- precision != request$precision
      attempt_on_shards(run, replace(request, "precision", precision))
    }
  )
  on_cpu <- \() attempt_on_shards(run, check_placement("cpu", NULL, "auto"))
  fail_over(list(candidate), request, on_cpu)
}

attempt_on_shards <- function(run, request) {
  workers <- run$shards$workers
  splits <- call_workers(
    workers,
    "place_shards",
    list(
      layout = run$layout,
      request = request,
      local_ranks = workers$local_ranks,
      limits = run$settings[c("max_temperature", "max_load")]
    )
  )
  split <- do.call(rbind, splits)
  if (!is.null(workers$cluster)) {
    split$worker <- rep(seq_along(splits), vapply(splits, NROW, 0L))
  }
  place <- list(
    targets = list(),
    split = split,
    remote = remote_rows(run, split)
  )
  attempt_run(run, place, list(max_load = 1))
}

# For `RemoteRows` in src/r_remote.h.
remote_rows <- function(run, split) {
  workers <- run$shards$workers
  quickest <- Inf
  ask <- function(question) {
    started <- clock()
    replies <- call_workers(workers, "ask_shards", list(question))
    if (identical(question$want, 1L)) {
      quickest <<- min(quickest, clock() - started)
    }
    peaks <- field_of(replies, "peak")
    run$heat$peak <- if (all(is.na(peaks))) {
      NA_real_
    } else {
      max(peaks, na.rm = TRUE)
    }
    run$heat$paused <- max(field_of(replies, "paused"))
    answers <- lapply(replies, `[[`, "answer")
    Reduce(\(a, b) join_answers(a, b, question), answers)
  }
  on_nuts <- function(passes, refusal) {
    if (is.null(workers$cluster)) {
      why <- if (refusal > 0) {
        refusal_text(refusal)
      } else {
        "its checkpoint has begun with it"
      }
      abort_reloading(paste("NUTS, as", why))
    }
    announce_nuts(passes, quickest, refusal)
  }
  c(
    run$data$totals,
    list(
      on_device = any(split$backend == "opencl"),
      single = any(split$precision == "single"),
      reloaded = is.null(workers$cluster),
      ask = ask,
      on_nuts = on_nuts
    )
  )
}

# A run that resumes has not yet timed a round trip.
announce_nuts <- function(passes, seconds, refusal) {
  inform(
    "cluster",
    paste0(
      "NUTS makes a round trip to the workers for each step: about
       {count_text(signif(passes, 2))} of them",
      if (is.finite(seconds)) {
        ", or {count_text(ceiling(signif(passes * seconds, 2)))} s at
         {signif(1000 * seconds, 2)} ms each"
      },
      ", and more if the posterior is hard."
    ),
    if (refusal == 1) {
      "With many rows, `algorithm = \"independence\"` may need only a few
       dozen."
    },
    passes = passes,
    seconds = seconds
  )
}
