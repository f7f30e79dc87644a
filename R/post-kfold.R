# nolint start: object_name_linter.

#' @rdname loo.bayesgpu_fit
#' @rawNamespace S3method(loo::kfold, bayesgpu_fit)
kfold.bayesgpu_fit <- function(
  x,
  K = 10,
  ...,
  folds = NULL,
  group = NULL,
  cluster = NULL
) {
  job <- comparison_job(x, list(...), names(formals()))
  cases <- fitted_cases(job$fit)
  folds <- make_folds(job$fit, cases, if (!missing(K)) K, folds, group)
  count <- max(folds)
  scores <- if (is.null(check_cluster(cluster))) {
    score_folds(job, cases, folds, seq_len(count))
  } else {
    score_on_cluster(job, folds, cluster)
  }
  warn_about_folds(lapply(scores, `[[`, "problems"))
  elpd <- unsplit(lapply(scores, `[[`, "elpd"), folds)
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
    outcome_hash(cases, job$fit),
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
    outcome_strata(cases$response$y)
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
