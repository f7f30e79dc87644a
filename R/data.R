# The data as the core sees it, and what the user should know about its columns.

# The fields are those of `Data` in src/likelihood/data.h.
new_data <- function(blocks, response, weights = NULL, kept = NULL) {
  count <- sum(lengths(blocks)) / length(response)
  list(
    family = "binomial_logit",
    blocks = blocks,
    response = response,
    weights = weights,
    kept = kept,
    centre = numeric(count),
    scale = rep(1, count)
  )
}

fitted_rows <- function(data) length(data$kept %||% data$response)

# Means and sds count frequencies, but not trials.
summarise_predictors <- function(data, frequencies, threads) {
  data["weights"] <- list(frequencies)
  cpp_summarise_columns(data, threads)
}

# The floor keeps a prior's precision finite for a column of vanishing spread.
standardise <- function(data, summary, prior_scale) {
  data$centre <- summary$mean
  spread <- ifelse(summary$sd > 0, summary$sd, 1)
  data$scale <- pmax(spread, 1e-6 / prior_scale)
  data
}

# A trial tells at most sd^2 / 4 about a coefficient, against 1 / scale^2 from
# its prior. A narrow prior is the user's choice and no fault of the column.
warn_faint_columns <- function(data, summary, prior_scale, labels) {
  trials <- if (is.null(data$weights)) fitted_rows(data) else sum(data$weights)
  information <- trials / 4 * (summary$sd * pmax(prior_scale, 1))^2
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
