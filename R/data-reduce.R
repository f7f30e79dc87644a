# Fewer rows with the same likelihood. Users never see them.

# Under this many rows, a pass costs next to nothing as it is.
min_collapsed_rows <- 256

# Returns the data to sample on, and as `method` how it was made. Collapsed data
# has `kinds`: for each row that counted, the place of its stand-in. One
# shard may well be fitted exactly, so only `whole` data is checked for that.
reduce_data <- function(data, family, threads, whole = TRUE) {
  if (is_linear_model(family) && triangle_pays(data)) {
    triangle <- cpp_triangular_rows(data, threads)
    if (whole) {
      check_residual(data, triangle)
    }
    return(list(data = triangle_data(data, triangle), method = "sufficient"))
  }
  collapsed <- if (fitted_rows(data) >= min_collapsed_rows) {
    cpp_collapse_rows(data, isTRUE(family$linear_in_y))
  }
  if (is.null(collapsed)) {
    return(list(data = data, method = "none"))
  }
  data$kept <- collapsed$rows + 1
  data$weights <- numeric(length(data$response))
  data$weights[data$kept] <- collapsed$weights
  data$response[data$kept] <- collapsed$response
  list(data = data, method = "collapsed", kinds = collapsed$kinds + 1)
}

# The triangle costs columns^2 for each row, once. A fit makes some 10,000
# passes, over the triangle or else over each row's entries. For shards, it pays
# even if it is larger than they are.
triangle_pays <- function(data) {
  columns <- stored_columns(data)
  entries <- stored_entries(data)
  length(data$fields) == 0 &&
    fitted_rows(data) > columns &&
    columns <= max_dense_curvature &&
    columns^2 <= 1e4 * entries / fitted_rows(data) &&
    (columns^2 <= entries || !is.null(data$totals))
}

# Whether the core should read a linear model's rows just once, for the sums of
# src/native/level_products.h. Those of two factors may outnumber the rows.
level_statistics_pay <- function(model) {
  data <- model$data
  fixed <- model$predictors$count +
    data$intercept +
    sum(field_of(model$smooths, "sizes"))
  suits <- length(model$groupings) > 0 &&
    is.null(model$shards) &&
    is_linear_model(model$family) &&
    length(data$fields) == 0 &&
    fixed <= 200
  if (!suits) {
    return(FALSE)
  }
  levels <- as.double(lengths(lapply(model$groupings, `[[`, "levels")))
  widths <- lengths(lapply(model$groupings, `[[`, "effects"))
  levels <- c(levels, map_sizes(model$maps))
  widths <- c(widths, rep(1, length(model$maps)))
  pairs <- pmin(outer(levels, levels), fitted_rows(data))
  diag(pairs) <- levels
  for (k in seq_along(model$groupings)) {
    parent <- model$nesting[[k]]$parent + 1
    pairs[k, parent] <- pairs[parent, k] <- levels[[k]]
  }
  sums <- sum(pairs * outer(widths, widths)) + fixed * sum(levels * widths)
  sums <= 4 * stored_entries(data)
}

# Beside those sums, a triangle is worth making only if it is quickly made.
is_quick_triangle <- function(data) {
  fitted_rows(data) * stored_columns(data)^2 <=
    max(400 * stored_entries(data), 5e8)
}

# The triangle's rows share the total weight, which is how often sigma's own
# term counts.
triangle_data <- function(data, triangle) {
  side <- ncol(triangle)
  weight <- stored_weight(data) / side
  triangle <- triangle / sqrt(weight)
  reduced <- list(
    intercept = FALSE,
    blocks = list(triangle[, -side]),
    sparse = NULL,
    response = triangle[, side],
    weights = rep(weight, side),
    offset = NULL,
    kept = NULL,
    totals = NULL,
    centre = numeric(side - 1),
    scale = rep(1, side - 1)
  )
  replace(data, names(reduced), reduced)
}

# The triangle of the rows of several. NULL stands for no rows.
join_triangles <- function(triangles) {
  rows <- do.call(rbind, triangles)
  if (!is.null(rows)) {
    side <- ncol(rows)
    predictors <- list(blocks = list(rows[, -side]), count = side - 1)
    data <- plain_data(predictors, rows[, side], intercept = FALSE)
    cpp_triangular_rows(data, 1)
  }
}

check_residual <- function(data, triangle) {
  outcome <- abs(triangle[, ncol(triangle)])
  exact <- outcome[[length(outcome)]] <= 1e-14 * max(outcome)
  if (exact && data$family$auxiliaries > 0) {
    abort_exact_fit()
  }
}

abort_exact_fit <- function() {
  abort_improper(
    "The model fits every row exactly, so `sigma` would be 0",
    paste(
      "Check that the outcome is not constant, also within groups, or made",
      "from the predictors."
    )
  )
}
