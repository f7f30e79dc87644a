# Methods for priorsense, bridgesampling and projpred.

as_named_draws <- function(values, name, fit) {
  extent <- c(dim(at_level_draws(fit)$draws)[1:2], 1)
  posterior::as_draws_array(array(values, extent, list(NULL, NULL, name)))
}

# nolint start: object_name_linter, object_length_linter.

#' @rawNamespace S3method(priorsense::log_prior_draws, bayesgpu_fit)
log_prior_draws.bayesgpu_fit <- function(x, log_prior_name = "lprior", ...) {
  fit <- check_fit(x)
  as_named_draws(log_prior(at_level_draws(fit)), log_prior_name, fit)
}

#' @rawNamespace S3method(priorsense::log_lik_draws, bayesgpu_fit)
log_lik_draws.bayesgpu_fit <- function(x, log_lik_name = "log_lik", ...) {
  job <- comparison_job(x, list(), NULL)
  as_named_draws(
    total_log_lik(job, fitted_cases(job$fit)),
    log_lik_name,
    job$fit
  )
}

#' @rawNamespace S3method(priorsense::create_priorsense_data, bayesgpu_fit)
create_priorsense_data.bayesgpu_fit <- function(x, ...) {
  fit <- at_level_draws(check_fit(x))
  priorsense::create_priorsense_data(
    posterior::as_draws_array(array_of(fit, main_variables(fit))),
    log_prior = priorsense::log_prior_draws(x),
    log_lik = priorsense::log_lik_draws(x),
    ...
  )
}

#' @rawNamespace S3method(bridgesampling::bridge_sampler, bayesgpu_fit)
bridge_sampler.bayesgpu_fit <- function(
  samples,
  ...,
  silent = FALSE,
  seed = NULL
) {
  terms <- bridge_terms(samples, list(...), seed)
  solved <- solve_bridge(terms)
  own <- list(
    logml = solved$estimate,
    niter = 1,
    method = "normal",
    mcse_logml = solved$mcse
  )
  structure(c(own, terms[c("q11", "q12", "q21", "q22")]), class = "bridge")
}

#' @rawNamespace S3method(projpred::get_refmodel, bayesgpu_fit)
get_refmodel.bayesgpu_fit <- function(object, ...) {
  fit <- check_fit(object)
  cases <- fitted_cases(fit)
  check_projectable(fit, cases)
  # projpred reads the outcome as a column of numbers.
  data <- cbind(as_frame(read_source(fit)$columns), .outcome = cases$response$y)
  formula <- formula(fit)
  formula[[2]] <- quote(.outcome)
  extract <- function(
    object,
    newdata,
    wrhs = NULL,
    orhs = NULL,
    extract_y = TRUE
  ) {
    newdata <- newdata %||% data
    count <- nrow(newdata)
    y <- if (extract_y) {
      newdata[[".outcome"]] %||%
        source_cases(
          fit,
          read_source(fit, newdata),
          list(re.form = NA),
          "y"
        )$response$y
    }
    list(y = y, weights = rep(1, count), offset = numeric(count))
  }
  projpred::init_refmodel(
    fit,
    data,
    formula,
    do.call(
      fit$model$family,
      list(fit$model$link),
      envir = asNamespace("stats")
    ),
    ref_predfun = \(fit, newdata = NULL) {
      t(unname(posterior_linpred(fit, newdata = newdata)))
    },
    extract_model_data = extract,
    dis = if (fit$model$family == "gaussian") {
      c(named_draws(at_level_draws(fit), "sigma"))
    },
    cvrefbuilder = \(fit) projpred::get_refmodel(fit),
    ...
  )
}

# nolint end

check_projectable <- function(fit, cases) {
  lacking <- c(
    !fit$model$family %in% c("gaussian", "binomial", "poisson"),
    is_composite(fitted_family(fit)),
    has_tied_levels(fit$recipe),
    any(row_weights(cases$response) != 1),
    !is.null(cases$linear_predictors[[1]]$offset)
  )
  if (any(lacking)) {
    abort_input(
      "projpred takes a gaussian, 0-or-1 or Poisson fit with no weights, offset,
       smooth or second formula."
    )
  }
}
