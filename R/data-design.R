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
  columns <- enumerate(sprintf("`%s`", dropped$columns))
  design$notes <- dropped_text(dropped$rows, columns)
  design
}

dropped_text <- function(rows, columns) {
  if (isTRUE(rows > 0)) {
    compose(
      "Dropped {count_text(rows)} {cli::qty(rows)}row{?s} with NA in
       {columns}.",
      rows = rows,
      columns = columns
    )
  }
}

# From `read_call()`. `options` holds the other arguments that say how to read.
call_design <- function(call, family, options) {
  parts <- split_model(call, family)
  frame <- model_frame(
    parts$frame,
    call$data,
    call$extras,
    options$na.action,
    call$kept
  )
  beside <- list(scope = environment(call$formula), kept = call$kept$beside)
  design <- formula_design(frame, family, c(parts, options, beside))
  design$formula <- formula_text(call)
  design$record <- function() {
    call$na_action <- na_action_name(options$na.action)
    record <- formula_record(frame, call, design, parts)
    record$recipe$given_contrasts <- names(options$contrasts)
    record$recipe$na_action <- call$na_action
    record$recipe$knots <- if (length(design$bases) > 0) options$knots
    record
  }
  design
}
