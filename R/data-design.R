# The input of a fit, read. A design is `read_cases()` of its rows, with the
# `family`, whether there is an `intercept`, and whether to use `stan_names`.
# Its `record()` gives what the fit keeps of it; see R/fit-record.R.

new_design <- function(columns, given, family, intercept, stan_names = FALSE) {
  if (!is.null(given$se)) {
    family <- with_known_errors(family)
  }
  family <- with_dpars(family, names(columns$dpars))
  cases <- read_cases(columns, given, family)
  family <- with_limits(family, cases$outcome$limits)
  c(
    cases,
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

# `options` is `split_model()`, with `contrasts` and `sparse`.
formula_design <- function(frame, family, options) {
  options$lacks_intercept <- lacks_intercept(family)
  columns <- ask_types("read", frame, options)
  given <- list(
    y = frame[[1]],
    name = names(frame)[[1]],
    weights = frame[["(weights)"]],
    offset = frame_offset(frame),
    se = frame[["(se)"]],
    numbers = frame[["(row)"]]
  )
  added <- addition_values(
    options$additions,
    \(name) frame[[name]],
    nrow(frame)
  )
  strata <- frame_strata(frame, options$strata)
  given <- c(
    given,
    added,
    strata["stratum"],
    apart = "trials" %in% names(added)
  )
  design <- new_design(columns, given, family, columns$predictors$intercept)
  design$strata <- strata$levels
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
