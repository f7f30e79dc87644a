# The fit: a plain list, with no pointer, function or environment in it.
# docs/formats.md describes its fields.

fit_format <- 1L

new_fit <- function(result, model, settings, rows) {
  as_draws <- function(x, variables) {
    dimnames(x) <- list(iteration = NULL, chain = NULL, variable = variables)
    x
  }
  parameters <- seq_along(model$variables)
  info <- c(
    result$place[c("device", "device_type", "backend", "precision")],
    list(algorithm = "nuts", rows = rows),
    settings[c(
      "seed",
      "chains",
      "iter_sampling",
      "thin",
      "adapt_delta",
      "max_treedepth"
    )],
    result[c(
      "iter_warmup",
      "passes",
      "divergences",
      "saturated_trees",
      "rounding_noise"
    )],
    list(version = unname(getNamespaceVersion("bayesgpu")))
  )
  structure(
    list(
      format = fit_format,
      model = model,
      info = info,
      draws = as_draws(result$draws, c(model$variables, "lp__")),
      sampler_diagnostics = as_draws(result$sampler, result$sampler_variables),
      convergence = as.data.frame(lapply(result$convergence, `[`, parameters))
    ),
    class = "bayesgpu_fit"
  )
}

# Every function that reads a fit starts here.
check_fit <- function(fit) {
  if (!inherits(fit, "bayesgpu_fit")) {
    abort_argument("fit", "a result of `fit_logit_gpu()`", fit)
  }
  if (fit$format > fit_format) {
    abort_input(
      "This fit was saved by bayesgpu {version}, in a newer format.",
      "Update bayesgpu to read it.",
      version = fit$info$version
    )
  }
  fit
}

#' How a fit was run
#'
#' @param fit A [bayesgpu_fit].
#' @return A list:
#'   \describe{
#'     \item{`device`, `device_type`}{The device's name, and `"gpu"` or
#'       `"cpu"`.}
#'     \item{`backend`}{`"opencl"` or `"native"`.}
#'     \item{`precision`, `algorithm`, `seed`, `iter_warmup`}{As they were
#'       chosen or given.}
#'     \item{`chains`, `iter_sampling`, `thin`, `adapt_delta`,
#'       `max_treedepth`}{As they were given.}
#'     \item{`rows`}{The rows that were fitted: those whose weight is not zero.}
#'     \item{`passes`}{How often the chains read the rows.}
#'     \item{`divergences`, `saturated_trees`}{Iterations after warm-up that
#'       diverged, and that reached `max_treedepth`.}
#'     \item{`rounding_noise`}{In single precision, the sd of the log density's
#'       error at 32 draws. Otherwise `NA`.}
#'     \item{`seconds`}{The time of each phase: `checks` of the input, starting
#'       and testing the `device`, packing and sending the `data`, finding the
#'       `mode`, `warmup`, `sampling` and `diagnostics`; and the `total`.}
#'     \item{`version`}{That of bayesgpu.}
#'   }
#' @examples
#' fit <- fit_logit_gpu(mtcars$wt, mtcars$am, device = "cpu")
#' fit_info(fit)$seconds
#' @export
fit_info <- function(fit) check_fit(fit)$info
