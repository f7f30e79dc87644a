# The fixed term's columns for the rows that a method is asked about.

# For a formula, `x` is a frame with a column for each of the `terms`'
# variables, and zeros for those that no term uses.
fixed_inputs <- function(fit, source, given) {
  if (!is_formula_fit(fit)) {
    x <- source$X
    return(list(x = x, variables = if (is.data.frame(x)) c(x) else list(x)))
  }
  recipe <- fit$recipe
  terms <- coding_terms(recipe$terms, is_ordinal(fitted_family(fit)))
  names <- names(recipe$expressions)[seq_along(attr(terms, "variables")[-1])]
  read <- \(name) coded_value(fit, source, name, recipe$codings[[name]])
  columns <- stats::setNames(
    rep(list(numeric(source$count)), length(names)),
    names
  )
  columns[used_variables(terms)] <- lapply(names[used_variables(terms)], read)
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
  if (is.null(colnames(x))) numbers else `colnames<-`(numbers, colnames(x))
}
