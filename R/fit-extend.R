#' More draws from the same chains
#'
#' Continues a fit's chains from where they stopped, with no new warm-up. On the
#' same device, the result has the draws that one longer run with the same
#' sampler would have had, but for rounding in terms such as `poly()`. It
#' works on a fit from [readRDS()], and needs the
#' data that `keep_data = TRUE` keeps.
#'
#' @param fit A [bayesgpu_fit], which may be from [interrupted_fit()].
#' @param iter_sampling The iterations to add to each chain. `NULL` finishes an
#'   interrupted fit, and doubles any other.
#' @param device As in [fit_logit_gpu()]. `NULL` takes the fit's devices and
#'   split if this machine has them, or else its best GPU, or the CPU.
#' @param threads,refresh,max_temperature,max_load As in [fit_logit_gpu()].
#'   `NULL` takes what the fit was given.
#' @inheritParams fit_logit_gpu
#' @return A [bayesgpu_fit] with the old draws and the new. If the longer run
#'   shows that the independence sampler does not suit the posterior, NUTS
#'   replaces them all, and a message says so.
#' @examples
#' fit <- fit_logit_gpu(mtcars$wt, mtcars$am, device = "cpu")
#' longer <- extend_fit(fit, iter_sampling = 500)
#' dim(as.array(longer))
#' @export
extend_fit <- function(
  fit,
  iter_sampling = NULL,
  ...,
  device = NULL,
  threads = NULL,
  refresh = NULL,
  checkpoint = NULL,
  checkpoint_every = 10,
  max_temperature = NULL,
  max_load = NULL
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(fit)
  if (is.null(fit$state)) {
    abort_input(
      "This fit {why}, so its chains cannot go on.",
      "Fit the model again, with more `iter_sampling`.",
      why = if (is_sharded_fit(fit)) {
        "is of `sharded_data()` and holds no rows"
      } else if (is_pooled(fit)) {
        "pools several imputations"
      } else {
        "has `keep_data = FALSE`"
      }
    )
  }
  total <- extended_length(fit, iter_sampling)
  changes <- mget(c(
    "threads",
    "refresh",
    "checkpoint",
    "checkpoint_every",
    "max_temperature",
    "max_load"
  ))
  changes <- c(changes, iter_sampling = total)
  refit <- prepare_refit(fit, fitted_cases(fit), device, changes)
  about <- unclass(fit)[c("model", "recipe", "data")]
  about$recipe$arguments$iter_sampling <- total
  go_on <- function(settings) {
    settings$opened <- open_checkpoint(settings$checkpoint)
    on.exit(close_checkpoint(settings$opened))
    longer <- sample_model(refit$model, refit$core, about, settings, fit)$fit
    report_algorithm(longer$info, settings$algorithm)
    longer$conflicts <- fit$conflicts
    warn_problems(longer)
    longer
  }
  noting_warnings(refit$settings, go_on, fit$warnings)
}

# Some chains of an interrupted fit are ahead of its draws.
extended_length <- function(fit, more) {
  done <- fit$info$iter_sampling
  if (is.null(more) && !fit$info$complete) {
    return(fit$state$planned)
  }
  more <- check_whole(more %||% done, "iter_sampling", 1, max_iterations - done)
  if (done + more < fit$state$furthest) {
    abort_input(
      "A chain was {count_text(lead)} iterations ahead of this fit's draws when
       it stopped, so `iter_sampling` must be at least that.",
      lead = fit$state$furthest - done
    )
  }
  done + more
}

# What a fit keeps so that its chains can go on; see docs/formats.md.
dump_state <- function(run) {
  progress <- cpp_run_progress(run$pointer)
  list(
    bytes = cpp_dump_run(
      run$pointer,
      ceiling(progress$slowest / run$settings$thin)
    ),
    furthest = progress$furthest,
    planned = run$settings$iter_sampling,
    centre = run$core$centre,
    scale = run$core$scale
  )
}

load_state <- function(run, fit) {
  tryCatch(
    cpp_load_run(
      run$pointer,
      fit$state$bytes,
      fit$draws,
      fit$sampler_diagnostics,
      fit$level_draws$draws %||% numeric()
    ),
    "bayesgpu::FormatError" = function(e) {
      abort_input(
        "This fit was changed after it was made, so its chains cannot go on:
         {why}.",
        why = conditionMessage(e)
      )
    }
  )
}
