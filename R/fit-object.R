# The fit: a list of plain data. docs/formats.md describes its fields.

fit_format <- 2L

describe_model <- function(model, design, settings) {
  described <- list(
    family = model$family$name,
    link = model$family$link,
    formula = design$formula,
    event = model$outcome$event,
    levels = model$outcome$levels,
    predictors = model$predictors$count,
    total_weight = model$outcome$total_weight,
    dropped_rows = design$dropped %||% 0L,
    variables = all_variables(model),
    roles = all_variables(model, "role"),
    arrays = all_variables(model, "array"),
    indices = all_variables(model, "index"),
    priors = model$priors,
    named_priors = model$named_priors,
    prior_table = model$prior_table,
    prior_means = prior_means(model),
    prior_only = settings$prior_only
  )
  described$limits <- model$family$limits
  described$censored <- censored_rows(model$outcome)
  described$shard_identity <- model$shards$identity
  described$baseline <- model$family$baseline
  described$reference <- model$family$reference
  described
}

# `about` holds the fields `model`, `recipe` and `data`, and a count of `rows`.
new_fit <- function(result, about, settings, complete = TRUE) {
  parameters <- seq_along(about$model$variables)
  info <- c(
    describe_split(result$place$split),
    list(
      algorithm = result$algorithm,
      algorithm_reason = refusal_text(result$refusal),
      modes = length(result$modes$shares)
    ),
    result$independence,
    settings[c(
      "seed",
      "chains",
      "iter_sampling",
      "thin",
      "adapt_delta",
      "max_treedepth"
    )],
    about["rows"],
    result[c(
      "stored_rows",
      "shards",
      "round_trips",
      "iter_warmup",
      "passes",
      "divergences",
      "saturated_trees",
      "rounding_noise",
      "resumed_at",
      "peak_temperature",
      "seconds_paused"
    )],
    list(complete = complete, version = unname(getNamespaceVersion("bayesgpu")))
  )
  fit <- structure(
    list(
      format = fit_format,
      model = about$model,
      info = info,
      draws = result$draws,
      sampler_diagnostics = result$sampler,
      key = settings$key,
      automatic = settings$automatic,
      modes = c(result$modes, jumps = settings$mode_jumps),
      conflicts = character(),
      warnings = character(),
      convergence = as.data.frame(lapply(result$convergence, `[`, parameters)),
      recipe = about$recipe,
      data = about$data
    ),
    class = "bayesgpu_fit"
  )
  fit$level_draws <- if (thins_levels(settings)) {
    list(draws = result$whole, share = settings$level_share)
  }
  fit$info$level_draws <- level_draw_count(fit)
  fit
}

# Every function that reads a fit starts here, and reads what this returns.
check_fit <- function(fit) {
  if (!inherits(fit, "bayesgpu_fit")) {
    abort_argument("fit", "a fit from bayesgpu", fit)
  }
  if (fit$format > fit_format) {
    abort_input(
      "This fit was saved by bayesgpu {version}, in a newer format.",
      "Update bayesgpu to read it.",
      version = fit$info$version
    )
  }
  if (fit$format == 1) migrate_fit_1(fit) else fit
}

is_sharded_fit <- function(fit) !is.na(fit$info$shards)

#' How a fit was run
#'
#' @param fit A [bayesgpu_fit].
#' @return A list:
#'   \describe{
#'     \item{`device`, `device_type`}{The device's name, and `"gpu"` or
#'       `"cpu"`. Of a run that moved, resumed or was extended, the last one.
#'       Several names are joined by `" + "`, and any GPU makes it `"gpu"`.}
#'     \item{`backend`}{`"opencl"` if any rows were on an OpenCL device, or
#'       `"native"`.}
#'     \item{`split`}{A data frame with a row for each device that had rows:
#'       the cluster's `worker`, or `NA`; its `id` in [gpu_devices()] there, or
#'       `NA` for the native back end; its `device`, `device_type`, `backend`
#'       and `precision`; and its part of the stored `rows`.}
#'     \item{`shards`, `round_trips`}{For [sharded_data()], their number, and
#'       how often the workers were called or the shards were read. Otherwise
#'       `NA`.}
#'     \item{`precision`, `algorithm`, `seed`, `iter_warmup`}{As they were
#'       chosen or given. The precision is `"single"` if any device's was.}
#'     \item{`algorithm_reason`}{Why NUTS ran, if it was not asked for.
#'       Otherwise `NA`.}
#'     \item{`acceptance`, `pareto_k`, `longest_rejection_run`}{For the
#'       independence sampler: the share of proposals that were accepted; the
#'       Pareto k of their weights, which from 0.7 up is too heavy a tail unless
#'       even the largest is small; and the most rejections in a row. If NUTS
#'       ran, they describe the pilot or the run that it replaced, or are `NA`.}
#'     \item{`steps_per_draw`}{The independence sampler's steps in each
#'       iteration; the block or the joint sampler's sweeps; or, for NUTS with
#'       group-level terms or a horseshoe, its trajectories.}
#'     \item{`rows_per_step`}{The mean number of rows that a step of the
#'       independence sampler read.}
#'     \item{`lp_error`}{If steps read only some rows, `lp__` comes from a
#'       quadratic expansion, and this is the sd of its error. Otherwise `NA`.}
#'     \item{`chains`, `iter_sampling`, `thin`, `adapt_delta`,
#'       `max_treedepth`}{As they were given. `iter_sampling` is the number that
#'       the fit holds, also if it was stopped or extended.}
#'     \item{`level_draws`}{The draws that have the levels' effects, or `NA`
#'       with no group-level terms.}
#'     \item{`rows`}{The rows that were fitted: those whose weight is not zero.}
#'     \item{`stored_rows`}{The rows that the sampler read. They are fewer if
#'       repeated rows were collapsed, or a gaussian model was reduced to its
#'       sufficient statistics.}
#'     \item{`modes`}{The number of distinct modes that were found.}
#'     \item{`passes`}{How often the chains read all the rows, for one batch
#'       of points.}
#'     \item{`divergences`, `saturated_trees`}{Iterations after warm-up that
#'       diverged, and that reached `max_treedepth`.}
#'     \item{`rounding_noise`}{In single precision, the sd of the log density's
#'       error at 32 draws. Otherwise `NA`.}
#'     \item{`resumed_at`}{The iterations, warm-up included, that a checkpoint
#'       already held. Otherwise `NA`.}
#'     \item{`peak_temperature`}{The GPU's highest reading in degrees Celsius,
#'       or `NA` if there was none.}
#'     \item{`seconds_paused`}{The time spent waiting, for `max_temperature`
#'       and `max_load`. It is part of `seconds`.}
#'     \item{`complete`}{`FALSE` for a fit from [interrupted_fit()].}
#'     \item{`seconds`}{The time of each phase: `checks` and reduction of the
#'       input, starting and testing the `device`, packing and sending the
#'       `data`, finding the `mode`, `warmup` or the pilot, `sampling` and
#'       `diagnostics`; and the `total`. A resumed run counts only its last
#'       call, and an extended one all of them.}
#'     \item{`version`}{That of bayesgpu.}
#'   }
#' @examples
#' fit <- fit_logit_gpu(mtcars$wt, mtcars$am, device = "cpu")
#' fit_info(fit)$seconds
#' @export
fit_info <- function(fit) check_fit(fit)$info
