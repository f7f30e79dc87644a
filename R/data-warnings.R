# What the user should know about data that can still be fitted.

# A trial tells at most sd^2 / 4 about a coefficient, against 1 / scale^2 from
# its prior. A narrow prior is the user's choice and no fault of the column.
warn_faint_columns <- function(data, summary, prior_scale, labels) {
  information <- total_weight(data) / 4 * (summary$sd * pmax(prior_scale, 1))^2
  faint <- summary$sd > 0 & information < 0.01
  if (any(faint)) {
    warn(
      "scale",
      "{cli::qty(n)}Column{?s} {columns} of `X` {cli::qty(n)}var{?ies/y} so
       little (sd {spread}) that only the prior speaks.",
      "Rescale, or use `prior = prior_normal(0, 2.5, autoscale = TRUE)`.",
      n = sum(faint),
      columns = enumerate(labels[faint]),
      spread = enumerate(as.character(signif(summary$sd[faint], 2)))
    )
  }
}

warn_collinear <- function(sets, labels) {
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
      "`X` has duplicate or collinear columns: {sets}.",
      "Only the prior tells their coefficients apart. Drop one of each set.",
      sets = enumerate(paste0("(", described, ")"))
    )
  }
}

warn_light_weights <- function(data) {
  if (total_weight(data) < 2 && fitted_rows(data) > 2) {
    warn(
      "weights",
      "`weights` add up to {total}, so all the data counts as that many rows.",
      "Weights are frequencies. If these are shares, multiply them by the number
       of rows.",
      total = signif(total_weight(data), 3)
    )
  }
}

# For a fit that went badly. A row that far out acts as a wall in the posterior.
warn_far_values <- function(predictors, summary) {
  for (column in which(summary$typical_distance > 0)) {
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
        label = column_label(predictors$labels[[column]]),
        value = value,
        row = row
      ))
    }
  }
}
