# The data as the core sees it.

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

total_weight <- function(data) sum(data$weights %||% fitted_rows(data))

# Means and sds count frequencies, but not trials.
summarise_predictors <- function(data, frequencies, threads) {
  data["weights"] <- list(frequencies)
  cpp_summarise_columns(data, threads)
}

sd_or_one <- function(summary) ifelse(summary$sd > 0, summary$sd, 1)

# Centring within an sd of the mean keeps a column apart from the intercept, and
# centring near its middle keeps the other rows' digits when one is far out. The
# floor keeps a prior's precision finite for a column of vanishing spread.
standardise <- function(data, summary, prior_scale) {
  lowest <- summary$mean - summary$sd
  data$centre <- pmin(pmax(summary$middle, lowest), summary$mean + summary$sd)
  data$scale <- pmax(sd_or_one(summary), 1e-6 / prior_scale)
  data
}
