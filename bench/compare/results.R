# The rows that bench/compare.R prints and writes to its CSV.

new_file <- function(folder) {
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  if (!dir.exists(folder) || file.access(folder, 2) != 0) {
    stop("Cannot write in the folder '", folder, "'.", call. = FALSE)
  }
  stamp <- format(Sys.time(), "%Y%m%d-%H%M%S")
  file.path(folder, sprintf("compare-%s-%d.csv", stamp, Sys.getpid()))
}

fit_columns <- c(
  "status",
  "version",
  "device_type",
  "device",
  "algorithm",
  "compilation",
  "seconds",
  "ess_bulk",
  "ess_per_second",
  "rhat",
  "memory_mb",
  "z",
  "agrees",
  "distance_sd",
  "note"
)

as_row <- function(label, fit, job) {
  if (isTRUE(fit$memory > 0)) {
    fit$memory_mb <- fit$memory / 1e6
  }
  tidy <- function(name) {
    value <- c(fit[[name]], NA)[[1]]
    if (is.numeric(value)) signif(value, 5) else value
  }
  data.frame(
    date = format(Sys.Date()),
    machine = job$machine,
    requested_device = job$device,
    limit_seconds = job$limit,
    shape = job$shape,
    rows = nrow(job$x),
    columns = ncol(job$x),
    peer = label,
    sapply(fit_columns, tidy, simplify = FALSE)
  )
}

print_line <- function(cells) {
  widths <- c(-29, -3, -12, 8, -11, 6, 8, 7, 0)
  cat(sprintf("%*s", widths, cells), sep = "  ")
  cat("\n")
}

print_header <- function() {
  print_line(c(
    "peer",
    "on",
    "algorithm",
    "seconds",
    "compilation",
    "ESS",
    "ESS/s",
    "peak MB",
    "agreement"
  ))
}

agreement_text <- function(row) {
  if (!is.na(row$agrees)) {
    sprintf("%s, z %.1f", if (row$agrees) "yes" else "NO", row$z)
  } else if (!is.na(row$distance_sd)) {
    sprintf("within %.2f sd", row$distance_sd)
  } else {
    "-"
  }
}

print_row <- function(row) {
  if (row$status != "ok") {
    return(cat(sprintf("%-29s  %s: %s\n", row$peer, row$status, row$note)))
  }
  number <- function(x) {
    if (is.na(x)) "-" else formatC(x, digits = 3, format = "fg", width = 1)
  }
  print_line(c(
    row$peer,
    row$device_type,
    row$algorithm,
    number(row$seconds),
    row$compilation,
    vapply(row[c("ess_bulk", "ess_per_second", "memory_mb")], number, ""),
    agreement_text(row)
  ))
}

print_notes <- function(rows) {
  ran <- unique(rows[rows$status == "ok", c("peer", "version", "device")])
  writeLines(c(
    "",
    sprintf("%-29s  %s on %s", ran$peer, ran$version, ran$device),
    "",
    "Seconds are for the whole call, without loading packages. CmdStan's",
    "include reading its data file and building OpenCL kernels, but not",
    "writing that file or compiling the model. Drivers may cache kernels.",
    "ESS is the lowest bulk ESS. Memory is the host's, for whole processes.",
    "Agreement is with bayesgpu's default second call: the largest z-score of",
    "a mean or an sd, or for glm() the largest distance in posterior sds."
  ))
}
