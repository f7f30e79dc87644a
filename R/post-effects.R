#' Average effects on the response scale
#'
#' How much the outcome's mean changes with a variable, averaged over the
#' rows. For a number it is the slope, through every term and offset that the
#' variable enters. For a factor, text, a logical, or a number that is only ever
#' 0 or 1, it is the contrast of each value with the first, as if every row had
#' that value. A number that enters through a factor or a step, as in
#' `factor(cyl)` or `floor(x)`, gets contrasts too. With `keep_data = FALSE`,
#' `newdata` decides which values there are.
#'
#' Each row stays in its groups.
#' Slopes are central differences, over
#' a step that is shortened in each row until the terms and the link are nearly
#' straight across it. A slope that is infinite in some row, as that of
#' `sqrt(x)` is at 0, is an error: contrast two `values` instead.
#'
#' @inheritSection posterior_predict.bayesgpu_fit Where the work runs
#' @param fit A [bayesgpu_fit].
#' @param variable The names of columns of the data that the model uses. For a
#'   matrix fit, their numbers will also do.
#' @param by The names of columns, or a value for each row, to average within
#'   each of their groups.
#' @param ... As for [posterior_predict()][posterior_predict.bayesgpu_fit].
#' @param values Two or more values of `variable`, to contrast each with the
#'   first. For several variables, a list that is named by some of them.
#' @param weights The name of a column, or a value for each row. By default rows
#'   count by the fit's weights and trials.
#' @param comparison `"difference"`, `"ratio"` or `"odds_ratio"`, of the
#'   averages. A number's ratio is for a rise of one unit in every row.
#' @inheritParams posterior_predict.bayesgpu_fit
#' @return A [posterior::draws_matrix] with a variable for each effect, named as
#'   in `"age"`, `"wool: B - A"`, `"wool: B / A"` or `"age | sex = f"`. An
#'   ordinal or categorical fit has an effect on each level's probability, as in
#'   `"age -> high"`.
#' @examples
#' model <- breaks ~ wool * tension
#' fit <- fit_glm_gpu(model, warpbreaks, poisson(), device = "cpu")
#' effect <- average_effect(fit, "wool", by = "tension")
#' summary(effect)
#' @export
average_effect <- function(
  fit,
  variable,
  by = NULL,
  ...,
  values = NULL,
  newdata = NULL,
  weights = NULL,
  comparison = "difference",
  ndraws = NULL
) {
  job <- new_job(fit, ndraws, list(...), names(formals()))
  job <- with_quantity(job, "mean")
  check_comparison(comparison, job)
  values <- values_by_variable(values, variable)
  effects <- over_imputations(job, newdata, function(job) {
    source <- read_source(job$fit, newdata)
    targets <- lapply(variable, effect_variable, fit = job$fit, source = source)
    rows <- list(
      source = source,
      groups = if (!is.null(by)) source_groups(source, by, "by")
    )
    counted <- weighted_cases(job, source, weights)$weights
    totals <- group_totals(counted, rows$groups)
    check_group_weights(totals, levels(rows$groups))
    rows$shares <- counted / totals[as.integer(rows$groups %||% 1)]
    do.call(
      cbind,
      Map(
        variable_effects,
        targets,
        values,
        MoreArgs = list(job, rows, comparison)
      )
    )
  })
  warn_impossible_means(effects)
  as_average_draws(effects, job)
}

# Each has its `sign` in a name, and compares a mean with the first.
comparisons <- list(
  difference = list(sign = "-", of = `-`),
  ratio = list(sign = "/", of = `/`),
  odds_ratio = list(sign = "/", of = \(p, first) {
    p / (1 - p) * (1 - first) / first
  })
)

check_comparison <- function(comparison, job) {
  check_choice(comparison, "comparison", names(comparisons))
  family <- fitted_family(job$fit)
  dpar <- job$given$dpar %||% "mu"
  is_share <- asked_link(family, dpar) == "logit" ||
    dpar %in% family$shares ||
    dpar == "mu" && family$outcome %in% c("trials", "ordered")
  if (comparison == "odds_ratio" && !is_share) {
    abort_input(
      "An odds ratio needs a mean that is a probability.",
      "Use `comparison = \"ratio\"`."
    )
  }
}

# A list with the values, or NULL, for each variable.
values_by_variable <- function(values, variable) {
  if (
    !is.atomic(variable) || length(variable) == 0 || anyDuplicated(variable)
  ) {
    abort_argument("variable", "one or more different names", variable)
  }
  if (length(variable) == 1 && !is.list(values)) {
    return(list(check_values(values)))
  }
  named <- is.list(values) && all(argument_names(values) %in% variable)
  if (!is.null(values) && !named) {
    abort_argument("values", "a list that is named by the variables", values)
  }
  lapply(as.character(variable), \(name) check_values(values[[name]]))
}

