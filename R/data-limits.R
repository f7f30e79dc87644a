# An outcome that is censored or truncated, as fields of the response:
#   other         the response, if that was observed; or else the other end of
#                 the interval that holds it, which is open below
#   lower, upper  it could only have been above one, and at most the other

# What `given` may hold beside `y`: brms's additions, and a late `entry`.
limit_names <- c("cens", "upper", "entry", "lb", "ub")

# A `Surv()` of this `type`, as `y` and some of those.
unpack_surv <- function(y, type, where) {
  if (!type %in% c("right", "left", "interval", "counting")) {
    abort_input(
      "{label} has several kinds of event, and bayesgpu takes one.",
      "Give the status as, for example, `status == \"death\"`.",
      label = where$label
    )
  }
  y <- unclass(y)
  status <- y[, ncol(y)]
  switch(
    type,
    right = list(y = y[, 1], cens = 1 - status),
    left = list(y = y[, 1], cens = status - 1),
    counting = list(y = y[, 2], cens = 1 - status, entry = y[, 1]),
    interval = list(
      y = y[, 1],
      cens = c(1, 0, -1, 2)[status + 1],
      upper = y[, 2]
    )
  )
}

check_takes_limits <- function(family) {
  takes <- \(entry) !is.null(entry$distribution) || entry$hazards
  if (!takes(family)) {
    abort_input(
      "The outcome is censored or truncated, which the {family} family cannot
       be.",
      "These can: {known}.",
      family = family$name,
      known = toString(names(Filter(takes, family_table())))
    )
  }
}

# As in brms: -1 for left, 0 for none, 1 for right and 2 for an interval.
censoring_codes <- function(x, where) {
  x <- as_column(x, "`cens()`")
  codes <- if (is.character(x) || is.factor(x)) {
    text <- tolower(trimws(x))
    known <- c("left", "none", "right", "interval")
    pmin(match(text, known), match(text, -1:2), na.rm = TRUE) - 2
  } else {
    as.vector(as_numbers(x, "`cens()`"))
  }
  remedy <- paste(
    'The codes are -1 or "left", 0 or "none", 1 or "right", and 2 or',
    '"interval".'
  )
  check_rows(!codes %in% -1:2, x, "`cens()`", remedy, where$numbers)
  codes
}

# Returns `y` and the `other` end, in the outcome's units.
censored_ends <- function(y, limits, family, where) {
  codes <- censoring_codes(limits$cens %||% 0, where)
  other <- y
  other[codes == 1] <- Inf
  other[codes == -1] <- -Inf
  if (any(codes == 2)) {
    if (is.null(limits$upper)) {
      remedy <- paste(
        "2 is an interval, so give its end, as in `cens(code, upper)`.",
        "For a status of 1 and 2, write `Surv(time, status)`."
      )
      check_rows(codes == 2, codes, "`cens()`", remedy, where$numbers)
    }
    upper <- as.vector(as_numbers(limits$upper, "The interval's end"))
    check <- function(bad, remedy) {
      shown <- replace(upper, upper == -Inf, NA)
      check_rows(
        codes == 2 & bad,
        shown,
        "The interval's end",
        remedy,
        where$numbers
      )
    }
    check(is.na(upper) | upper < y, "An interval cannot end before it starts.")
    if (family$outcome == "counts") {
      remedy <- "It holds the counts above its start, up to a whole number."
      check(upper == y | upper != round(upper), remedy)
    }
    other[codes == 2] <- upper[codes == 2]
  }
  # An interval from the least value is censored on the left.
  opens <- which(y == family$lowest & family$outcome != "counts")
  opens <- opens[other[opens] > y[opens] & other[opens] < Inf]
  list(y = replace(y, opens, other[opens]), other = replace(other, opens, -Inf))
}

