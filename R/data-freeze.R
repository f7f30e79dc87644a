# A variable's code for new rows, with what it learnt from the fitted ones put
# in: centres, knots and levels. Code that cannot be made so is refused.

# Returns the `code` for any rows, or NULL; and whether it needs its factors'
# `unused_levels`. `columns` holds all `count` rows that the code first ran on,
# and `value` is what it gave the fitted `rows`.
code_for_new_rows <- function(code, value, columns, count, rows) {
  columns <- columns[intersect(variables_read(code), names(columns))]
  if (length(columns) == 0) {
    return(NULL)
  }
  if (is_elementwise(code, columns) && !reads_outside(code, names(columns))) {
    return(list(code = code, unused_levels = FALSE))
  }
  fitted <- lapply(columns, take_rows, rows)
  context <- list(columns = columns, count = count, fitted = fitted)
  has_factors <- any(functions_called(code) %in% factor_calls) ||
    any(vapply(columns, is.factor, NA))
  # The less that it keeps of levels, the less a saved fit gives away.
  for (levels in c("none", if (has_factors) c("fitted", "all"))) {
    frozen <- freeze(code, c(context, levels = levels))
    own <- if (levels == "all") fitted else lapply(fitted, drop_unused_levels)
    if (is_row_by_row(frozen, own, value)) {
      return(list(code = frozen, unused_levels = levels == "all"))
    }
  }
}

drop_unused_levels <- function(x) {
  if (is.factor(x) && any(tabulate(x, nlevels(x)) == 0)) x[, drop = TRUE] else x
}

elementwise_calls <- c(
  c("(", "+", "-", "*", "/", "^", "%%", "%/%", "I", "offset", "cbind"),
  c("==", "!=", "<", ">", "<=", ">=", "&", "|", "!", "ifelse", "pmin", "pmax"),
  c("log", "log1p", "log2", "log10", "exp", "sqrt", "abs", "sin", "cos"),
  c("round", "floor", "ceiling", "as.numeric", "as.integer", "as.logical")
)

factor_calls <- c("factor", "as.factor", "ordered", "as.ordered")

# The common cases, which need no trial. A factor is later read by its labels.
is_elementwise <- function(code, columns) {
  if (call_name(code) %in% factor_calls && length(code) == 2) {
    code <- code[[2]]
  }
  is_plain <- function(code) {
    if (!is.call(code)) {
      return(length(code) == 1)
    }
    call_name(code) %in%
      elementwise_calls &&
      all(vapply(as.list(code)[-1], is_plain, NA))
  }
  is.name(code) || is_plain(code) && !any(vapply(columns, is.factor, NA))
}

freeze <- function(code, context) {
  reads_rows <- any(variables_read(code) %in% names(context$columns))
  if (!is.call(code) || !reads_rows || call_name(code) == "function") {
    return(code)
  }
  value <- attempt(evaluate_on(code, context$columns))
  if (!is.null(value) && is.atomic(value)) {
    # A summary of the rows, such as the mean in `I(x - mean(x))`.
    if (NROW(value) != context$count) {
      return(if (lists_rows(value, context)) code else value)
    }
    code <- attempt(with_fitted_constants(code, value, context)) %||% code
  }
  map_arguments(code, freeze, context)
}

# So many values are the rows' own, such as identifiers, and no summary.
lists_rows <- function(value, context) {
  length(value) > max(context$count / 2, 20)
}

with_fitted_constants <- function(code, value, context) {
  name <- call_name(code)
  if (name %in% factor_calls && context$levels != "none") {
    return(with_fitted_levels(code, value, context))
  }
  if (name == "Surv") {
    return(with_fitted_status(code, context$columns))
  }
  # Methods know a call by its bare name, and `scale()` keeps its input's class.
  bare <- if (name == "scale") match.call(scale, code) else code
  bare[[1]] <- as.name(name)
  bare <- stats::makepredictcall(
    if (name == "scale") unclass(value) else value,
    bare
  )
  bare[[1]] <- code[[1]]
  bare
}

# `I()` marks the levels as the fit's; see `check_fitted_levels()`.
with_fitted_levels <- function(code, value, context) {
  code <- match.call(factor, code)
  if (!is.null(code$levels)) {
    return(code)
  }
  levels <- levels(factor(evaluate_on(code$x, context$columns)))
  if (context$levels == "fitted") {
    levels <- intersect(levels, paste(evaluate_on(code$x, context$fitted)))
  }
  if (lists_rows(levels, context)) {
    return(code)
  }
  code[[1]] <- quote(factor)
  code$levels <- I(levels)
  code$ordered <- is.ordered(value)
  code
}

# A level that the fit has not seen would silently become NA.
check_fitted_levels <- function(code, columns, label) {
  for (call in calls_in(code)) {
    if (call_name(call) == "factor" && inherits(call$levels, "AsIs")) {
      with_levels(evaluate_on(call$x, columns), unclass(call$levels), label)
    }
  }
}

# A helper that calls one of these on its rows reads the other rows, even if the
# fitted ones happen not to show it.
summary_calls <- c(
  c("mean", "median", "quantile", "sd", "var", "mad", "IQR"),
  c("rank", "ecdf", "ave")
)

max_row_sets <- 16

# Whether the code gives every row its `value` in other company too: among the
# rows that are most like it, and among those that are least so.
is_row_by_row <- function(code, columns, value) {
  if (any(functions_called(code) %in% summary_calls)) {
    return(FALSE)
  }
  count <- NROW(value)
  first <- columns[[1]]
  sorted <- order(unclass(first)[seq_len(count)], method = "radix")
  sets <- min(count, max_row_sets)
  ends <- ceiling(count * (0:sets) / sets)
  alike <- lapply(seq_len(sets), \(i) sorted[(ends[[i]] + 1):ends[[i + 1]]])
  unlike <- if (count > sets) {
    lapply(seq_len(sets), \(i) sorted[seq(i, count, by = sets)])
  }
  agrees <- function(rows) {
    part <- attempt(evaluate_rows(code, lapply(columns, take_rows, rows)))
    is_same_value(part, take_rows(value, rows))
  }
  is.null(Find(Negate(agrees), c(alike, unlike)))
}

is_same_value <- function(x, y) {
  plain <- function(x) {
    x <- clean_column(x)
    if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  }
  x <- plain(x)
  y <- plain(y)
  if (!is.numeric(x) || !is.numeric(y) || length(x) != length(y)) {
    return(identical(x, y))
  }
  near <- x == y | abs(x - y) <= 1e-10 * max(abs(y[is.finite(y)]), 0)
  identical(is.na(x), is.na(y)) && all(near, na.rm = TRUE)
}
