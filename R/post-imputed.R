# What follows a fit to imputations; see R/fit-imputed.R.

is_pooled <- function(fit) !is.null(fit$imputations)

#' Fits to imputed data
#'
#' The `data` of [fit_glm_gpu()] may be a list of imputed data frames, or a
#' `mids` object of the mice package. Each imputation gets `chains` chains, and
#' the draws are pooled. Factors' levels, bases such as those of `poly()` and
#' `s()`, and priors are fixed once, from all the imputations together.
#' Weights, and terms that depend on other rows, such as `ave(x, id)`, are
#' computed in each imputation. The columns of `poly()` are orthonormal over
#' all the imputations, so its coefficients are larger than those of one.
#'
#' Convergence is judged within each imputation. The R-hat that is shown is the
#' highest, and the effective sample size the sum. The Monte Carlo error of a
#' pooled mean also depends on the number of imputations.
#'
#' Predictions and averages for the fit's own rows pair each draw with its own
#' imputation. `loo()`, `pp_check()`, `extend_fit()` and the like need one data
#' set: apply them to the fits from `imputed_fits()`. `update()` needs `data`.
#'
#' @param fit A [bayesgpu_fit] to imputations.
#' @return A list with an ordinary fit for each imputation.
#' @examplesIf requireNamespace("mice", quietly = TRUE)
#' imputed <- mice::mice(mice::nhanes, m = 3, seed = 1, printFlag = FALSE)
#' fit <- fit_glm_gpu(bmi ~ age + chl, imputed, device = "cpu")
#' sapply(imputed_fits(fit), coef)
#' @export
imputed_fits <- function(fit) {
  fit <- check_fit(fit)
  if (!is_pooled(fit)) {
    abort_input("This fit is of one data set, and not of imputations.")
  }
  lapply(seq_along(fit$imputations), imputed_fit, fit = fit)
}

imputed_fit <- function(fit, i) {
  one <- fit$imputations[[i]]
  chains <- (i - 1) * one$info$chains + seq_len(one$info$chains)
  for (path in chain_paths(fit)) {
    one[[path]] <- fit[[path]][, chains, , drop = FALSE]
  }
  structure(c(one, fit["recipe"]), class = "bayesgpu_fit")
}

# `answer(job)` is an array with a row for each draw. For a pooled fit's own
# rows, each imputation answers for its own draws.
over_imputations <- function(job, newdata, answer) {
  if (!is_pooled(job$fit) || !is.null(newdata)) {
    return(answer(job))
  }
  ids <- job$ids %||% seq_len(job$count)
  each <- draw_count(job$fit) / length(job$fit$imputations)
  owners <- (ids - 1) %/% each + 1
  parts <- lapply(sort(unique(owners)), function(i) {
    own <- replace(
      job,
      c("fit", "imputation"),
      list(imputed_fit(job$fit, i), i)
    )
    answer(with_draws(own, (ids[owners == i] - 1) %% each + 1))
  })
  if (length(unique(lapply(parts, \(x) dimnames(x)[-1]))) > 1) {
    abort_input(
      "The imputations have different rows, groups or values here.",
      "Give `newdata`, or ask each of `imputed_fits()`."
    )
  }
  joined <- do.call(rbind, lapply(parts, \(x) matrix(x, nrow(x))))
  kept <- attributes(parts[[1]])
  kept$dim[[1]] <- job$count
  `attributes<-`(joined[order(order(owners)), ], kept)
}

# Quantiles need all of a row's draws, so rows go a block at a time.
summarise_imputed_rows <- function(job, quantity, probs, seed) {
  refuse_unused(
    job$given[setdiff(names(job$given), c("re.form", "dpar"))],
    "a summary over imputations"
  )
  seed <- if (quantity == "outcome") check_seed(seed) else 0
  first <- imputed_fit(job$fit, 1)
  source <- read_source(first)
  series <- series_names(first, quantity)
  rows <- seq_len(source$count)
  blocks <- split(rows, (rows - 1) %/% max(simulated_at_once %/% job$count, 1))
  figures <- array(
    0,
    c(2 + length(probs), source$count, max(length(series), 1))
  )
  for (block in blocks) {
    draws <- over_imputations(job, NULL, function(job) {
      job$fit <- with_own_rows(job$fit, block, first$data$rows)
      own <- (seed + 1000003 * job$imputation + block[[1]]) %% 2^31
      if (quantity != "residual") {
        return(draws_by_row(job, NULL, quantity, own))
      }
      y <- observed_means(fitted_cases(job$fit), job$fit)
      rep(y, each = job$count) - draws_by_row(job, NULL, "mean")
    })
    figures[, block, ] <- reduce_columns(
      matrix(draws, job$count),
      "summary",
      probs
    )
  }
  figures_frame(figures, probs, source$row_names %||% source$numbers, series)
}

# An imputation's fit, as if it had only these of the `fitted` rows.
with_own_rows <- function(fit, rows, fitted) {
  data <- kept_data(fit)
  if (!identical(data$rows, fitted)) {
    abort_input("The imputations have different rows, so give `newdata`.")
  }
  fit$data[c("columns", "values")] <- lapply(
    data[c("columns", "values")],
    lapply,
    take_rows,
    rows
  )
  fit$data$rows <- (data$rows %||% seq_len(data$count))[rows]
  fit$data["row_names"] <- list(data$row_names[rows])
  fit$info$rows <- length(rows)
  fit
}

# A fitted row counts by its weight and its trials, and new rows count alike.
typical_weights <- function(fit, source) {
  inputs <- if (!source$new) {
    row_inputs(fit, source, list(dpar = "mu"), c("weights", "spread"))
  }
  rep_len((inputs$weights %||% 1) * (inputs$trials %||% 1), source$count)
}

# As `read_source()`, for a grid of typical values: a pooled fit's rows are
# those of all its imputations.
typical_source <- function(fit, newdata = NULL) {
  if (!is_pooled(fit) || !is.null(newdata)) {
    return(read_source(fit, newdata))
  }
  sources <- lapply(imputed_fits(fit), read_source)
  stack <- function(name) {
    tables <- lapply(sources, \(one) {
      as_frame(one[[name]], .set_row_names(one$count))
    })
    as.list(do.call(rbind, tables))
  }
  count <- sum(field_of(sources, "count"))
  list(
    columns = stack("columns"),
    values = stack("values"),
    count = count,
    numbers = seq_len(count),
    new = FALSE
  )
}
