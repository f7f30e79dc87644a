# The input of a fit, read: predictors, outcome and family. A design's
# `record()` gives what the fit keeps of it; see R/fit-record.R.

# `given` is as `as_outcome()` takes it.
new_design <- function(
  predictors,
  given,
  family,
  intercept,
  stan_names = FALSE
) {
  if (!is.null(given$se)) {
    family <- with_known_errors(family)
  }
  list(
    predictors = predictors,
    outcome = as_outcome(given, family, predictors$rows),
    family = family,
    intercept = intercept,
    stan_names = stan_names
  )
}

matrix_design <- function(x, given, family, intercept, stan_names = FALSE) {
  predictors <- as_predictors(x, NROW(given$y))
  design <- new_design(
    predictors,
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

formula_design <- function(frame, family, contrasts, sparse, bars = NULL) {
  groups <- if (length(bars) > 0) frame_groups(frame, bars, contrasts)
  terms <- attr(frame, "terms")
  fixed <- names(frame)[used_variables(terms)]
  contrasts[setdiff(slope_variables(groups$groupings), fixed)] <- NULL
  predictors <- frame_predictors(frame, contrasts, sparse, is_ordinal(family))
  given <- list(
    y = frame[[1]],
    name = names(frame)[[1]],
    weights = frame[["(weights)"]],
    offset = frame_offset(frame),
    se = frame[["(se)"]],
    numbers = frame[["(row)"]]
  )
  design <- new_design(predictors, given, family, predictors$intercept)
  design$groups <- groups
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
