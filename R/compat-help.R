#' Fits in other packages
#'
#' Most of these need a fit that has a formula. Where a package names the
#' classes that it knows in its own code, it takes a fit for a frequentist
#' model. Give such a function the draws, from [posterior::as_draws_df()].
#'
#' @section emmeans:
#' It needs the coda package. Results are on the scale of the link, until you
#' ask for `type = "response"`. For a lognormal fit that gives medians, where
#' [predict()] gives means. A transformed outcome, such as `log(y)`, is undone
#' too if the link is the identity, but not within `Surv()`.
#'
#' For an ordinal fit the link's scale is the linear predictor less the mean
#' threshold. With `mode = "prob"`, the default for a categorical fit, results
#' are each level's probability, and the outcome is a factor of the grid. A fit
#' with `keep_data = FALSE` needs `data`. Group effects are held at zero, and an
#' offset is averaged as that of a `glm()` is.
#'
#' Results are for `mu`, or for the parameter that `dpar` names. `mode = "mean"`
#' gives the outcome's mean instead, which counts extra zeros and truncation.
#' For those two, set an exposure with `at`, and not with emmeans' `offset`. A
#' cox fit gives relative log hazards, which compare only within a stratum.
#'
#' @section marginaleffects:
#' It needs the collapse package, and its version 1.0.0 expects R 4.4 or later.
#' `type` is as in [predict()][predict.bayesgpu_fit]. marginaleffects holds
#' every draw of every row, so on large data use [average_effect()], or give it
#' `ndraws`, which it passes on with a warning. `re.form` or `re_formula`, and
#' `allow_new_levels`, get the same warning and are used.
#'
#' `hypotheses()` cannot take draws, so its intervals are normal ones, from
#' [vcov()]. For exact ones use [posterior::mutate_variables()].
#'
#' @section modelsummary:
#' Its tables come from [tidy()][tidy.bayesgpu_fit], whose arguments it passes
#' on. Its `exponentiate` leaves sds, correlations and auxiliary parameters as
#' they are.
#'
#' @section tidybayes:
#' `add_epred_draws()`, `add_predicted_draws()`, `add_linpred_draws()` and their
#' `_rvars` forms work, with `ndraws`, `re_formula` and `dpar` as for brms. So
#' do `tidy_draws()` and `spread_draws()`.
#'
#' @section bayestestR, parameters and performance:
#' `describe_posterior()`, `model_parameters()`, `hdi()`, `eti()`,
#' `point_estimate()`, `p_direction()` and `rope()` summarise the variables of
#' [coef()]. `r2()` summarises [bayes_R2()]. `check_collinearity()` is of the
#' coefficients of `mu`, and refuses smooths and categorical fits. `icc()` takes
#' a gaussian or a 0-or-1 outcome, and uses the posterior means of the sds.
#'
#' @section priorsense, bridgesampling and projpred:
#' priorsense scales the sum of [log_prior()] and that of the rows' log
#' likelihoods. `bridge_sampler()` gives [marginal_likelihood()] in the form
#' that `bf()` takes. projpred takes gaussian, 0-or-1 and Poisson fits with no
#' weights, offset, smooth or second formula, and cross-validates by LOO.
#'
#' @examplesIf requireNamespace("emmeans", quietly = TRUE)
#' fit <- fit_glm_gpu(breaks ~ tension, warpbreaks, poisson(), device = "cpu")
#' emmeans::emmeans(fit, "tension", type = "response")
#' @name other_packages
NULL
