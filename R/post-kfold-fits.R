# The fits of cross-validation, here or on a cluster.

# For each of the `wanted` folds: its rows' `elpd` under a fit to the other
# rows, and the labels of that fit's `problems`. All the fits share the whole
# data's priors and standardised columns.
score_folds <- function(job, cases, folds, wanted) {
  fit <- job$fit
  changes <- list(threads = job$threads, keep_data = FALSE)
  device <- job$device %||% if (!is.null(job$local_rank)) device_kind(fit)
  refit <- prepare_refit(fit, cases, device, changes)
  model <- refit$model
  settings <- refit$settings
  settings$mode_jumps <- TRUE
  settings$request$local_rank <- job$local_rank
  reduced <- reduce_data(model$data, model$family, job$threads)
  terms <- likelihood_terms(cases, fit)
  data <- case_data(job, cases, terms$weights)
  residence <- cpp_open_residence(job$threads)
  on.exit(cpp_close_residence(residence))

  lapply(wanted, function(fold) {
    rows <- training_rows(model, reduced, folds != fold, job$threads)
    settings$key <- (fit$key + fold) %% 2^32
    rows$heavy <- FALSE
    rows$resident <- if (!is.null(rows$all)) {
      list(residence = residence, data = with_baseline_columns(rows$all))
    }
    about <- list(model = fit$model, rows = as_count(fitted_rows(rows$data)))
    # Every fold runs in the same place, which is said once.
    trained <- quietly(
      fold != wanted[[1]],
      sample_model(model, refit$core, about, settings, rows = rows)$fit,
      "bayesgpu_device_message"
    )
    figures <- reduce_rows(
      replace(job, "draws", list(at_level_draws(trained)$draws)),
      replace(data, "kept", list(as.double(which(folds == fold)))),
      "log_lik",
      "density",
      addends = terms$addends
    )
    problems <- Filter(Negate(is_of_model), fit_problems(trained))
    list(
      elpd = figures[1, , 1],
      problems = vapply(problems, `[[`, "", "label")
    )
  })
}

# Each worker is sent the fit once, and takes every so many folds.
score_on_cluster <- function(job, folds, cluster) {
  workers <- new_workers(cluster)
  on.exit(release_workers(workers))
  portions <- share_out(max(folds), workers)
  start_workers(
    workers,
    "receive_values",
    lapply(portions, function(wanted) {
      list(job = if (length(wanted) > 0) job, folds = folds, wanted = wanted)
    })
  )
  scores <- call_workers(workers, "score_own_folds", list(workers$local_ranks))
  do.call(c, scores)[order(unlist(portions))]
}

score_own_folds <- function(worker, local_ranks) {
  job <- worker$job
  if (is.null(job)) {
    return(list())
  }
  job$local_rank <- local_ranks[[worker$number]]
  job$threads <- worker_threads(job$given_threads, job$local_rank)
  score_folds(job, fitted_cases(job$fit), worker$folds, worker$wanted)
}

warn_about_folds <- function(
  labels,
  unit = "fold",
  numbers = seq_along(labels)
) {
  troubled <- which(lengths(labels) > 0)
  if (length(troubled) > 0) {
    warn(
      "kfold",
      "The fits without {unit}{cli::qty(length(folds))}{?s} {enumerate(folds)}
       had problems: {toString(labels)}.",
      "Fit the model with more `iter_sampling`, or narrower priors.",
      unit = unit,
      folds = numbers[troubled],
      labels = unique(unlist(labels))
    )
  }
}

# The `data` that has only the rows for which `training` is TRUE. Where a device
# can keep its rows from fold to fold, `all` has them, the others with weight 0.
training_rows <- function(model, reduced, training, threads) {
  data <- model$data
  if (reduced$method == "sufficient") {
    data$kept <- as.double(which(training))
    return(reduce_data(data, model$family, threads))
  }
  weights <- (data$weights %||% 1) * training
  all <- reduced$data
  if (reduced$method == "collapsed") {
    sums <- rowsum(cbind(weights, weights * data$response), reduced$kinds)
    pooled <- isTRUE(model$family$linear_in_y) & sums[, 1] > 0
    all$response[all$kept[pooled]] <- sums[pooled, 2] / sums[pooled, 1]
    weights <- replace(numeric(length(weights)), all$kept, sums[, 1])
    data <- replace(all, "weights", list(weights))
  }
  data$kept <- as.double(which(weights > 0))
  list(data = data, all = replace(all, "weights", list(weights)))
}
