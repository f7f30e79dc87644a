# The one reader of rows: for a fit, a shard, a fold, and what follows a fit.

# `columns` is what the types of term made of the rows, and `given` holds the
# fields of R/data-response.R, the `offset`, the outcome's `name`, and the
# user's `numbers` for the rows. With `every_row`, a row without weight is read
# like the rest. Otherwise it is not even checked, as if it had been left out.
#
# Returns the `columns`, and:
#   count              the number of rows
#   response           its fields, each with a value for every row, or NULL
#   outcome            what else the family's reader found; the `total_weight`
#   kept               the rows that count, or NULL for all
#   linear_predictors  by name, each with its `link` and its `offset` or NULL
#   dpars              as `frame_dpars()`, for the other parameters' formulas
read_cases <- function(columns, given, family, every_row = FALSE) {
  columns <- with_free_columns(columns)
  count <- columns$predictors$rows
  given$weights <- check_weights(given$weights, count, given$numbers)
  given$trials <- check_trials(given$trials, family, given$numbers)
  read <- if (!every_row) rows_with_weight(given$weights)
  if (identical(read, numeric())) {
    abort_input("`weights` are all zero, which leaves no rows to fit.")
  }
  where <- list(
    name = given$name,
    label = sprintf("`%s`", given$name),
    numbers = take_rows(given$numbers, read) %||% read
  )
  restore <- function(x, fill = 0) {
    if (is.null(read) || is.null(x)) x else replace(rep(fill, count), read, x)
  }
  cases <- c(columns, read_response(given, family, count, read, where))
  fills <- as.double(names(cases$response) == "se")
  cases$response <- Map(restore, cases$response, fills)
  if (!is.finite(sum(row_weights(cases$response)))) {
    abort_input("The weights and trials add up to more than a number can hold.")
  }
  counted <- row_weights(cases$response, c("weights", "trials"))
  cases$outcome$total_weight <- sum(counted %||% count)
  cases$count <- count
  cases$kept <- if (!every_row) rows_with_weight(counted)
  cases$linear_predictors <- linear_predictors(
    family,
    cases$outcome$levels %||% family$fitted_levels,
    restore(check_offset(given$offset, count, read, where))
  )
  for (name in names(cases$dpars)) {
    offset <- check_offset(cases$dpars[[name]]$offset, count, read, where)
    cases$dpars[[name]]$offset <- restore(offset)
  }
  cases
}

# A categorical outcome has one for each level but the first.
linear_predictors <- function(family, levels, offset) {
  if (is_categorical(family) && !is.null(offset)) {
    abort_input("The categorical family takes no offset.")
  }
  # A shard may have seen only one level.
  several <- is_categorical(family) && length(levels) > 1
  names <- if (several) levels[-1] else "mu"
  one <- list(link = family$link, offset = offset)
  stats::setNames(rep(list(one), length(names)), names)
}
