# What the user should know about data that can still be fitted.

warn_about_data <- function(model) {
  if (!all(default_rows(model)[prior_parameters(model)$role == "beta"])) {
    warn_faint_columns(model)
  }
  warn_empty_columns(model)
  warn_all_censored(censored_rows(model$outcome), fitted_rows(model$data))
  warn_light_weights(model$outcome$total_weight, fitted_rows(model$data))
}

# A row tells about (sd / spread)^2 of a coefficient, against 1 / width^2 from
# its prior. A narrow prior is the user's choice and no fault of the column.
warn_faint_columns <- function(model) {
  sd <- model$columns$sd
  reach <- sd * pmax(model$widths, 1) / model$guess$typical
  faint <- sd > 0 & model$outcome$total_weight * reach^2 < 0.01
  if (any(faint) && has_anchor(model)) {
    warn(
      "scale",
      "{cli::qty(n)}Column{?s} {columns} of {source} {cli::qty(n)}var{?ies/y} so
       little (sd {spread}) that only the prior speaks.",
      "Rescale, or leave `prior` out.",
      n = sum(faint),
      columns = enumerate(model$predictors$labels[faint]),
      source = model$predictors$source,
      spread = enumerate(as.character(signif(sd[faint], 2)))
    )
  }
}

warn_empty_columns <- function(model) {
  absorbed <- absorbed_columns(model$family$reference, model$columns)
  if (any(absorbed)) {
    warn(
      "collinear",
      "{cli::qty(n)}Column{?s} {columns} of {source} {cli::qty(n)}{?is/are} the
       same in all rows of a stratum that are at risk together.",
      "The baseline hazard takes such an effect, so only the prior speaks.",
      n = sum(absorbed),
      columns = enumerate(model$predictors$labels[absorbed]),
      source = model$predictors$source
    )
  }
  empty <- model$columns$constant & model$columns$mean == 0 & !absorbed
  if (any(empty) && fitted_rows(model$data) > 1) {
    warn(
      "scale",
      "{cli::qty(n)}Column{?s} {columns} of {source} {cli::qty(n)}{?is/are} 0 in
       every row, so only the prior speaks.",
      n = sum(empty),
      columns = enumerate(model$predictors$labels[empty]),
      source = model$predictors$source
    )
  }
}

# Where the core does not look for collinear columns, exact twins are cheap to
# find. In two rows, every pair of columns is one.
twin_columns <- function(data) {
  if (
    length(data$centre) > 1 && fitted_rows(data) > 2 && is.null(data$totals)
  ) {
    cpp_proportional_sets(data)
  }
}

# `sets` holds zero-based stored columns.
warn_collinear <- function(sets, model) {
  roles <- model$parameters$role
  others <- model$parameters$variable[base_role(roles) != roles]
  labels <- c(model$predictors$labels, encodeString(others, quote = '"'))
  sets <- lapply(sets, \(set) setdiff(set + !model$data$intercept, 0))
  sets <- sets[lengths(sets) > 1]
  if (length(sets) > 0) {
    described <- vapply(
      sets,
      function(set) {
        last <- length(set)
        paste(labels[set[last]], "with", enumerate(labels[set[-last]]))
      },
      ""
    )
    warn(
      "collinear",
      "{source} has duplicate or collinear columns: {sets}.",
      "Only the prior tells their coefficients apart. Drop one of each set.",
      source = sub("^the", "The", model$predictors$source),
      sets = enumerate(paste0("(", described, ")"))
    )
  }
}

warn_light_weights <- function(total, rows) {
  if (total < 2 && rows > 2) {
    warn(
      "weights",
      "`weights` add up to {total}, so all the data counts as that many rows.",
      "Weights are frequencies. If these are shares, multiply them by the number
       of rows.",
      total = signif(total, 3)
    )
  }
}

# For a fit that went badly. A row that far out cuts the posterior off sharply.
# The summary of shards names no such row.
warn_far_values <- function(predictors, summary) {
  for (column in which(summary$typical_distance > 0 & summary$farthest > 0)) {
    row <- summary$farthest[[column]]
    value <- predictor_value(predictors, row, column)
    distance <- abs(value - summary$middle[[column]])
    if (distance > 1000 * summary$typical_distance[[column]]) {
      return(warn(
        "outlier",
        "{label} is {value_text(value)} in row {count_text(row)}, far from its
         other values. This may be why the sampler struggled.",
        "If it is a code for a missing value, drop the row. If not, transform
         the column.",
        label = predictor_label(predictors, column),
        value = value,
        row = predictors$numbers[row] %||% row
      ))
    }
  }
}
