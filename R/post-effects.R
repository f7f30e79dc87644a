#' Average effects on the response scale
#'
#' How much the outcome's mean changes with one variable, averaged over the
#' rows. For a number it is the slope, through every term and offset that the
#' variable enters. For a factor, text, a logical, or a number that is only ever
#' 0 or 1, it is the contrast of each value with the first, as if every row had
#' that value. A number that enters through a factor or a step, as in
#' `factor(cyl)` or `floor(x)`, gets contrasts too. With `keep_data = FALSE`,
#' `newdata` decides which values there are.
#'
#' Each row stays in its groups.
#' Rows count by their weights and trials. Slopes are central differences, over
#' a step that is shortened in each row until the terms and the link are nearly
#' straight across it. A slope that is infinite in some row, as that of
#' `sqrt(x)` is at 0, is an error: contrast two `values` instead.
#'
#' @inheritSection posterior_predict.bayesgpu_fit Where the work runs
#' @param fit A [bayesgpu_fit].
#' @param variable The name of a column of the data that the model uses. For a
#'   matrix fit, a column's number will also do.
#' @param by The names of columns, or a value for each row, to average within
#'   each of their groups.
#' @param ... As for [posterior_predict()][posterior_predict.bayesgpu_fit].
#' @param values Two or more values of `variable`, to contrast each with the
#'   first.
#' @inheritParams posterior_predict.bayesgpu_fit
#' @return A [posterior::draws_matrix] with a variable for each effect, named as
#'   in `"age"`, `"wool: B - A"` or `"age | sex = f"`. An ordinal or categorical
#'   fit has an effect on each level's probability, as in `"age -> high"`.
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
  ndraws = NULL
) {
  job <- new_job(fit, ndraws, list(...), names(formals()))
  fit <- job$fit
  source <- read_source(fit, newdata)
  target <- effect_variable(fit, source, variable)
  groups <- if (!is.null(by)) source_groups(source, by, "by")
  job <- with_quantity(job, "mean")
  needs <- c("weights", if (has_trials(fitted_family(fit))) "spread")
  cases <- job_cases(job, source, needs)
  check_complete(cases)
  counted <- row_weights(cases$response, c("weights", "trials"))
  shares <- counted %||% rep(1, cases$count)
  places <- as.integer(groups %||% rep(1, cases$count))
  shares <- shares / rowsum(shares, places)[places]
  rm(cases)
  average_at <- function(x, step = 1) {
    changed <- source_cases(fit, target$set(x), job$given)
    sums <- sum_mean_powers(job, changed, shares / step, groups)
    matrix(sums[, 1, , ], job$count)
  }

  values <- check_values(values) %||% contrast_values(fit, source, target)
  if (is.null(values)) {
    ends <- slope_ends(target$x, slope_reach(job, source, target, shares > 0))
    step <- as.double(ends$upper) - as.double(ends$lower)
    effects <- average_at(ends$upper, step) - average_at(ends$lower, step)
    names <- target$name
  } else {
    at <- \(i) average_at(rep(values[i], source$count))
    first <- at(1)
    effects <- do.call(cbind, lapply(seq_along(values)[-1], \(i) at(i) - first))
    labels <- with_decimal_point(as.character(values))
    names <- sprintf("%s: %s - %s", target$name, labels[-1], labels[1])
  }
  warn_impossible_means(effects)
  as_effect_draws(effects, names, levels(groups), job)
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

# The columns run through the outcome's levels, then the groups, then `names`.
as_effect_draws <- function(effects, names, groups, job) {
  if (!is.null(groups)) {
    names <- paste(rep(names, each = length(groups)), "|", groups)
  }
  levels <- job$fit$model$levels
  if (!is.null(levels)) {
    names <- paste(rep(names, each = length(levels)), "->", levels)
  }
  chains <- if (job$count == draw_count(job$fit)) job$fit$info$chains else 1
  draws <- array(
    effects,
    c(job$count / chains, chains, length(names)),
    list(NULL, NULL, names)
  )
  posterior::as_draws_matrix(posterior::as_draws_array(draws))
}