# `rows` has the `source`, its `groups`, and each row's `shares` of its group.
variable_effects <- function(target, values, job, rows, comparison) {
  source <- rows$source
  average_at <- function(x, step = 1) {
    changed <- source_cases(job$fit, target$set(x), job$given)
    sums <- sum_mean_powers(job, changed, rows$shares / step, rows$groups)
    matrix(sums[, 1, , ], job$count)
  }
  compare <- comparisons[[comparison]]
  values <- values %||% contrast_values(job$fit, source, target)
  names <- target$name
  if (!is.null(values)) {
    at <- \(i) average_at(rep(values[i], source$count))
    first <- at(1)
    effects <- do.call(
      cbind,
      lapply(seq_along(values)[-1], \(i) compare$of(at(i), first))
    )
    labels <- with_decimal_point(as.character(values))
    names <- paste0(names, ": ", paste(labels[-1], compare$sign, labels[1]))
  } else if (comparison == "difference") {
    reach <- slope_reach(job, source, target, rows$shares > 0)
    ends <- slope_ends(target$x, reach)
    step <- as.double(ends$upper) - as.double(ends$lower)
    effects <- average_at(ends$upper, step) - average_at(ends$lower, step)
  } else {
    effects <- compare$of(average_at(target$x + 1), average_at(target$x))
    names <- paste0(names, ": +1")
  }
  groups <- levels(rows$groups)
  if (!is.null(groups)) {
    names <- paste(rep(names, each = length(groups)), "|", groups)
  }
  with_level_names(effects, names, job)
}

# The places of the expressions that the linear predictors depend on.
entering_variables <- function(recipe) {
  sides <- lapply(recipe$dpars, function(side) {
    side$names[c(used_variables(side$terms), attr(side$terms, "offset"))]
  })
  others <- c(
    slope_variables(recipe$groupings),
    unlist(sides),
    field_of(recipe$smooths, "variables")
  )
  c(
    used_variables(recipe$terms),
    attr(recipe$terms, "offset"),
    match(others, names(recipe$expressions)),
    which(names(recipe$expressions) == "(offset)")
  )
}

# Its `name`, as it was `given`, its values `x`, and `set(x)`, which gives the
# source with others.
effect_variable <- function(fit, source, variable) {
  if (!is_formula_fit(fit)) {
    return(effect_column(fit, source, variable))
  }
  recipe <- fit$recipe
  entering <- entering_variables(recipe)
  known <- unlist(lapply(recipe$expressions[entering], all.vars))
  known <- setdiff(intersect(known, names(recipe$prototypes)), recipe$fixed)
  written <- as.list(attr(recipe$terms, "variables"))[-1]
  for (j in intersect(
    entering,
    match(recipe$fixed, names(recipe$expressions)[seq_along(written)])
  )) {
    if (isTRUE(variable %in% all.vars(written[[j]]))) {
      check_computable(recipe, names(recipe$expressions)[[j]], NULL, NULL)
    }
  }
  if (isTRUE(variable %in% columns_of(recipe, recipe$strata))) {
    abort_input(
      "`{variable}` makes the strata, so the baseline hazards take its effect.",
      "Compare the curves of `survival_curve()`.",
      variable = variable
    )
  }
  check_choice(variable, "variable", known)
  check_has_columns(names(source$columns), variable)
  x <- conform(
    source$columns[[variable]],
    recipe$prototypes[[variable]],
    newdata_label(variable)
  )
  x <- as_column(x, sprintf("`%s`", variable))
  list(
    name = variable,
    given = variable,
    x = if (inherits(x, "integer64")) as_numbers(x, "`variable`") else x,
    set = function(x) {
      prototype <- recipe$prototypes[[variable]]
      source$unchanged <- source[c("columns", "values")]
      reads <- \(one) variable %in% one$reads
      source$values[names(Filter(reads, recipe$variables))] <- NULL
      source$columns[[variable]] <- conform(x, prototype, "`values`")
      source
    }
  )
}

effect_column <- function(fit, source, variable) {
  names <- fit$recipe$column_names
  count <- fit$model$predictors
  column <- if (is.character(variable) && !is.null(names)) {
    match(check_choice(variable, "variable", names), names)
  } else {
    check_whole(variable, "variable", 1, count)
  }
  predictors <- as_predictors(source$X, source$count)
  x <- predictors$sparse %||% matrix(unlist(predictors$blocks), source$count)
  list(
    name = names[column] %||% sprintf("X%d", column),
    given = column,
    x = x[, column],
    set = function(values) {
      x[, column] <- as_numbers(values, "`values`")
      replace(source, "X", list(x))
    }
  )
}

check_values <- function(values) {
  if (
    !is.null(values) &&
      (!is.atomic(values) ||
        length(values) < 2 ||
        anyNA(values) ||
        anyDuplicated(values))
  ) {
    abort_argument("values", "two or more different values", values)
  }
  values
}

# NULL for a slope. The values are the fitted rows', where the fit has them.
contrast_values <- function(fit, source, target) {
  name <- target$name
  if (is.logical(target$x)) {
    return(c(FALSE, TRUE))
  }
  coding <- all_codings(fit$recipe)[[name]]
  if (!is.null(coding)) {
    return(coding$levels)
  }
  if (source$new && length(fit$data) > 0) {
    source <- read_source(fit)
    target <- effect_variable(fit, source, target$given)
  }
  seen <- sort(unique(target$x))
  if (is.numeric(seen) && setequal(seen, 0:1)) {
    return(c(0, 1))
  }
  if (has_slope(fit, source, target)) {
    return(NULL)
  }
  if (!length(seen) %in% 2:max_contrasts) {
    abort_input(
      "`{name}` enters the model through a factor or a step, so it has no
       slope.",
      "Give the `values` to contrast.",
      name = name
    )
  }
  seen
}

has_slope <- function(fit, source, target) {
  if (!is_formula_fit(fit)) {
    return(TRUE)
  }
  terms <- target_terms(fit, target)
  if (
    !is.numeric(unclass(target$x)) ||
      is.factor(target$x) ||
      any(names(terms) %in% names(all_codings(fit$recipe)))
  ) {
    return(FALSE)
  }
  !any(vapply(term_functions(fit, target), is_step, NA, x = target$x))
}

# Of a number's own values, when none are asked for.
max_contrasts <- 25
