# nolint start: object_name_linter.

#' More from leaving rows out
#'
#' `loo_compare()` and `loo_model_weights()` take fits in place of the results
#' of [loo()][loo.bayesgpu_fit], one to an argument. They refuse fits to
#' different outcomes, rows or weights.
#'
#' `loo_R2()` is 1 less the variance of the errors in predicting each row from
#' the others, over the variance of the outcome (Gelman, Goodrich, Gabry and
#' Vehtari 2019). Its draws come from the Bayesian bootstrap of the rows. A
#' binomial outcome counts its successes.
#'
#' @param x,object A [bayesgpu_fit].
#' @param ... More fits, which may be named. `loo_compare()` also takes the
#'   arguments of `loo()`, such as `k_threshold`, and `loo_model_weights()`
#'   those of [loo::loo_model_weights()], such as `method`. `loo_R2()`
#'   takes `device` and `threads`.
#' @param seed For the bootstrap. `NULL` takes one from R's generator.
#' @return As in the loo package. `loo_R2()` gives a value for each draw.
#' @examplesIf requireNamespace("loo", quietly = TRUE)
#' small <- fit_glm_gpu(breaks ~ wool, warpbreaks, device = "cpu")
#' large <- update(small, . ~ . + tension)
#' loo::loo_compare(small, large)
#' median(loo_R2(large))
#' @name loo_methods
#' @rawNamespace S3method(loo::loo_compare, bayesgpu_fit)
loo_compare.bayesgpu_fit <- function(x, ...) {
  given <- named_arguments(environment())
  is_fit <- vapply(given, inherits, NA, c("bayesgpu_fit", "loo"))
  loo::loo_compare(comparable_loos(given[is_fit], given[!is_fit]))
}

#' @rdname loo_methods
#' @rawNamespace S3method(loo::loo_model_weights, bayesgpu_fit)
loo_model_weights.bayesgpu_fit <- function(x, ...) {
  given <- named_arguments(environment())
  is_fit <- vapply(given, inherits, NA, c("bayesgpu_fit", "loo"))
  loos <- comparable_loos(given[is_fit])
  do.call(loo::loo_model_weights, c(list(loos), given[!is_fit]))
}

#' @rdname loo_methods
#' @export
loo_R2.bayesgpu_fit <- function(object, ..., seed = NULL) {
  job <- comparison_job(object, list(...), names(formals()))
  refuse_levels(job$fit, "R-squared")
  refuse_no_residuals(job$fit)
  cases <- fitted_cases(job$fit)
  y <- observed_outcomes(cases, job$fit)
  data <- case_data(job, cases, cases$response$trials)
  errors <- y -
    leave_out_means(job, cases, \(rows, block) {
      ask_rows(job, data, rows, "mean")
    })
  bootstrap_r_squared(
    y,
    errors,
    cases$response$weights,
    job$count,
    check_seed(seed)
  )
}

# nolint end

# A method's `x`, if it was given, and its dots. An argument without a name gets
# its variable's, or else its place.
named_arguments <- function(frame) {
  all <- quote(list(x, ...))
  if (eval(quote(missing(x)), frame)) {
    all[[2]] <- NULL
  }
  values <- eval(all, frame)
  code <- do.call(substitute, list(all, frame))
  typed <- lapply(as.list(code)[-1], model_name)
  typed <- unlist(Map(`%||%`, typed, paste0("model", seq_along(values))))
  given <- argument_names(values)
  stats::setNames(values, make.unique(ifelse(nzchar(given), given, typed)))
}

comparable_loos <- function(fits, settings = list()) {
  loos <- Map(
    function(fit, name) {
      score <- \(...) if (inherits(fit, "loo")) fit else loo::loo(fit, ...)
      result <- do.call(score, settings)
      structure(result, model_name = name)
    },
    fits,
    names(fits)
  )
  if (length(unique(lapply(loos, attr, "yhash"))) > 1) {
    abort_input(
      "These fits are of different outcomes, rows or weights, so their
       predictions cannot be compared."
    )
  }
  loos
}

# A matrix of draws and these `rows`.
ask_rows <- function(job, data, rows, quantity, ...) {
  data$kept <- as.double(rows)
  matrix(ask_core(job, data, quantity, "none", ...), job$count)
}

# No weight is so many times the mean that smoothing it would matter.
max_even_weight <- 4

# For each row, the mean of `values(rows, block's number)` over the draws, as it
# would be without that row.
leave_out_means <- function(job, cases, values) {
  terms <- likelihood_terms(cases, job$fit)
  data <- case_data(job, cases, terms$weights)
  rows <- seq_len(cases$count)
  blocks <- split(rows, (rows - 1) %/% max(simulated_at_once %/% job$count, 1))
  parts <- lapply(seq_along(blocks), function(i) {
    ratios <- -ask_rows(job, data, blocks[[i]], "log_lik")
    tops <- apply(ratios, 2, max)
    weights <- exp(ratios - rep(tops, each = job$count))
    uneven <- which(colMeans(weights) < 1 / max_even_weight)
    k <- numeric()
    if (length(uneven) > 0) {
      check_installed("loo", "This")
      smoothed <- suppressWarnings(
        loo::psis(
          ratios[, uneven, drop = FALSE],
          r_eff = rep(1, length(uneven))
        )
      )
      weights[, uneven] <- stats::weights(smoothed, log = FALSE)
      k <- smoothed$diagnostics$pareto_k
    }
    list(
      means = colSums(weights * values(blocks[[i]], i)) / colSums(weights),
      k = k
    )
  })
  warn_pareto_k(field_of(parts, "k"), job)
  field_of(parts, "means")
}

# Past so many rows, the bootstrap's sums are drawn as normals.
max_bootstrap_rows <- 2000

bootstrap_r_squared <- function(y, errors, weights, count, seed) {
  weights <- weights %||% rep(1, length(y))
  y <- y - stats::weighted.mean(y, weights)
  terms <- cbind(1, y, y^2, errors, errors^2)
  sums <- if (length(y) > max_bootstrap_rows) {
    root <- qr.R(qr(terms * sqrt(weights), tol = 0))
    noise <- cpp_normals(seed, 0, 1:5, count) %*% root
    noise + rep(colSums(terms * weights), each = count)
  } else {
    levels <- stats::pnorm(cpp_normals(seed, 0, seq_len(count), length(y)))
    shares <- if (all(weights == 1)) {
      -log(levels)
    } else {
      stats::qgamma(levels, weights)
    }
    crossprod(shares, terms)
  }
  means <- sums / sums[, 1]
  r_squared <- 1 - (means[, 5] - means[, 4]^2) / (means[, 3] - means[, 2]^2)
  unname(pmax(r_squared, -1))
}
