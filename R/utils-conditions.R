# Errors, warnings and messages.
#
# Unnamed arguments are cli templates, one for each line: the problem, then what
# to do. Named arguments are values for the templates. A value is never read as
# a template, so users' text stays text.

compose <- function(...) {
  arguments <- list(...)
  named <- nzchar(argument_names(arguments))
  values <- list2env(arguments[named], parent = environment(compose))
  templates <- gsub("\\s+", " ", unlist(arguments[!named]))
  lines <- vapply(
    templates,
    function(template) {
      cli::ansi_strip(cli::format_inline(template, .envir = values))
    },
    ""
  )
  paste(lines, collapse = "\n  ")
}

condition_classes <- function(topic, type) {
  paste0("bayesgpu_", c(paste0(topic, "_", type), type))
}

condition_topic <- function(condition) {
  sub("^bayesgpu_(.*)_[a-z]+$", "\\1", class(condition)[[1]])
}

abort <- function(.topic, ...) {
  stop(errorCondition(compose(...), class = condition_classes(.topic, "error")))
}

abort_input <- function(...) abort("input", ...)

warn <- function(.topic, ...) warn_lines(.topic, compose(...))

# For text that is complete. A template costs cli a few milliseconds.
warn_lines <- function(topic, lines) {
  classes <- condition_classes(topic, "warning")
  warning(warningCondition(paste(lines, collapse = "\n  "), class = classes))
}

inform <- function(.topic, ...) {
  condition <- simpleMessage(paste0(compose(...), "\n"))
  class(condition) <- c(condition_classes(.topic, "message"), class(condition))
  message(condition)
}

enumerate <- function(text, most = 6) {
  more <- length(text) - most
  shown <- paste(utils::head(text, most), collapse = ", ")
  if (more > 0) paste(shown, "and", count_text(more), "more") else shown
}

# Values as they would be typed, so that "yes" and "yes " differ.
value_text <- function(x) {
  if (is.null(x)) {
    return("NULL")
  }
  if (!is.atomic(x) || length(x) == 0) {
    return(paste(if (is.atomic(x)) "an empty" else "a", class(x)[[1]]))
  }
  text <- if (is.character(x) || is.factor(x)) {
    encodeString(as.character(x), quote = '"')
  } else {
    as.character(x)
  }
  enumerate(text)
}

count_text <- function(n) {
  formatC(n, format = "f", digits = 0, big.mark = ",", decimal.mark = ".")
}

bytes_text <- function(bytes) {
  format(structure(bytes, class = "object_size"), "auto", standard = "SI")
}

# The message of a condition, up to its first line break.
first_line <- function(condition) sub("\n.*", "", conditionMessage(condition))

quietly <- function(quiet, code, class = "bayesgpu_message") {
  suppressMessages(code, classes = if (quiet) class else character())
}

# The value of `code`, in silence, or NULL if it fails.
attempt <- function(code) {
  tryCatch(suppressMessages(suppressWarnings(code)), error = \(e) NULL)
}
