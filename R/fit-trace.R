# A fit's timeline in Chrome's trace format, which Perfetto opens.

write_trace <- function(path, result, called) {
  before <- result$started - called
  events <- function(spans, category, track) {
    tibble::tibble(
      name = spans$name,
      cat = category,
      ph = "X",
      pid = 1L,
      tid = track,
      ts = 1e6 * (before + spans$start),
      dur = 1e6 * spans$duration
    )
  }
  tracks <- data.frame(name = "thread_name", ph = "M", pid = 1L, tid = 1:2)
  tracks$args <- data.frame(name = c("Phases", "Device"))
  setup <- list(name = "checks", start = -before, duration = before)
  moves <- result$commands$name %in% c("read", "write")
  spans <- rbind(
    events(setup, "phase", 1L),
    events(result$phases, "phase", 1L),
    events(result$commands, c("kernel", "transfer")[moves + 1], 2L)
  )
  trace <- list(traceEvents = jsonlite::rbind_pages(list(tracks, spans)))
  # The draws are worth more than the trace.
  failed <- function(condition) {
    warn(
      "trace",
      "The trace was not written: {why}.",
      why = first_line(condition)
    )
  }
  tryCatch(
    jsonlite::write_json(trace, path, digits = 3),
    error = failed,
    warning = failed
  )
}
