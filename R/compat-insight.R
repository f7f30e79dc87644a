# What the insight package asks of a model, for marginaleffects and performance.
# Its callers pass their own arguments on, so others are ignored.

# nolint start: object_name_linter, object_length_linter.

#' @rawNamespace S3method(insight::get_data, bayesgpu_fit)
get_data.bayesgpu_fit <- function(x, effects = "all", ...) {
  fit <- check_fit(x)
  fixed <- all.vars(terms(fit))
  columns <- typical_source(fit)$columns
  wanted <- switch(
    check_choice(effects, "effects", c("all", "fixed", "random")),
    all = names(columns),
    fixed = fixed,
    random = grouping_columns(fit$recipe)
  )
  columns <- columns[names(columns) %in% wanted]
  if (length(columns) > 0) as_frame(columns)
}

#' @rawNamespace S3method(insight::find_formula, bayesgpu_fit)
find_formula.bayesgpu_fit <- function(x, ...) {
  fit <- check_fit(x)
  bars <- split_side(fit_formulas(fit)$formula[[3]])$bars
  random <- lapply(bars, \(bar) {
    stats::as.formula(call("~", call("|", bar[[2]], bar[[3]])), globalenv())
  })
  formulas <- list(conditional = formula(fit, fixed.only = TRUE))
  formulas$random <- if (length(random) == 1) {
    random[[1]]
  } else if (length(random) > 1) {
    random
  }
  structure(formulas, class = c("insight_formula", "list"))
}

# A variable that is only in an offset has no effect to report.
#' @rawNamespace S3method(insight::find_predictors, bayesgpu_fit)
find_predictors.bayesgpu_fit <- function(
  x,
  effects = "fixed",
  component = "all",
  flatten = FALSE,
  ...
) {
  recipe <- check_fit(x)$recipe
  terms(x)
  entering <- entering_variables(recipe)
  offsets <- c(
    attr(recipe$terms, "offset"),
    which(names(recipe$expressions) == "(offset)")
  )
  found <- list(conditional = columns_of(recipe, setdiff(entering, offsets)))
  found$offset <- if (component == "all") {
    setdiff(columns_of(recipe, offsets), found$conditional)
  }
  found$random <- grouping_columns(recipe)
  wanted <- switch(
    effects,
    fixed = c("conditional", "offset"),
    random = "random",
    names(found)
  )
  found <- Filter(length, found[intersect(wanted, names(found))])
  if (flatten) {
    unique(unlist(found, use.names = FALSE))
  } else if (length(found) > 0) {
    found
  }
}

#' @rawNamespace S3method(insight::find_weights, bayesgpu_fit)
find_weights.bayesgpu_fit <- function(x, ...) {
  code <- check_fit(x)$recipe$expressions[["(weights)"]]
  if (!is.null(code) && !identical(code, quote(`(weights)`))) deparse1(code)
}

#' @rawNamespace S3method(insight::has_intercept, bayesgpu_fit)
has_intercept.bayesgpu_fit <- function(x, ...) {
  "alpha" %in% check_fit(x)$model$roles
}

#' @rawNamespace S3method(insight::get_parameters, bayesgpu_fit)
get_parameters.bayesgpu_fit <- function(x, ...) {
  means <- get_coef.bayesgpu_fit(x)
  data.frame(Parameter = names(means), Estimate = unname(means))
}

#' @rawNamespace S3method(insight::get_varcov, bayesgpu_fit)
get_varcov.bayesgpu_fit <- function(x, ...) {
  fit <- check_fit(x)
  stats::cov(draws_of(fit, which(fit$model$roles %in% c("alpha", "beta"))))
}

#' @rawNamespace S3method(insight::get_modelmatrix, bayesgpu_fit)
get_modelmatrix.bayesgpu_fit <- function(x, data = NULL, ...) {
  fit <- check_fit(x)
  cases <- source_cases(
    fit,
    typical_source(fit, data),
    list(re.form = NA, dpar = "mu")
  )
  check_complete(cases)
  x <- as.matrix(case_matrix(fit, cases))
  labels <- attr(terms(formula(fit, fixed.only = TRUE)), "term.labels")
  owners <- match(cases$predictors$term_labels, labels)
  structure(x, assign = c(integer(ncol(x) - length(owners)), owners))
}

# As Nakagawa, Johnson and Schielzeth (2017) have them, on the link's scale.
#' @rawNamespace S3method(insight::get_variance, bayesgpu_fit)
get_variance.bayesgpu_fit <- function(x, component = "all", ...) {
  fit <- check_fit(x)
  source <- typical_source(fit)
  cases <- source_cases(fit, source, needs = "spread")
  residual <- latent_variance(fit, cases)
  covariances <- VarCorr(fit)
  random <- Map(
    \(rows, covariance) mean(rowSums(rows$values %*% covariance * rows$values)),
    cases$groups,
    covariances[names(cases$groups)]
  )
  x <- as.matrix(case_matrix(fit, cases))
  intercepts <- lapply(covariances, \(one) {
    unname(diag(one)[rownames(one) == "(Intercept)"])
  })
  variances <- list(
    var.fixed = stats::var(c(x %*% fixef(fit))),
    var.random = sum(unlist(random)),
    var.residual = residual,
    var.distribution = residual,
    var.dispersion = 0,
    var.intercept = unlist(intercepts)
  )
  wanted <- paste0(
    "var.",
    check_choice(
      component,
      "component",
      c("all", substring(names(variances), 5))
    )
  )
  if (component == "all") variances else variances[wanted]
}

# nolint end

grouping_columns <- function(recipe) {
  keys <- unlist(lapply(recipe$groupings, \(one) names(one$keys)))
  columns_of(recipe, c(keys, field_of(recipe$maps, "variable")))
}

latent_variance <- function(fit, cases) {
  model <- fit$model
  plain <- is.null(fit$recipe$dpars) && !has_tied_levels(fit$recipe)
  known <- if (plain && model$family == "gaussian") {
    c(identity = sigma(fit)^2)
  } else if (model$family == "binomial" && all(cases$response$trials == 1)) {
    c(logit = pi^2 / 3, probit = 1, cloglog = pi^2 / 6)
  }
  if (!plain || !model$link %in% names(known)) {
    abort_input(
      "Variance components need a gaussian or a 0-or-1 outcome, with only fixed
       and group-level terms."
    )
  }
  known[[model$link]]
}
