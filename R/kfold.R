# nolint start: object_name_linter.

#' @rdname loo.bayesgpu_fit
#' @rawNamespace S3method(loo::kfold, bayesgpu_fit)
kfold.bayesgpu_fit <- function(
  x,
  K = 10,
  ...,
  folds = NULL,
  group = NULL
) {
  job <- comparison_job(x, list(...), names(formals()))
  cases <- fitted_cases(job$fit)
  folds <- make_folds(job$fit, cases, if (!missing(K)) K, folds, group)
  count <- max(folds)
  terms <- likelihood_terms(cases, job$fit)
  data <- case_data(job, cases, terms$weights)
  elpd <- numeric(cases$count)
  for_each_fold(job, cases, folds, function(fold, draws) {
    held_out <- replace(data, "kept", list(as.double(which(folds == fold))))
    refit <- replace(job, "draws", list(draws))
    figures <- reduce_rows(
      refit,
      held_out,
      "log_lik",
      "density",
      addends = terms$addends
    )
    elpd[held_out$kept] <<- figures[1, , 1]
  })
  within <- reduce_likelihoods(job, cases, "density")[1, ]
  pointwise <- cbind(
    elpd_kfold = elpd,
    p_kfold = within - elpd,
    kfoldic = -2 * elpd
  )
  result <- new_loo(
    pointwise,
    list(folds = folds),
    "kfold",
    job,
    model_name(substitute(x))
  )
  structure(result, K = count)
}

# nolint end

# Each row's fold, from 1. `count` is NULL unless the user gave it.
make_folds <- function(fit, cases, count, folds, group) {
  folds <- folds %||% if (is.null(group)) "random" else "grouped"
  if (length(folds) > 1) {
    return(given_folds(folds, cases$count, count, group))
  }
  check_choice(folds, "folds", c("random", "stratified", "grouped"))
  if (is.null(group) == (folds == "grouped") && folds != "stratified") {
    abort_input(
      "Grouped folds need `group`, and random ones take none."
    )
  }
  groups <- if (!is.null(group)) {
    as.integer(source_groups(read_source(fit), group, "group"))
  } else if (folds == "stratified") {
    outcome_strata(cases$response)
  } else {
    seq_len(cases$count)
  }
  units <- if (folds == "stratified") cases$count else max(groups)
  if (units < 2) {
    abort_input("There is only one row or group, so none can be held out.")
  }
  count <- check_whole(count %||% min(10, units), "K", 2, units)
  # Rows or groups are dealt out like cards.
  shuffled <- sample.int(units)
  if (folds == "stratified") {
    return((order(order(groups, shuffled)) - 1L) %% count + 1L)
  }
  (shuffled[groups] - 1L) %% count + 1L
}

outcome_strata <- function(y) {
  if (length(unique(y)) <= max_levels) {
    y
  } else {
    findInterval(y, stats::quantile(y, 1:9 / 10))
  }
}

given_folds <- function(folds, rows, count, group) {
  check_length(as_column(folds, "`folds`"), "`folds`", rows, "the fit")
  check_rows(is.na(folds), folds, "`folds`", "Give each row a fold.")
  folds <- as.integer(factor(folds))
  if (
    max(folds) < 2 ||
      !is.null(group) ||
      !isTRUE(all.equal(count %||% max(folds), max(folds)))
  ) {
    abort_input(
      "`folds` has {n} fold{?s}.",
      "Give two or more, with no `group` and no other `K`.",
      n = max(folds)
    )
  }
  folds
}

# Calls `use(fold, draws)` with the draws of a fit to the other folds' rows. All
# the fits share the whole data's priors and standardised columns.
for_each_fold <- function(job, cases, folds, use) {
  fit <- job$fit
  changes <- list(threads = job$threads, keep_data = FALSE)
  refit <- prepare_refit(fit, cases, job$device, changes)
  model <- refit$model
  settings <- refit$settings
  core <- replace(core_model(model, settings), "find_collinear", FALSE)
  reduced <- reduce_data(model$data, model$family, job$threads)
  residence <- cpp_open_residence(job$threads)
  on.exit(the$uploads <- cpp_close_residence(residence))
  heat <- new_heat_log()

  labels <- lapply(seq_len(max(folds)), function(fold) {
    rows <- training_rows(model, reduced, folds != fold, job$threads)
    settings$seed <- (as.double(fit$info$seed) + fold) %% .Machine$integer.max
    settings$resident <- if (!is.null(rows$all)) {
      list(residence = residence, data = rows$all)
    }
    run <- open_run(rows$data, core, settings)
    on.exit(close_run(run))
    run$heat <- heat
    result <- run_sampler(run, refit$request)
    use(fold, result$draws)
    about <- list(model = fit$model, rows = result$stored_rows)
    vapply(fit_problems(new_fit(result, about, settings)), `[[`, "", "label")
  })
  troubled <- which(lengths(labels) > 0)
  if (length(troubled) > 0) {
    warn(
      "kfold",
      "The fits without {cli::qty(length(folds))}fold{?s} {enumerate(folds)} had
       problems: {toString(labels)}.",
      "Fit the model with more `iter_sampling`, or narrower priors.",
      folds = troubled,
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
