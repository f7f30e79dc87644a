# What the master needs of a shard, from `read_shard()`. Only for a baseline
# hazard does it hold some of the rows.

shard_report <- function(read, label, reader, threads) {
  data <- read$fixed
  outcome <- read$outcome
  statistics <- row_statistics(data, outcome, read$family, threads)
  check_finite_shard(read$predictors, statistics$columns, label)
  # For shard_codings(), and because the weights of 0s and 1s are trials too
  # if another shard has proportions.
  if (!is.null(data$frequencies)) {
    statistics$unweighted_columns <- summarise_predictors(data, NULL, threads)
  }
  without_trials <- replace(data, "weights", list(data$frequencies))
  about <- c("count", "names", "given_names", "labels", "source", "may_be_zero")
  told <- c(
    c("levels", "event", "notes", "counted_by", "total_weight"),
    c("limits", "censored")
  )
  c(
    read[intersect(c("form", "given", "prototypes", "nested"), names(read))],
    list(
      label = label,
      predictors = read$predictors[about],
      outcome = outcome[intersect(told, names(outcome))],
      statistics = statistics,
      dpar_columns = dpar_summaries(read, label, threads),
      risk_set = if (read$family$hazards) shard_risk_set(read, reader),
      codings = if (is.null(read$table)) {
        shard_codings(read, statistics, threads)
      } else {
        table_codings(read$table, threads)
      },
      rows = as.double(fitted_rows(data)),
      weight = as.double(stored_weight(data)),
      frequency = as.double(stored_weight(without_trials)),
      entries = stored_entries(read$data),
      has_offset = !is.null(data$offset),
      identity = shard_identity(read, threads)
    )
  )
}

check_finite_shard <- function(predictors, columns, label) {
  remedy <- "So is every other row of this shard."
  in_shard(label, check_finite(predictors, columns, remedy))
}

shard_risk_set <- function(read, reader) {
  set <- risk_set(read$fixed, reader$most_at_risk)
  set$x <- take_rows(predictor_matrix(read$predictors), set$places)
  set
}

dpar_summaries <- function(read, label, threads) {
  summarise <- function(dpar, name) {
    predictors <- dpar_predictors(dpar, name)
    data <- with_only_columns(read$fixed, predictors)
    columns <- summarise_predictors(data, data$frequencies, threads)
    check_finite_shard(predictors, columns, label)
    columns
  }
  Map(summarise, read$dpars, names(read$dpars))
}

shard_identity <- function(read, threads) {
  identity <- data_identity(read$data, threads)
  identity$outcome <- toString(c(identity$outcome, read$outcome$levels))
  identity
}
