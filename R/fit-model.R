# The path from checked arguments to a fit.

fit_model <- function(predictors, outcome, priors, settings, request, called) {
  data <- new_data(
    predictors$blocks,
    outcome$response,
    outcome$weights,
    outcome$kept
  )
  columns <- summarise_predictors(data, outcome$frequencies, settings$threads)
  check_columns(predictors, columns, fitted_rows(data))
  prior <- resolve_priors(priors, predictors, columns$sd)
  data <- standardise(data, columns, prior$scale[-1])
  warn_faint_columns(data, columns, prior$scale[-1], predictors$labels)
  if (!is.null(outcome$event)) {
    inform("event", "The event is {value_text(event)}.", event = outcome$event)
  }

  placed <- clock()
  result <- run_sampler(data, prior, settings, request)

  slopes <- predictors$names %||% seq_len(predictors$count)
  priors$alpha$autoscale <- FALSE
  model <- list(
    family = "binomial",
    link = "logit",
    event = outcome$event,
    priors = priors,
    variables = c("alpha", sprintf("beta[%s]", slopes))
  )
  fit <- new_fit(result, model, settings, fitted_rows(data))
  fit$info$seconds <- phase_seconds(result, called, placed)
  if (!is.null(settings$trace)) {
    write_trace(settings$trace, result, called)
  }
  warn_collinear(result$collinear, predictors$labels)
  warn_problems(fit)
  fit
}
