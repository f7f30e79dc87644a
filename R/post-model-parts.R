#' The parts of a fitted model
#'
#' R's usual accessors, and `update()`, which fits the model again with changes.
#' None needs the data or the functions that the first call named: a fit keeps
#' what it used. `formula()` and `terms()` are only for a fit that has a
#' formula, and `formula()` is a list if it had several. `terms()` and
#' `model.matrix()` are those of the first, without group-level terms.
#'
#' `update()` reuses the values of the fit's variables, and evaluates only what
#' you type. It finds the data's other columns and rows in the process that made
#' the fit. After [readRDS()] it asks for `data`, unless the fit has
#' `keep_data = "all"`. A vector from outside the data is taken only while the
#' data is still there, in its old order.
#'
#' @param object,x,formula A [bayesgpu_fit].
#' @param formula. Changes to the formula, such as `. ~ . + age`; to
#'   another parameter's, such as `sigma ~ . + age`; or a list of those.
#' @param ... For `update()`, named arguments of the fitting function, to
#'   replace the fit's. `init` and `trace` are not taken over. The device is the
#'   fit's, if this machine has it. The others refuse it.
#' @param data Other rows, read as `newdata` is by
#'   [predict()][predict.bayesgpu_fit].
#' @param fixed.only If `TRUE`, give only the first formula's outcome and fixed
#'   terms.
#' @param env,use.fallback R's own functions pass these. They are for objects
#'   that have no formula or number of rows, and change nothing here.
#' @param type Only `"prior"`.
#' @return
#' * `family()`: a list of class `family`, with `family`, `link`, `linkfun`,
#'   `linkinv` and `mu.eta`.
#' * `model.frame()`, `model.matrix()`: of the fitted rows. The matrix has the
#'   intercept's column, if the model has one, and is sparse if the fit's was.
#' * `sigma()`: the posterior mean of `sigma`.
#' * `weights()`: each fitted row's weight, times any binomial trials.
#' * `update()`: a new fit.
#' @examples
#' fit <- fit_glm_gpu(mpg ~ wt, mtcars, device = "cpu")
#' formula(update(fit, . ~ . + qsec, chains = 2))
#' head(model.matrix(fit))
#' @name model_parts
#' @importFrom stats family formula model.frame model.matrix terms update
NULL

#' @rdname model_parts
#' @export
terms.bayesgpu_fit <- function(x, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  recipe <- check_fit(x)$recipe
  if (is.null(recipe$terms)) {
    abort_input("This needs a formula, and the fit was made from a matrix.")
  }
  terms <- recipe$terms
  variables <- seq_along(attr(terms, "variables")[-1])
  used <- names(recipe$variables)
  # Variables of groups, and those that were only taken away, are left out. A
  # smooth's stand as terms, as in a `gam()`'s.
  if (!is.null(recipe$sides) || any(!names(recipe$expressions) %in% used)) {
    side <- recipe$sides$fixed %||% terms[[3]]
    side <- Reduce(
      \(a, b) call("+", a, b),
      smooth_covariates(recipe, "mu"),
      side
    )
    formula <- stats::as.formula(call("~", terms[[2]], side))
    terms <- terms(formula(terms(formula, simplify = TRUE)))
    variables <- match(variable_names(terms), variable_names(recipe$terms))
  }
  attr(terms, "predvars") <- as.call(c(
    quote(list),
    unname(recipe$expressions[variables])
  ))
  `environment<-`(terms, globalenv())
}

# nolint start: object_name_linter.

#' @rdname model_parts
#' @export
formula.bayesgpu_fit <- function(x, ..., fixed.only = FALSE, env = NULL) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(x)
  formula <- formula(terms(fit))
  if (check_flag(fixed.only, "fixed.only")) {
    own <- Filter(\(one) is.null(one$dpar), fit$recipe$smooths)
    if (length(own) > 0) {
      specials <- unique(lapply(own, `[[`, "code"))
      formula[[3]] <- fit$recipe$sides$fixed
      formula <- whole_formula(list(fixed = formula, specials = specials))
    }
    return(formula)
  }
  joined_formulas(fit_formulas(fit))
}

# nolint end

#' @rdname model_parts
#' @export
family.bayesgpu_fit <- function(object, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  model <- check_fit(object)$model
  link <- stats::make.link(model$link)[c("linkfun", "linkinv", "mu.eta")]
  structure(c(model[c("family", "link")], link), class = "family")
}

#' @rdname model_parts
#' @export
model.frame.bayesgpu_fit <- function(formula, data = NULL, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(formula)
  source <- read_source(fit, data)
  names <- names(fit$recipe$variables %||% fit$recipe$expressions)
  names <- stats::setNames(nm = names)
  columns <- lapply(names, source_value, fit = fit, source = source)
  for (name in names(fit$recipe$codings)) {
    if (is.factor(columns[[name]])) {
      columns[[name]] <- columns[[name]][,
        drop = !identical(
          levels(columns[[name]]),
          fit$recipe$codings[[name]]$levels
        )
      ]
    }
  }
  columns$X <- columns[["X"]] %||% source$X
  frame <- as_frame(columns, row_labels(source$row_names %||% source$numbers))
  structure(frame, terms = if (is_formula_fit(fit)) terms(fit))
}

#' @rdname model_parts
#' @export
model.matrix.bayesgpu_fit <- function(object, data = NULL, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  fit <- check_fit(object)
  fit$recipe$strata <- NULL
  source <- read_source(fit, data)
  cases <- source_cases(fit, source, list(re.form = NA, dpar = "mu"))
  check_complete(cases)
  `rownames<-`(case_matrix(fit, cases), source$row_names %||% source$numbers)
}

# nolint start: object_name_linter.

#' @rdname model_parts
#' @importFrom stats sigma
#' @export
sigma.bayesgpu_fit <- function(object, use.fallback = TRUE, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  check_flag(use.fallback, "use.fallback")
  fit <- check_fit(object)
  if ("sigma" %in% names(fit$recipe$dpars)) {
    abort_input(
      "This model's `sigma` has a formula, so it differs from row to row.",
      "Use `predict(fit, dpar = \"sigma\")`."
    )
  }
  if (!"sigma" %in% fitted_family(fit)$auxiliary_names) {
    abort_input("This model has no `sigma`.")
  }
  mean(fit$draws[, , "sigma"])
}

# nolint end

#' @rdname model_parts
#' @importFrom stats weights
#' @export
weights.bayesgpu_fit <- function(object, type = "prior", ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  check_choice(type, "type", "prior")
  fit <- check_fit(object)
  fit <- if (is_pooled(fit)) imputed_fits(fit)[[1]] else fit
  source <- read_source(fit)
  cases <- source_cases(fit, source, list(re.form = NA), c("weights", "spread"))
  weights <- row_weights(cases$response, c("weights", "trials")) %||%
    rep(1, cases$count)
  rows <- result_rows(fit, source, cases, padded = TRUE)
  stats::setNames(take_rows(weights, rows$places), rows$names)
}

# A column for each coefficient of one linear predictor.
case_matrix <- function(fit, cases) {
  predictors <- cases$predictors
  intercept <- fit$recipe$intercept && !lacks_intercept(fitted_family(fit))
  if (predictors$skip == 1) {
    x <- predictors$blocks[[1]]
    return(if (intercept) x else x[, -1, drop = FALSE])
  }
  x <- predictors$sparse %||%
    matrix(as.double(unlist(predictors$blocks)), cases$count)
  colnames(x) <- predictors$given_names
  if (intercept) cbind("(Intercept)" = 1, x) else x
}
