#' The regularised horseshoe prior
#'
#' For `prior`, where most coefficients are expected to be near zero and a few
#' to be large. It shrinks the former hard, and the latter hardly at all
#' (Piironen and Vehtari 2017).
#'
#' A coefficient is normal, with a mean of 0 and a precision of
#' `1 / (hs_global * hs_local)^2 + 1 / hs_slab^2`. Those are variables of the
#' fit:
#' * Each `hs_local` is half Student t with `df` degrees of freedom.
#' * `hs_global` is half Cauchy, with the scale
#'   `nonzero / (k - nonzero) * s / sqrt(n)` for `k` coefficients and `n` rows,
#'   counting weights and trials. `s` is `sigma` where the model has one, and
#'   otherwise the sd of one row's information about the linear predictor: 2 for
#'   a logit whose outcomes are balanced.
#' * `hs_slab` makes the large coefficients Student t with `slab_df` and
#'   `slab_scale`.
#'
#' With correlated predictors the posterior can have several modes, which are
#' not searched for: heed R-hat.
#'
#' @param nonzero How many coefficients you expect to be clearly non-zero. It
#'   must be fewer than all. `NULL` means a tenth of them.
#' @param slab_scale,slab_df The prior of a coefficient that is not shrunk.
#' @param df A higher value than 1 thins the tails, and can remove divergences.
#' @param autoscale If `TRUE`, the prior is on each coefficient times its
#'   predictor's sd, as the meaning of `nonzero` requires, and `slab_scale` is
#'   multiplied by the sd of a gaussian outcome.
#' @return An object of class `bayesgpu_prior`.
#' @references Piironen, J. and Vehtari, A. (2017). Sparsity information and
#'   regularization in the horseshoe and other shrinkage priors. *Electronic
#'   Journal of Statistics* 11(2), 5018-5051.
#' @seealso [priors]
#' @examples
#' X <- matrix(rnorm(200 * 10), ncol = 10)
#' y <- rbinom(200, size = 1, prob = plogis(2 * X[, 1]))
#' fit_logit_gpu(X, y, prior = prior_horseshoe(2), chains = 2, device = "cpu")
#' @export
prior_horseshoe <- function(
  nonzero = NULL,
  slab_scale = 2.5,
  slab_df = 4,
  df = 1,
  autoscale = TRUE
) {
  numbers <- list(
    nonzero = nonzero,
    slab_scale = slab_scale,
    slab_df = slab_df,
    df = df
  )
  numbers <- Filter(Negate(is.null), numbers)
  for (name in names(numbers)[lengths(numbers) > 1]) {
    abort_argument(name, "one number", numbers[[name]])
  }
  new_prior("horseshoe", numbers, autoscale)
}

is_horseshoe <- function(prior) identical(prior$distribution, "horseshoe")

format_horseshoe <- function(prior, digits) {
  shown <- unlist(prior[intersect(c("nonzero", "slab_scale"), names(prior))])
  shown <- paste(names(shown), "=", signif(shown, digits))
  sprintf("horseshoe(%s)", toString(shown))
}

# Adds its `global_scale`, which is over sigma where there is one.
complete_horseshoe <- function(prior, model) {
  count <- sum(model$parameters$role == "beta")
  prior$nonzero <- prior$nonzero %||% (count / 10)
  if (prior$nonzero >= count) {
    abort_input(
      "The horseshoe's `nonzero` is {nonzero}, and must be less than the {count}
       coefficient{?s}.",
      nonzero = prior$nonzero,
      count = count
    )
  }
  if (prior$autoscale) {
    prior$slab_scale <- prior$slab_scale * autoscale_unit(model)
  }
  noise <- pseudo_sd(model$family, model$data, model$statistics$weighted_y) /
    sqrt(stored_weight(model$data) / copy_count(model))
  prior$global_scale <- prior$nonzero / (count - prior$nonzero) * noise
  prior
}

# One over the root of a row's information, if all have the mean outcome.
pseudo_sd <- function(family, data, y) {
  mean <- family$start_mean(y, family$link, stored_weight(data))
  link <- stats::make.link(family$link)
  family$row_sd(y, mean, abs(link$mu.eta(link$linkfun(mean))))
}

horseshoe_variables <- function(model) {
  slopes <- model$parameters$role == "beta"
  names <- sub("^beta\\[(.*)\\]$", "\\1", model$parameters$variable[slopes])
  named_variables(
    "hs",
    c("hs_global", "hs_slab", rep("hs_local", length(names))),
    c(NA, NA, names)
  )
}

core_horseshoe <- function(model, first_hyper) {
  prior <- model$priors$beta
  if (is_horseshoe(prior)) {
    c(
      prior[c("global_scale", "df", "slab_scale", "slab_df")],
      first_hyper = first_hyper
    )
  }
}

# One for each linear predictor.
horseshoe_pools <- function(model, first) {
  prior <- model$priors$beta
  data <- model$data
  count <- model$predictors$count
  units <- if (prior$autoscale) sd_or_one(model$columns) else 1
  starts <- unname(first[names(first) == "coefficient"])
  lapply(seq_along(starts), function(a) {
    new_pool(
      first = starts[[a]] + data$intercept,
      levels = count,
      first_hyper = first[["hyper"]] + 2 + (a - 1) * count,
      scales = data$scale[seq_len(count)] / units,
      terms = list()
    )
  })
}
