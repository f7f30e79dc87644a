# nolint start: object_name_linter.

#' @rdname model_parts
#' @export
update.bayesgpu_fit <- function(object, formula., ...) {
  fit <- check_fit(object)
  changed <- ...names()
  check_dots_empty(...length() - sum(nzchar(changed)), NULL, character())
  arguments <- if (is_formula_fit(fit) || !missing(formula.)) {
    formula_arguments(
      fit,
      if (!missing(formula.)) formula.,
      as.list(substitute(list(...)))[-1],
      parent.frame()
    )
  } else {
    to_shards <- "X" %in% changed && is_sharded(...elt(match("X", changed)))
    matrix_arguments(fit, changed, to_shards)
  }
  arguments <- c(arguments, shared_arguments(fit, changed))
  arguments <- arguments[setdiff(names(arguments), changed)]
  # Data goes by name, which keeps it out of tracebacks.
  call <- as.call(c(fitting_function(fit), arguments, quote(...)))
  for (name in intersect(names(arguments), c("data", "X", "y"))) {
    call[[name]] <- call("$", quote(arguments), as.name(name))
  }
  eval(call)
}

# nolint end

fitting_function <- function(fit) {
  if (is_formula_fit(fit)) {
    return(quote(fit_glm_gpu))
  }
  if (fit$recipe$stan_names) quote(fit_logit_gpu) else quote(fit_glm_gpu_xy)
}

shared_arguments <- function(fit, changed) {
  arguments <- fit$recipe$arguments
  if (!fit$recipe$stan_names && !"family" %in% changed) {
    arguments[c("family", "link")] <- fit$model[c("family", "link")]
  }
  if (!fit$automatic && !any(c("device", "opencl_ids") %in% changed)) {
    arguments <- c(arguments, fit_placement(fit))
  }
  arguments
}

matrix_arguments <- function(fit, changed, to_shards) {
  extras <- gsub("[()]", "", names(fit$recipe$expressions))
  arguments <- if (!fit$recipe$stan_names) {
    list(intercept = fit$recipe$intercept)
  }
  lacking <- setdiff(c("X", extras), changed)
  if (to_shards || length(lacking) == 0) {
    return(arguments)
  }
  if (is_sharded_fit(fit)) {
    abort_input(
      "A fit to `sharded_data()` holds no rows.",
      "Give the shards again as `X`, or else {needed}.",
      needed = toString(sprintf("`%s`", c("X", extras)))
    )
  }
  data <- whole_input(fit) %||% kept_data(fit)
  by_row <- c("X", "y", "weights", "offset", "se")
  if (NROW(data$columns$y) < fit$data$count && any(by_row %in% changed)) {
    abort_unsaved(
      "the rows that had no weight",
      sprintf("Give %s.", toString(sprintf("`%s`", c("X", extras))))
    )
  }
  c(arguments, list(X = data$X), stats::setNames(data$columns, extras))
}
