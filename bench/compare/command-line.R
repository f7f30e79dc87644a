# Reads the command line of bench/compare.R, whose header gives the usage.

refuse <- function(...) {
  stop(..., " The usage is at the top of bench/compare.R.", call. = FALSE)
}

check_among <- function(given, allowed, what) {
  unknown <- setdiff(given, allowed)
  if (length(unknown) > 0) {
    refuse(sprintf(
      "Unknown %s '%s': choose from %s.",
      what,
      unknown[[1]],
      toString(allowed)
    ))
  }
  unique(given)
}

read <- function(arguments, shapes, peers) {
  is_option <- startsWith(arguments, "--")
  flags <- arguments[is_option]
  if (!all(grepl("^--[^=]+=.", flags))) {
    refuse("Write each option as --name=value.")
  }
  given <- as.list(sub("^[^=]*=", "", flags))
  names(given) <- sub("^--([^=]*)=.*", "\\1", flags)
  known <- c("out", "peers", "device", "limit", "work")
  check_among(names(given), known, "option")
  if (is.null(given$out) || all(is_option)) {
    refuse("Give --out=FOLDER and at least one shape.")
  }
  defaults <- list(
    peers = paste(peers, collapse = ","),
    limit = "1800",
    work = file.path(given$out, "cmdstan")
  )
  given <- modifyList(defaults, given)
  limit <- suppressWarnings(as.numeric(given$limit))
  if (!isTRUE(limit > 0)) {
    refuse("--limit must be a positive number of seconds.")
  }
  list(
    shapes = check_among(arguments[!is_option], shapes, "shape"),
    peers = check_among(strsplit(given$peers, ",")[[1]], peers, "peer"),
    device = check_among(given$device, c("gpu", "cpu"), "device"),
    limit = limit,
    out = given$out,
    work = given$work
  )
}