# The `lb` and the `ub`, in the outcome's units, or NULL if there is neither.
read_bounds <- function(limits, family, where) {
  if (is.null(limits$lb) && is.null(limits$ub)) {
    return(NULL)
  }
  check_takes_limits(family)
  if (family$hazards && !is.null(limits$ub)) {
    abort_input(
      "The cox family takes no `ub`, as its hazard ends with its data."
    )
  }
  read <- function(name, open) {
    label <- sprintf("`%s` in `trunc()`", name)
    x <- as.vector(as_numbers(limits[[name]] %||% open, label))
    check_rows(is.na(x), x, label, missing_remedy, where$numbers)
    x
  }
  bounds <- list(lb = read("lb", -Inf), ub = read("ub", Inf))
  count <- max(lengths(bounds))
  bounds <- lapply(bounds, rep_len, count)
  remedy <- "It must be above `lb`."
  empty <- bounds$ub <= bounds$lb
  check_rows(empty, bounds$ub, "`ub` in `trunc()`", remedy, where$numbers)
  bounds
}

# The least outcome is above this. A count may equal its lower bound.
open_bound <- function(lb, family) {
  if (family$outcome == "counts") ceiling(lb) - 1 else lb
}

# Returns what the family's reader does, with those fields; the `ends` in the
# outcome's units; which `limits` any row has; and how many are `censored`.
read_limited <- function(y, limits, bounds, family, where) {
  check_takes_limits(family)
  y <- read_real(y, NULL, where)$y
  check <- function(bad, remedy, x = y, label = where$label) {
    check_rows(bad, x, label, remedy, where$numbers)
  }
  if (family$times || !is.null(limits$entry) && family$lowest == 0) {
    check(y < 0, "A time cannot be negative.")
    check(
      limits$entry < 0,
      "A time cannot be negative.",
      limits$entry,
      "The start"
    )
  }
  ends <- censored_ends(y, limits, family, where)
  outcome <- family$read(ends$y, NULL, where)
  y <- ends$y
  check(y < bounds$lb, "That is below its `lb` in `trunc()`.")
  check(y > bounds$ub, "That is above its `ub` in `trunc()`.")

  to_field <- function(x) {
    none <- x < family$lowest | x == family$lowest & family$outcome != "counts"
    replace(family$to_response(pmax(x, family$lowest)), none, -Inf)
  }
  censored <- ends$other != y
  lower <- pmax(open_bound(bounds$lb %||% -Inf, family), limits$entry %||% -Inf)
  upper <- bounds$ub %||% Inf
  upper <- if (family$outcome == "counts") floor(upper) else upper
  other <- pmin(pmax(ends$other, lower), upper)
  left <- which(other < y)
  check(
    replace(censored & other == y, left, to_field(y[left]) == -Inf),
    "It is censored at the end of its range, so it has no probability."
  )
  has <- c(
    censored = any(censored),
    truncated = !is.null(bounds),
    entry = any(to_field(limits$entry %||% -Inf) > -Inf)
  )
  lower <- to_field(lower)
  fields <- list(
    other = if (any(censored)) {
      replace(outcome$y, censored, to_field(other[censored]))
    },
    lower = if (any(lower > -Inf)) rep_len(lower, length(y)),
    upper = if (any(upper < Inf)) rep_len(to_field(upper), length(y))
  )
  ends$entry <- limits$entry
  about <- list(
    ends = ends,
    limits = names(which(has)),
    censored = censoring_counts(ends)
  )
  c(outcome, fields, about)
}

# The numbers of rows that are censored in each way.
censoring_counts <- function(ends) {
  y <- ends$y
  other <- ends$other
  c(
    right = sum(other == Inf),
    left = sum(other == -Inf),
    interval = sum(other != y & is.finite(other))
  )
}

# Those that are not zero, or NULL.
censored_rows <- function(outcome) {
  counts <- outcome$censored
  if (any(counts > 0)) counts[counts > 0]
}

warn_all_censored <- function(counts, rows) {
  side <- names(which(counts[names(counts) != "interval"] == rows))
  if (length(side) > 0) {
    warn(
      "censoring",
      "Every row is censored on the {side}, so only the priors bound the
       outcome.",
      "In `cens()`, 1 is censored. In `Surv()`, 1 is an event.",
      side = side
    )
  }
}
