#' Fit a Bayesian logistic regression
#'
#' Draws from the exact posterior of the model in which the log odds of `y` are
#' `alpha + X %*% beta`. The likelihood is computed on a GPU if there is one,
#' and on CPU cores if not.
#'
#' @param X The predictors, without an intercept column: a numeric or logical
#'   matrix or vector, a data frame of such columns, or `NULL` for none. Dates,
#'   times and `integer64` are taken by value. `NA` is refused. At most 10,000
#'   columns, or a million in a sparse matrix of the Matrix package, whose time
#'   and memory follow its non-zeros. Or [sharded_data()], which brings its own
#'   `y` and `weights`.
#' @param y The outcome: 0 and 1, logical, or a factor with two levels, the
#'   second being the event. For several trials in a row, give
#'   `cbind(successes, failures)`, or proportions with the trials in `weights`.
#' @param chains The number of chains, at most 1,024. They share each pass over
#'   `X`.
#' @param ... Must be empty. The arguments after it need their full names.
#' @param weights Frequencies: each multiplies its row's log likelihood. A row
#'   of weight zero is left out. With proportions in `y`, they are the trials.
#' @param prior,prior_intercept The priors on `beta` and `alpha`; see [priors].
#'   `NULL` means the default.
#' @param center If `TRUE`, a `prior_intercept` that you give applies to the log
#'   odds at the predictors' means, as the default always does. `alpha` is
#'   always reported at `X = 0`.
#' @param prior_only If `TRUE`, draw from the priors. The data only sets their
#'   scales, and the CPU does the work.
#' @param keep_data What a saved fit holds of the data. `TRUE`: the rows and
#'   columns that the model used. `"all"`: every row and column. `FALSE`: no
#'   row, so the fit is small, and predicts only on `newdata`. With `TRUE`, the
#'   other rows and columns stay at hand in the process that made the fit.
#' @param iter_sampling Iterations of each chain after warm-up.
#' @param iter_warmup Warm-up iterations. For NUTS, `NULL` takes 100 to 1,000,
#'   by how far the posterior is from Gaussian. For the independence sampler it
#'   takes 10, and for the block sampler 20 after its pilot, or 200 from `init`.
#' @param thin Keep one draw in this many.
#' @param seed A whole number from 0 up. `NULL` takes one from R's generator, so
#'   that [set.seed()] works. The same seed, data and model give the same draws
#'   on the same device, whatever `threads` is. With other data or another
#'   model, the same seed gives independent random numbers.
#' @param init Where the chains start. `NULL` starts them at or around the
#'   posterior's mode, which is quickest. As in cmdstanr, a number `r` means
#'   uniform between `-r` and `r`; or give a list with a `list(alpha =, beta =)`
#'   for each chain, or a function, with an optional argument `chain_id`, that
#'   returns one. Auxiliary parameters, `threshold` and single variables may be
#'   named there too. The independence sampler forgets them at its first move.
#' @param adapt_delta For NUTS, the acceptance rate that warm-up aims for. A
#'   higher one gives smaller steps and fewer divergences. `NULL` means 0.8, or
#'   0.95 for the cox family or if a grouping factor has slopes beside its
#'   intercept.
#' @param max_treedepth An iteration of NUTS takes fewer than `2^max_treedepth`
#'   steps.
#' @param algorithm `"nuts"`, `"independence"`, `"gibbs"`, `"joint"`, or
#'   `"auto"` to let the package choose. See the section on algorithms.
#' @param device `"auto"` takes the CPU or the best GPU that works, whichever
#'   should be quicker for the model's size on this machine. A small fit starts
#'   no driver. A large one says why, if it has no GPU. `"gpu"` is a GPU or an
#'   error. `"cpu"` is the native back end. `"opencl"` is the best OpenCL device
#'   of any type. A number is an `id` from [gpu_devices()]. Several ids, or
#'   `"all"`, split the rows among those devices, which work at once. Rows that
#'   do not fit in the devices' memory stay on the CPU, which works beside them.
#'   See `vignette("large-data")`.
#' @param device_share A number for each of those devices, in proportion to
#'   which it gets rows. `NULL` goes by their nominal speeds. [fit_info()]
#'   records the `split`.
#' @param opencl_ids A device as a zero-based `c(platform, device)`, as in
#'   cmdstanr.
#' @param precision The arithmetic of an OpenCL device: `"double"`, `"single"`,
#'   or `"auto"` for single where doubles are slow or missing. A fit in single
#'   precision compares its log density with the host's double precision at 32
#'   draws. If the differences have an sd above 0.01, it warns and runs in
#'   double, on the CPU if need be. The native back end always uses double.
#' @param threads CPU threads. `NULL` means the cores that this process may use,
#'   and at most 2 under `R CMD check`.
#' @param parallel_chains Accepted as in cmdstanr. Chains always advance
#'   together, so it changes nothing.
#' @param refresh `0` turns off messages and the progress bar, but not warnings.
#' @param checkpoint A file to save the run in as it goes, and on Ctrl-C or an
#'   error. The same call then resumes from it, also with `seed = NULL`, and on
#'   the same device gives exactly the draws of an uninterrupted run. A file of
#'   another run, or of anything else, is refused and left as it is. The file
#'   stays when the run ends. See `vignette("long-runs")`.
#' @param checkpoint_every The seconds between saves.
#' @param max_temperature Work pauses while a GPU is hotter than this, in
#'   degrees Celsius. `NULL` means 5 below the point at which the card slows
#'   itself, or 85 if it reports none. `Inf` reads no sensor. A card that stays
#'   above it, and does not cool in two minutes of rest, counts as failed.
#' @param max_load The share of the time that the device or the CPU works. It
#'   rests for the remainder, which cools a card that has no sensor. Like
#'   `max_temperature`, it does not change the draws.
#' @param trace A file to write a timeline of the phases, kernels and transfers
#'   to, in Chrome's trace format, which Perfetto opens. It holds the first
#'   500,000 device commands.
#'
#' @return A [bayesgpu_fit]. Its variables are `alpha` and `beta[1]`, `beta[2]`,
#'   and so on, or `beta[age]` if the columns of `X` have distinct names.
#'
#' @section Default priors:
#' They are wide enough for data that speaks clearly to give its maximum
#' likelihood estimates, in any units and from any origin. They still shrink
#' what the data leaves open, as under separation. `prior_summary()` shows them.
#'
#' The *unit* is a large change in the linear predictor: 1 under a link such as
#' the logit or the log, and otherwise the sd of the outcome on the link's
#' scale, less any offset. The *level* is the outcome's mean there. A column's
#' *own spread* is the sd that is left once the other columns have explained
#' what they can.
#'
#' | Parameter | Prior |
#' | --- | --- |
#' | A coefficient | `normal(0, 2.5 * unit / own spread)` |
#' | The centred intercept, or a threshold | `normal(level, 2.5 * unit)` |
#' | `sigma`, `scale` | `exponential(1 / sd(y))` |
#' | `phi`, `shape`, `lambda` | `cauchy(0, 10 * moment estimate)` |
#' | `nu` | `gamma(2, 0.1)` |
#' | `zi`, `hu`, `zoi`, `coi` | Uniform |
#' | In another parameter's formula | As the first two, with a unit of 1 |
#' | `baseline` | `cauchy(0, rough estimate)` |
#' | A group's sd | `student_t(3, 0, unit)`, over `sd(x)` for a slope |
#' | A group's correlations | Uniform, at the predictors' means |
#'
#' `vignette("families", package = "bayesgpu")` has the whole rule.
#'
#' @section Algorithms:
#' All give draws from the exact posterior, and `print()` says which ran.
#'
#' `"nuts"` is the No-U-Turn sampler, as in Stan. It suits any posterior.
#' With group-level terms or a horseshoe, the end of a warm-up of 500 or more
#' shows whether it needs smaller steps, down to a fifth, or several
#' trajectories for each draw, up to 8.
#'
#' `"independence"` is Metropolis-Hastings whose proposal is a Gaussian near the
#' mode, mixed with a Student t for the tails. With many rows it accepts nearly
#' every proposal, and is many times quicker. It takes enough steps between
#' draws for them to be all but independent. For the logit, probit and Poisson
#' with a log link, a step may read only a few random rows and stay exact; only
#' `lp__` is then approximate. [fit_info()] has the figures. If a pilot or the
#' run shows that the proposal fits badly, NUTS runs instead, with a warning.
#'
#' `"gibbs"` is a block sampler for group-level terms or a horseshoe. It updates
#' all the levels of a factor in one pass over the rows. A pilot sets its sweeps
#' for each draw, up to 20.
#'
#' `"joint"` is for [smooths], maps and related levels. It proposes the sds from
#' their approximate marginal, with all the coefficients following, and then
#' takes an exact accept step. A pilot sets its sweeps for each draw, up to 30.
#'
#' `"auto"` takes the independence sampler if the posterior has one mode, and a
#' pilot shows it to be safe and cheaper. With group-level terms, it takes the
#' block sampler if the model is linear or has 100 effects, and a pilot shows
#' that it mixes well. With smooths, maps or related levels it tries the joint
#' sampler likewise. Otherwise it takes NUTS.
#'
#' @section Limits:
#' A fit may have 2,147,483,647 rows, or as many in each shard; 10,000 dense or
#' a million sparse columns;
#' 1,024 chains; a billion iterations of warm-up, and as many after it; and a
#' billion kept draws in all. A request past these, or past the machine's
#' memory, is refused before sampling starts.
#'
#' @section The cache of kernels:
#' A device's compiled kernels are kept in `tools::R_user_dir("bayesgpu",
#' "cache")`, so that a new R process starts sooner. So is whether the drivers
#' load without crashing, which a child process finds out when they are new. The
#' cache holds at most 64 files of each kind, and may be deleted at any time.
#' `options(bayesgpu.cache = FALSE)` turns it off.
#'
#' @section Conditions:
#' Errors inherit from `bayesgpu_error`, and are of class
#' `bayesgpu_input_error`, `bayesgpu_memory_error`, `bayesgpu_device_error`,
#' `bayesgpu_checkpoint_error`, `bayesgpu_cluster_error` or
#' `bayesgpu_model_error`. Warnings inherit from
#' `bayesgpu_warning`, and are of class
#' `bayesgpu_<topic>_warning`. The topics `modes`, `divergence`,
#' `treedepth`, `ebfmi`, `rhat` and `ess` concern the draws; `collinear`,
#' `scale`, `outlier`, `levels`, `weights`, `formula`, `shard` and `prior` the
#' input; and
#' `algorithm`, `checkpoint`, `device`, `heat`, `precision` and `trace` the run.
#' The verdict that ends `print()` names them all.
#'
#' @seealso [fit_glm_gpu()] for formulas and other families.
#' @examples
#' X <- matrix(rnorm(2000), ncol = 2, dimnames = list(NULL, c("dose", "age")))
#' y <- rbinom(1000, size = 1, prob = plogis(1 + 2 * X[, "dose"]))
#'
#' # Leave `device` out to use a GPU where there is one.
#' fit <- fit_logit_gpu(X, y, chains = 4, device = "cpu")
#' fit
#' @export
fit_logit_gpu <- function(
  X, # nolint: object_name_linter.
  y,
  chains = 4,
  ...,
  weights = NULL,
  prior = NULL,
  prior_intercept = NULL,
  center = FALSE,
  prior_only = FALSE,
  keep_data = TRUE,
  iter_sampling = 1000,
  iter_warmup = NULL,
  thin = 1,
  seed = NULL,
  init = NULL,
  adapt_delta = NULL,
  max_treedepth = 10,
  algorithm = "auto",
  device = "auto",
  device_share = NULL,
  opencl_ids = NULL,
  precision = "auto",
  threads = NULL,
  parallel_chains = NULL,
  refresh = NULL,
  checkpoint = NULL,
  checkpoint_every = 10,
  max_temperature = NULL,
  max_load = 1,
  trace = NULL
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  # The user's own expressions are not part of the fit's time.
  check_x_and_y(missing(X), missing(y), X)
  given <- list(y = if (!missing(y)) y, weights = weights)
  settings <- fit_settings(environment())
  fit_xy(X, given, check_family("binomial"), TRUE, stan_names = TRUE, settings)
}
