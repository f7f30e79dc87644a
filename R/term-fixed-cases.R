# The fixed term's columns for the rows that a method is asked about.

# For a formula, `x` is a frame with a column for each of the `terms`'
# variables, and zeros for those that no term uses.
fixed_inputs <- function(fit, source, given) {
  if (!is_formula_fit(fit)) {
    x <- source$X
    return(list(x = x, variables = if (is.data.frame(x)) c(x) else list(x)))
  }
  recipe <- fit$recipe
  terms <- coding_terms(recipe$terms, lacks_intercept(fitted_family(fit)))
  if (!is_asked("mu", given)) {
    terms <- terms(`(row)` ~ 1)
  }
  names <- names(recipe$expressions)[seq_along(attr(terms, "variables")[-1])]
  side <- list(terms = terms, names = names, codings = recipe$codings)
  side_inputs(side, fit, source)
}

# The variables of the `side`'s `terms` have these `names` in the recipe.
side_inputs <- function(side, fit, source) {
  terms <- side$terms
  names <- side$names
  read <- \(name) coded_value(fit, source, name, side$codings[[name]])
  columns <- rep(list(numeric(source$count)), length(names))
  columns[used_variables(terms)] <- lapply(names[used_variables(terms)], read)
  names(columns) <- variable_names(terms)
  list(
    x = as_frame(columns),
    variables = columns,
    terms = terms,
    offsets = lapply(names[attr(terms, "offset")], \(name) {
      as.vector(read(name))
    })
  )
}

fixed_columns <- function(fit, inputs, rows) {
  x <- take_rows(inputs$x, rows$complete)
  predictors <- if (is_formula_fit(fit)) {
    terms <- inputs$terms
    coded_predictors(`attr<-`(x, "terms", terms), terms, fit$recipe$sparse)
  } else {
    as_predictors(x, length(rows$numbers))
  }
  if (rows$new) {
    named <- list(numbers = rows$numbers, source = "`newdata`")
    summary <- summarise_predictors(plain_data(predictors), NULL, 1)
    check_columns(replace(predictors, names(named), named), summary, 0, FALSE)
  }
  list(predictors = predictors)
}

# A factor with its `coding`, or else plain numbers.
coded_value <- function(fit, source, name, coding) {
  x <- source_value(fit, source, name)
  label <- sprintf("`%s`", name)
  if (!is.null(coding)) {
    x <- with_levels(x, coding$levels, label)
    return(`attr<-`(x, "contrasts", coding$contrasts))
  }
  numbers <- as_numbers(x, label)
  if (is.matrix(x)) `colnames<-`(numbers, colnames(x)) else as.vector(numbers)
}
