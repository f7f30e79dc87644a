# A fit's timeline in Chrome's trace format, which Perfetto opens.

# Every name is one of the package's own words, so none needs escaping.
write_trace <- function(path, result, called) {
  before <- result$started - called
  events <- function(spans, category, track) {
    sprintf(
      '{"name":"%s","cat":"%s","ph":"X","pid":1,"tid":%d,"ts":%.3f,"dur":%.3f}',
      spans$name,
      category,
      track,
      1e6 * (before + spans$start),
      1e6 * spans$duration
    )
  }
  tracks <- sprintf(
    '{"name":"thread_name","ph":"M","pid":1,"tid":%d,"args":{"name":"%s"}}',
    1:2,
    c("Phases", "Device")
  )
  setup <- list(name = "checks", start = -before, duration = before)
  moves <- result$commands$name %in% c("read", "write")
  lines <- c(
    tracks,
    events(setup, "phase", 1L),
    events(result$phases, "phase", 1L),
    events(result$commands, ifelse(moves, "transfer", "kernel"), 2L)
  )
  json <- c('{"traceEvents":[', paste(lines, collapse = ",\n"), "]}")
  # The draws are worth more than the trace.
  failed <- function(condition) {
    warn(
      "trace",
      "The trace was not written: {why}.",
      why = first_line(condition)
    )
  }
  tryCatch(writeLines(json, path), error = failed, warning = failed)
}
