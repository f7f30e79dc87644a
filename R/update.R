# nolint start: object_name_linter.

#' @rdname model_parts
#' @export
update.bayesgpu_fit <- function(object, formula., ...) {
  fit <- check_fit(object)
  changed <- ...names()
  check_dots_empty(...length() - sum(nzchar(changed)), NULL, character())
  arguments <- if (is_formula_fit(fit) || !missing(formula.)) {
    formula <- formula(fit)
    typed <- all.names(substitute(list(...)))
    if (!missing(formula.)) {
      changes <- stats::as.formula(formula.)
      right <- length(changes)
      changes[[right]] <- with_bars_expanded(changes[[right]])
      formula <- stats::update.formula(formula, changes)
      typed <- c(typed, all.names(changes))
    }
    # What is typed now means what it means here.
    typed <- typed[vapply(typed, exists, NA, envir = parent.frame())]
    kept <- fit$recipe$definitions
    environment(formula) <- revive(
      kept[setdiff(names(kept), typed)],
      parent.frame()
    )
    formula_arguments(fit, formula, changed)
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
  arguments$keep_data <- !is.null(fit$data) || is_sharded_fit(fit)
  if (!fit$recipe$stan_names && !"family" %in% changed) {
    arguments[c("family", "link")] <- fit$model[c("family", "link")]
  }
  if (!any(c("device", "opencl_ids") %in% changed)) {
    arguments <- c(arguments, fit_placement(fit))
  }
  arguments
}

formula_arguments <- function(fit, formula, changed) {
  recipe <- fit$recipe
  contrasts <- lapply(all_codings(recipe), `[[`, "contrasts")
  variables <- variable_names(split_formula(formula, NULL)$frame)[-1]
  if ("data" %in% changed) {
    check_repeatable_calls(recipe, changed)
    variables <- intersect(variables, recipe$given_contrasts)
  }
  arguments <- c(
    list(
      formula = formula,
      sparse = recipe$sparse,
      contrasts = contrasts[intersect(names(contrasts), variables)]
    ),
    recipe$calls
  )
  arguments$subset <- arguments$subset %||% fit$data$subset
  arguments$na.action <- recipe$na_action
  if (!"data" %in% changed) {
    data <- kept_data(fit)
    arguments$data <- as_frame(
      data$columns,
      data$row_names %||% .set_row_names(data$count)
    )
  }
  arguments
}

check_repeatable_calls <- function(recipe, changed) {
  for (name in setdiff(names(recipe$calls), changed)) {
    if (sprintf("(%s)", name) %in% recipe$fixed) {
      abort_input(
        "The fit's `{name}` did not come from its data. With new `data`, give
         `{name}` too.",
        name = name
      )
    }
  }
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
  data <- kept_data(fit)
  c(arguments, list(X = data$X), stats::setNames(data$columns, extras))
}
