# The input of a fit, read. A design is `read_cases()` of its rows, with the
# `family`, whether there is an `intercept`, and whether to use `stan_names`.
# Its `record()` gives what the fit keeps of it; see R/fit-record.R.

new_design <- function(columns, given, family, intercept, stan_names = FALSE) {
  if (!is.null(given$se)) {
    family <- with_known_errors(family)
  }
  c(
    read_cases(columns, given, family),
    list(family = family, intercept = intercept, stan_names = stan_names)
  )
}

matrix_design <- function(x, given, family, intercept, stan_names = FALSE) {
  predictors <- as_predictors(x, NROW(given$y))
  design <- new_design(
    list(predictors = predictors),
    c(given, name = "y"),
    family,
    intercept,
    stan_names
  )
  design$record <- \() matrix_record(x, given, design)
  if (predictors$count == 0 && intercept) {
    design$notes <- "`X` has no columns, so only an intercept is fitted."
  }
  design
}

# `options` holds the group-level terms' `bars`, `contrasts` and `sparse`.
formula_design <- function(frame, family, options) {
  options$ordinal <- is_ordinal(family)
  columns <- ask_types("read", frame, options)
  given <- list(
    y = frame[[1]],
    name = names(frame)[[1]],
    weights = frame[["(weights)"]],
    offset = frame_offset(frame),
    se = frame[["(se)"]],
    numbers = frame[["(row)"]]
  )
  design <- new_design(columns, given, family, columns$predictors$intercept)
  dropped <- attr(frame, "dropped")
  design$dropped <- dropped$rows
  if (isTRUE(dropped$rows > 0)) {
    design$notes <- compose(
      "Dropped {count_text(rows)} {cli::qty(rows)}row{?s} with NA in
       {columns}.",
      rows = dropped$rows,
      columns = enumerate(sprintf("`%s`", dropped$columns))
    )
  }
  design
}
