#' Fit a Bayesian generalised linear model
#'
#' Draws from the exact posterior of a regression, on a GPU if there is one.
#' `fit_glm_gpu()` takes a formula, as [glm()] does, and `fit_glm_gpu_xy()` a
#' matrix. `vignette("families", package = "bayesgpu")` has examples.
#'
#' @section Families:
#' | `family` | Links, the default first | Other variables |
#' | --- | --- | --- |
#' | `gaussian()` | identity, log, inverse | `sigma`, unless `se` is given |
#' | `binomial()` | logit, probit, cloglog, cauchit, log | |
#' | `poisson()` | log, identity, sqrt | |
#' | `"neg_binomial_2"` | log | `phi`; the variance is `mu + mu^2 / phi` |
#' | `Gamma()` | inverse, log, identity | `shape` |
#' | `inverse.gaussian()` | 1/mu^2, log, inverse | `lambda` |
#' | `"lognormal"` | identity, for the mean of `log(y)` | `sigma`, its sd |
#' | `"student"` | identity | `sigma`, `nu` |
#' | `"beta"` | logit | `phi`, the sum of the two shapes |
#' | `"cumulative"` | logit, probit | `threshold[1]`, `threshold[2]`, ... |
#' | `"categorical"` | logit | |
#' | `"beta_binomial"` | logit | `phi`, as for the beta |
#' | `"zero_inflated_poisson"` | log | `zi`, the chance of an extra zero |
#' | `"zero_inflated_negbinomial"` | log | `phi`, `zi` |
#' | `"zero_inflated_binomial"` | logit, probit, cloglog, cauchit | `zi` |
#' | `"zero_one_inflated_beta"` | logit | `phi`, `zoi`, `coi` |
#' | `"hurdle_poisson"` | log | `hu`, the chance of a zero |
#' | `"hurdle_negbinomial"` | log | `phi`, `hu` |
#' | `"hurdle_gamma"` | log | `shape`, `hu` |
#' | `"hurdle_lognormal"` | identity, as the lognormal | `sigma`, `hu` |
#' | `"weibull"` | log, of the mean | `shape` |
#' | `"exponential"` | log, of the mean | |
#' | `"loglogistic"` | identity, for the mean of `log(y)` | `scale` |
#' | `"cox"` | log, of the relative hazard | `baseline[1]`, ... |
#'
#' A binomial outcome is as in [fit_logit_gpu()]. The cumulative and categorical
#' families take a factor or whole numbers, with at most 100 levels. In a
#' cumulative model the probability of the first `c` levels is
#' `F(threshold[c] - X %*% beta)`, and there is no intercept. A categorical
#' model compares each level with the first. `zoi` is the chance of a 0 or a 1,
#' and `coi` the chance that such a row is a 1.
#'
#' @section Formulas for other parameters:
#' `formula` may be a list, such as `list(y ~ x, sigma ~ z + (1 | g))`, or a
#' `brms::bf()`. Each formula has its own fixed, group-level and offset terms.
#' The link is the logit for a probability, `log(nu - 1)` for `nu`, and
#' otherwise the log. The variables are named as in brms: `sigma_Intercept`,
#' `sigma_z`, `sd_g__sigma_Intercept`. Group effects in different formulas are
#' independent. See `vignette("zeros-and-spread")`.
#'
#' @section Censoring and truncation:
#' The outcome takes brms's additions, joined by `+`: `y | trials(n)`,
#' `weights(w)`, `se(s)`, `cens(code, upper)` and `trunc(lb, ub)`. A `code` is
#' -1 or `"left"`, 0 or `"none"`, 1 or `"right"`, and 2 or `"interval"`. Left
#' means at most `y`, right above `y`, and an interval above `y` and at most
#' `upper`. A count may equal either bound of `trunc()`.
#'
#' The outcome may also be a [survival::Surv()], in which 1 is an event: with
#' right, left or interval censoring, or as `(start, stop]` rows.
#'
#' The gaussian, Student t, lognormal, Gamma, Weibull, exponential,
#' log-logistic, Poisson, negative binomial and cox families take these limits.
#' The last has a smooth baseline hazard in place of an intercept, one for each
#' of up to 200 `strata()` with 8 events each on average, and takes no `ub`.
#' See `vignette("survival")`.
#'
#' @section Group-level terms:
#' They are written as in lme4: `(1 | g)`, `(x | g)`, `(x || g)`, `diag(x | g)`,
#' `(1 | a / b)` and `(1 | a) + (1 | b)`. Other covariance structures, such as
#' `ar1()`, are refused. Every family takes them. A grouping factor may have 20
#' effects for each level, and the model 10 million in all.
#'
#' The variables are named as in brms: `sd_g__Intercept`,
#' `cor_g__Intercept__x`, and `r_g[level,Intercept]`. A categorical model has
#' independent effects for each outcome but the first, such as
#' `sd_g__bus_Intercept` and `r_g__bus[level,Intercept]`. The samplers suit
#' levels of any size, so there is no parameterisation to choose. `init` sets
#' only the other variables. See [group_parts] and `vignette("multilevel")`.
#'
#' For `s()`, `t2()`, `car()` and `gr()`, see [smooths].
#'
#' @inheritSection fit_logit_gpu Default priors
#' @inheritSection fit_logit_gpu Algorithms
#' @inheritSection fit_logit_gpu Limits
#' @inheritSection fit_logit_gpu Conditions
#' @inheritParams fit_logit_gpu
#' @param formula,data,subset,na.action,contrasts As in [glm()]. `data` may also
#'   be [sharded_data()], or [imputations][imputed_fits]. Text is read as
#'   categories, unless it looks like numbers. SPSS's declared missing values
#'   are `NA`.
#' @param y The outcome.
#' @param family A family object, a function that returns one, or a name.
#'   rstanarm's and brms's objects work too.
#' @param link The name of a link, for a `family` given by name.
#' @param weights Frequencies: each multiplies its row's log likelihood, so a
#'   weight of 2 is the row twice. For a family with a dispersion this differs
#'   from [glm()], whose weights are precisions. With binomial proportions, they
#'   are the trials. A row of weight zero is left out.
#' @param offset Added to the linear predictor, with any `offset()` in the
#'   formula. The categorical family takes none.
#' @param se For the gaussian family, each row's known standard error. The model
#'   then has no `sigma`.
#' @param intercept Whether to add an intercept to `X`.
#' @param knots For [smooths], as in `mgcv::gam()`: a list of knots, named by
#'   their variables.
#' @param data2 A named list in which to look first for the matrices of `car()`
#'   and `gr()`, as in brms.
#' @param sparse If `TRUE`, the model matrix is sparse, which suits factors with
#'   many levels.
#' @param prior,prior_intercept The [priors] on the coefficients, and on the
#'   intercept or thresholds. `NULL` means the default. (In rstanarm it means
#'   flat, which here is `prior_flat()`.)
#' @param prior_aux The prior on the family's first auxiliary parameter, or a
#'   list of priors named by parameter.
#' @param prior_group The prior on each sd of the group-level terms and
#'   [smooths], cut off at zero; or [prior_decov()]. `NULL` means the default.
#' @param level_draws How many draws of the levels' effects to keep, evenly
#'   spaced and rounded up to as many for each chain. `NULL` keeps all, or as
#'   many as take 2 GB. See [bayesgpu_fit] for what then uses them.
#' @param center If `TRUE`, a `prior_intercept` that you give applies where the
#'   predictors are at their means, as the default always does. Intercepts and
#'   thresholds are always reported at `X = 0`.
#'
#' @return A [bayesgpu_fit]. Its coefficients are `(Intercept)` and the columns
#'   of the model matrix, by name. Columns without distinct names are `beta[1]`,
#'   `beta[2]` and so on. A categorical model adds the level, as in
#'   `age[level]`.
#' @examples
#' # Leave `device` out to use a GPU where there is one.
#' fit_glm_gpu(breaks ~ wool + tension, warpbreaks, poisson(), device = "cpu")
#'
#' fit_glm_gpu_xy(mtcars[c("wt", "hp")], mtcars$mpg, device = "cpu")
#' @export
fit_glm_gpu <- function(
  formula,
  data = NULL,
  family = stats::gaussian(),
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = getOption("na.action"), # nolint: object_name_linter.
  link = NULL,
  ...,
  contrasts = NULL,
  sparse = FALSE,
  knots = NULL,
  data2 = NULL,
  se = NULL,
  prior = NULL,
  prior_intercept = NULL,
  prior_aux = NULL,
  prior_group = NULL,
  center = TRUE,
  prior_only = FALSE,
  keep_data = TRUE,
  chains = 4,
  iter_sampling = 1000,
  iter_warmup = NULL,
  thin = 1,
  level_draws = NULL,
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
  formulas <- read_formulas(if (!missing(formula)) formula, parent.frame())
  if (missing(family)) {
    family <- formulas$family %||% family
  }
  family <- check_family(family, link)
  formulas$dpars <- check_dpars(formulas$dpars, family)
  check_flag(sparse, "sparse")
  if (!is.null(data2) && !is.list(data2)) {
    abort_argument("data2", "a named list", data2)
  }
  typed <- typed_arguments(environment())
  settings <- fit_settings(environment())
  options <- mget(c("contrasts", "sparse", "knots", "data2", "na.action"))
  options$quiet <- settings$quiet
  arguments <- environment()
  read <- \(data) read_call(formulas, typed, arguments, data)
  if (is_sharded(data)) {
    return(fit_formula_shards(
      data,
      formulas,
      typed,
      read,
      family,
      options,
      settings
    ))
  }
  stack <- stacked_imputations(data, formulas, typed)
  if (is.null(stack)) {
    call <- read(data)
    return(fit_model(settings, \() call_design(call, family, options)))
  }
  noting_warnings(settings, \(settings) {
    design <- stacked_design(stack, read, family, options)
    fit_imputations(design, settings, stack)
  })
}

#' @rdname fit_glm_gpu
#' @export
fit_glm_gpu_xy <- function(
  X, # nolint: object_name_linter.
  y,
  family = stats::gaussian(),
  weights = NULL,
  offset = NULL,
  link = NULL,
  intercept = TRUE,
  ...,
  se = NULL,
  prior = NULL,
  prior_intercept = NULL,
  prior_aux = NULL,
  center = TRUE,
  prior_only = FALSE,
  keep_data = TRUE,
  chains = 4,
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
  check_x_and_y(missing(X), missing(y), X)
  family <- check_family(family, link)
  check_flag(intercept, "intercept")
  given <- list(
    y = if (!missing(y)) y,
    weights = weights,
    offset = offset,
    se = se
  )
  settings <- fit_settings(environment())
  fit_xy(X, given, family, intercept, stan_names = FALSE, settings)
}
