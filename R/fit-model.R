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
  prior <- resolve_priors(priors, predictors, columns)
  data <- standardise(data, columns, prior$scale[-1])
  warn_faint_columns(data, columns, prior$scale[-1], predictors$labels)
  warn_light_weights(data)
  tell_reading(predictors, outcome)

  placed <- clock()
  result <- run_sampler(data, prior, settings, request)

  slopes <- predictors$names %||% seq_len(predictors$count)
  priors$alpha$autoscale <- FALSE
  model <- list(
    family = "binomial",
    link = "logit",
    event = outcome$event,
    total_weight = total_weight(data),
    priors = priors,
    variables = c("alpha", sprintf("beta[%s]", slopes))
  )
  fit <- new_fit(result, model, settings, fitted_rows(data))
  fit$info$seconds <- phase_seconds(result, called, placed)
  if (!is.null(settings$trace)) {
    write_trace(settings$trace, result, called)
  }
  warn_collinear(result$collinear, predictors$labels)
  problems <- fit_problems(fit)
  for (problem in problems) {
    warn(problem$topic, "{x$finding}", "{x$remedy}", x = problem)
  }
  if (length(problems) > 0) {
    warn_far_values(predictors, columns)
  }
  fit
}

# Readings of the input that are right, but may not be what was meant.
tell_reading <- function(predictors, outcome) {
  if (!is.null(outcome$event)) {
    inform("input", "The event is {value_text(event)}.", event = outcome$event)
  }
  if (!is.null(outcome$counts)) {
    inform(
      "input",
      "Reading the columns of `y` as {counts[[1]]} and {counts[[2]]}.",
      counts = outcome$counts
    )
  }
  if (predictors$count == 0) {
    inform("input", "`X` has no columns, so only an intercept is fitted.")
  }
}
