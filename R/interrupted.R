#' The draws of a run that was stopped
#'
#' After Ctrl-C, or an error such as a device that failed, this returns the
#' draws so far as a fit. They are kept until another model is fitted.
#'
#' Every chain is cut to the length of the slowest, though the counts of
#' divergences and saturated trees cover all that ran. The checks that end a run
#' have not been made: those of the device, of single precision, and of the
#' independence sampler's weights.
#'
#' @return A [bayesgpu_fit] whose `fit_info()$complete` is `FALSE`, and whose
#'   `print()` says so. [extend_fit()] finishes it. If there are no such draws,
#'   as when the run was still warming up, it is an error.
#' @seealso `vignette("long-runs")`.
#' @examples
#' X <- matrix(rnorm(200), ncol = 2)
#' y <- rbinom(100, size = 1, prob = 0.5)
#' fit <- tryCatch(
#'   fit_logit_gpu(X, y, device = "cpu"),
#'   interrupt = function(e) interrupted_fit()
#' )
#' fit_info(fit)$complete
#' @export
interrupted_fit <- function() {
  stopped <- the$interrupted
  if (is.null(stopped)) {
    abort_input(
      "There are no such draws: the last fit finished, or was stopped before
       every chain had one."
    )
  }
  result <- stopped$result
  settings <- stopped$settings
  kept <- seq_len(kept_draws(settings))
  result$draws <- result$draws[kept, , , drop = FALSE]
  result$sampler <- result$sampler[kept, , , drop = FALSE]
  result$convergence <- cpp_diagnose(result$draws, settings$threads)
  result$rounding_noise <- NA_real_
  fit <- new_fit(result, stopped$about, settings, complete = FALSE)
  fit["state"] <- list(stopped$state)
  fit$info$seconds <- stopped$seconds
  warn_problems(fit)
  fit
}

# This runs as the user waits for the prompt, so it copies no draws.
keep_interrupted <- function(run, about, times) {
  done <- cpp_run_standing(run$pointer)$slowest
  if (is.null(run$place) || !isTRUE(done > 0)) {
    return()
  }
  result <- run_result(run)
  the$interrupted <- list(
    result = result,
    about = about,
    settings = replace(run$settings, "iter_sampling", done),
    state = if (run$settings$keep_data) dump_state(run),
    seconds = phase_seconds(result, times)
  )
  inform(
    "interrupted",
    "Stopped after {count_text(done)} of {count_text(total)} iterations.
     `interrupted_fit()` returns the draws so far.",
    done = done,
    total = run$settings$iter_sampling
  )
}
