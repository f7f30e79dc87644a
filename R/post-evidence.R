#' The marginal likelihood
#'
#' The probability of the outcomes under the model and its priors, with all
#' constants. The difference of two models' estimates is the logarithm of their
#' Bayes factor.
#'
#' It changes with the width of every prior, however much data there is. So each
#' must be one that you gave, in the data's units. Defaults, `autoscale`, the
#' horseshoe and flat priors are refused, but for the fixed defaults of `nu` and
#' of probabilities such as `zi`.
#'
#' The method is bridge sampling (Meng and Wong 1996). The first half of each
#' chain makes a proposal, and the second half is compared with as many draws of
#' that. Densities are computed anew from all the rows, in double precision, on
#' the CPU if the device has none. The model may have 60 sds and correlations,
#' 1,500 columns outside its grouping factors, and no large crossed factors.
#'
#' @param fit A [bayesgpu_fit] that holds its data.
#' @param ... `device` and `threads`, as for [fit_logit_gpu()].
#' @param seed For the proposal's draws. `NULL` takes one from R's generator.
#' @return A list with the `estimate`, which is a logarithm, and its Monte Carlo
#'   standard error `mcse`.
#' @examples
#' evidence <- function(formula) {
#'   unit <- prior_normal(0, 1)
#'   marginal_likelihood(fit_glm_gpu(
#'     formula, infert, binomial(),
#'     prior = unit, prior_intercept = unit, device = "cpu"
#'   ))
#' }
#' exp(evidence(case ~ spontaneous)$estimate - evidence(case ~ 1)$estimate)
#' @export
marginal_likelihood <- function(fit, ..., seed = NULL) {
  solve_bridge(bridge_terms(fit, list(...), seed))[c("estimate", "mcse")]
}

check_own_priors <- function(fit) {
  model <- fit$model
  table <- model$prior_table
  roles <- model$roles[match(table$variable, model$variables)]
  named <- seq_along(roles) %in% field_of(model$named_priors, "rows")
  fixed <- roles %in% c("nu", "rho", fitted_family(fit)$shares)
  default <- vapply(model$priors, is_default, NA)[roles] & !named & !fixed
  scaled <- vapply(
    prior_arguments,
    \(name) is_autoscaled(fit$recipe$arguments[[name]]),
    NA
  )
  unit <- isTRUE(model$priors$sd$joint) && isTRUE(fit$recipe$known_errors)
  why <- cbind(
    "is flat" = table$distribution == "flat",
    "is a default, which is scaled by the data" = default,
    "is scaled by the data" = table$distribution == "horseshoe" |
      scaled[prior_argument(roles)] |
      unit & roles == "sd"
  )
  if (any(why)) {
    row <- which.max(rowSums(why) > 0)
    abort_input(
      "The prior of `{name}` {why}, so a Bayes factor would mean nothing.",
      "Give `{argument}` a proper prior in the data's units, with no
       `autoscale`. Or compare the models with `loo()`.",
      name = table$variable[[row]],
      why = colnames(why)[why[row, ]][[1]],
      argument = prior_argument(roles[[row]])
    )
  }
}

is_autoscaled <- function(given) {
  priors <- if (inherits(given, "bayesgpu_prior")) list(given) else given
  scaled <- \(one) isTRUE(one$autoscale) && one$distribution != "decov"
  any(vapply(priors, scaled, NA))
}

min_bridge_draws <- 100

# Normalised log densities, under the bridgesampling package's names: of prior
# times likelihood and of the proposal, at the draws as `q11` and `q12`, and at
# the proposals as `q21` and `q22`. And the number of `chains`.
bridge_terms <- function(fit, dots, seed) {
  job <- new_job(
    at_level_draws(check_fit(fit)),
    NULL,
    dots,
    "seed",
    character()
  )
  fit <- job$fit
  cases <- fitted_cases(fit)
  check_own_priors(fit)
  if (job$count < min_bridge_draws) {
    abort_input("A marginal likelihood needs {min_bridge_draws} draws or more.")
  }
  refit <- prepare_refit(fit, cases, "cpu", list(threads = job$threads))
  data <- with_baseline_columns(sampled_rows(refit$model, refit$settings)$data)
  late <- rep(seq_len(nrow(fit$draws)) > nrow(fit$draws) / 2, ncol(fit$draws))
  draws <- matrix(fit$draws, job$count)[,
    seq_along(fit$model$variables),
    drop = FALSE
  ]
  halves <- list(
    t(draws[!late, , drop = FALSE]),
    t(draws[late, , drop = FALSE])
  )
  seed <- check_seed(seed)
  terms <- run_somewhere(
    pointwise_request(job, data, 1, TRUE),
    job$threads,
    function(place) {
      place <- split_rows(place, data)
      test_kernels(data, place)
      cpp_bridge(data, refit$core, halves, place$targets, seed, job$threads)
    }
  )
  if (is.null(terms) || anyNA(c(terms$q12, terms$q22))) {
    abort_input(
      "This model has too many columns, sds or crossed levels for a marginal
       likelihood.",
      "Compare it with others by `loo()`."
    )
  }
  first <- with_draws(job, which.max(late))
  exact <- if (fit$model$prior_only) 0 else total_log_lik(first, cases)
  constant <- exact -
    terms$likelihood +
    core_prior_constant(fit, refit$model, refit$core)
  terms$q21[is.na(terms$q21)] <- -Inf
  terms[c("q11", "q21")] <- lapply(terms[c("q11", "q21")], `+`, constant)
  c(terms[c("q11", "q12", "q21", "q22")], chains = ncol(fit$draws))
}

# For each of the job's draws, with all constants.
total_log_lik <- function(job, cases) {
  terms <- likelihood_terms(cases, job$fit)
  ones <- rep(1, cases$count)
  sums <- ask_core(
    job,
    case_data(job, cases, terms$weights),
    "log_lik",
    "powers",
    settings = ones
  )
  sums[seq_len(job$count)] + sum(terms$addends)
}

max_bridge_error <- 0.3

# The optimal bridge, with the error of Fruhwirth-Schnatter (2004).
solve_bridge <- function(terms) {
  of_draws <- terms$q11 - terms$q12
  of_proposals <- terms$q21 - terms$q22
  # Each term is the chance that its point came from the other side.
  chances <- \(estimate) {
    list(
      stats::plogis(estimate - of_draws),
      stats::plogis(of_proposals - estimate)
    )
  }
  balance <- \(estimate) diff(vapply(chances(estimate), mean, 0))
  ends <- range(of_draws, of_proposals, finite = TRUE) + c(-50, 50)
  estimate <- stats::uniroot(balance, ends, tol = 1e-9)$root
  both <- lapply(chances(estimate), \(x) x / mean(x))
  count <- length(of_draws)
  ess <- cpp_diagnose(
    array(both[[1]], c(count / terms$chains, terms$chains, 1)),
    1
  )$ess_bulk
  ess <- min(ess, count, na.rm = TRUE)
  mcse <- sqrt(stats::var(both[[1]]) / ess + stats::var(both[[2]]) / count)
  if (!isTRUE(mcse < max_bridge_error)) {
    warn(
      "evidence",
      "The proposal hardly overlaps the posterior, so the estimate and its error
       are unreliable.",
      "Take more draws with `extend_fit()`, or compare by `loo()`."
    )
  }
  list(estimate = estimate, mcse = mcse)
}
