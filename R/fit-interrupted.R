#' The draws of a run that was stopped
#'
#' After Ctrl-C, or an error such as a device that failed, this returns the
#' draws so far as a fit. They are kept until the chains of another fit have
#' started, so a call that is refused does not lose them.
#'
#' Draws from a device are first compared with the CPU, as at the end of any
#' run. If they prove wrong, those since the last good comparison are dropped.
#' Every chain is cut to the length of the slowest, though the counts of
#' divergences and saturated trees cover all that ran. The independence
#' sampler's weights are checked only when the run is finished.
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
  run <- stopped$run
  noting_warnings(
    replace(run$settings, "quiet", FALSE),
    \(settings) stopped_fit(run, stopped),
    run$settings$noted$topics
  )
}

stopped_fit <- function(run, stopped) {
  compare_with_host(run)
  done <- cpp_run_progress(run$pointer)$slowest
  if (!isTRUE(done > 0)) {
    abort(
      "device",
      "The stopped run has no draws to trust: its device's numbers were wrong,
       too coarse, or could not be checked.",
      "Fit the model again, with `precision = \"double\"` or on another device."
    )
  }
  if (run$dropped_draws) {
    warn(
      "device",
      "The device's last numbers were wrong or could not be checked, so its last
       draws were dropped."
    )
  }
  settings <- replace(run$settings, "iter_sampling", done)
  kept <- seq_len(kept_draws(settings))
  result <- run_result(run)
  result$draws <- result$draws[kept, , , drop = FALSE]
  result$sampler <- result$sampler[kept, , , drop = FALSE]
  result$convergence <- cpp_diagnose(result$draws, settings$threads)
  if (thins_levels(settings)) {
    rows <- seq_len(level_rows_of(length(kept), settings$level_share))
    result$whole <- result$whole[rows, , , drop = FALSE]
    others <- seq_len(dim(result$draws)[[3]] - 1)
    result$convergence <- Map(
      \(all, own) replace(all, others, own[others]),
      cpp_diagnose(result$whole, settings$threads),
      result$convergence
    )
  }
  result$rounding_noise <- NA_real_
  fit <- new_fit(result, stopped$about, settings, complete = FALSE)
  fit["state"] <- list(if (!is.null(fit$data)) dump_state(run))
  fit$info$seconds <- stopped$seconds
  warn_problems(fit)
  fit
}

# Drops the draws that the host finds wrong. It does so once.
compare_with_host <- function(run) {
  run$dropped_draws <- run$dropped_draws %||%
    cpp_drop_wrong_draws(
      run$pointer,
      run$data,
      run$core,
      run$settings,
      run$place$remote
    )
}

forget_interrupted <- function() {
  if (!is.null(the$interrupted)) {
    close_run(the$interrupted$run)
  }
  the$interrupted <- NULL
}

# This runs as the user waits for the prompt, so it leaves the rest for later.
# Only shards must be checked now, while their workers still have them.
keep_interrupted <- function(run, about, times) {
  cpp_detach_checkpoint(run$pointer)
  done <- cpp_run_progress(run$pointer)$slowest
  if (is.null(run$place) || is.null(done)) {
    return()
  }
  forget_interrupted()
  if (done <= 0) {
    return()
  }
  if (!is.null(run$place$remote)) {
    run$dropped_draws <- attempt(compare_with_host(run)) %||%
      cpp_drop_unchecked_draws(run$pointer)
  }
  the$interrupted <- list(
    run = run,
    about = about,
    seconds = phase_seconds(list(started = run$started), times)
  )
  inform(
    "interrupted",
    "Stopped after {count_text(done)} of {count_text(total)} iterations.
     `interrupted_fit()` returns the draws so far.",
    done = done,
    total = run$settings$iter_sampling
  )
}
