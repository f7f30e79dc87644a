# The spread that each column has of its own, by which a default prior divides.

# Their cross-products cost the square of this for each row.
max_compared_columns <- 500

# What to sum over the rows, wherever they are. `columns` is their summary, and
# `centred` says whether the model has an intercept or thresholds.
spread_plan <- function(columns, centred, rows, compare = TRUE) {
  size <- if (centred) columns$sd else hypotenuse(columns$sd, columns$mean)
  # Columns that are far from zero, or seldom zero, are the likeliest to nearly
  # repeat each other.
  likeliest <- order(columns$median == 0, -abs(columns$mean) / columns$sd)
  compared <- utils::head(likeliest, max_compared_columns)
  size <- positive_or(size, positive_or(abs(columns$mean), 1))
  # Beside a code such as 1e20, all other distances would pass for rounding.
  usual <- positive_or(columns$typical_distance, Inf)
  list(
    centred = centred,
    origin = columns$median * centred,
    centre = columns$mean * (centred & !columns$has_gaps),
    size = size,
    unit = ifelse(usual < 1e-6 * size, usual, size),
    compared = if (compare && is_between(length(compared), 2, rows - 1)) {
      sort(compared)
    }
  )
}

hypotenuse <- function(a, b) Mod(complex(real = a, imaginary = b))

positive_or <- function(x, otherwise) ifelse(x > 0, x, otherwise)

# The sums that a `plan` asks for, if there is one, and the `hash` of the rows
# of `hashed`. Those of shards add up.
spread_sums <- function(data, plan, threads, hashed = NULL) {
  data["weights"] <- list(data$frequencies)
  scaled <- function(by) {
    replace(data, c("intercept", "centre", "scale"), plan[c("centred", by)])
  }
  cpp_measure_rows(
    hashed,
    if (!is.null(plan)) scaled(c("origin", "unit")),
    if (!is.null(plan$compared)) {
      take_predictors(scaled(c("centre", "size")), plan$compared)
    },
    threads
  )
}

take_predictors <- function(data, wanted) {
  count <- length(data$centre)
  if (length(wanted) == count) {
    return(data)
  }
  sparse <- data$sparse
  if (is.null(sparse)) {
    rows <- length(data$response)
    skip <- sum(lengths(data$blocks)) / rows - count
    predictors <- list(blocks = data$blocks, rows = rows, skip = skip)
    data$blocks <- lapply(wanted, function(j) {
      predictor_value(predictors, seq_len(rows), j)
    })
  } else {
    places <- match(seq_len(count), wanted)[sparse$predictors + 1L]
    taken <- !is.na(places)
    data$sparse[c("starts", "predictors", "values")] <- list(
      c(0L, cumsum(taken))[sparse$starts + 1L],
      places[taken] - 1L,
      sparse$values[taken]
    )
  }
  data$centre <- data$centre[wanted]
  data$scale <- data$scale[wanted]
  data
}

# Returns the columns' `own` spreads, and the value that is `typical` of each.
# `outcomes` counts the rows, or the rarer outcomes.
own_spreads <- function(columns, plan, sums, family, outcomes, threads) {
  distance <- plan$unit * typical_distances(sums$distances)
  spread <- plan$size
  # A rare indicator's sd is tiny, but it moves a row's log odds by its range.
  if (!family$link %in% links_with_units) {
    spread <- pmax(spread, distance)
  }
  shares <- rep(1, length(spread))
  if (!is.null(sums$products)) {
    shares[plan$compared] <- unexplained_shares(sums$products, plan, threads)
  }
  # Each column that is widened costs predictions a degree of freedom. A few, as
  # a year and its square, are worth that sooner than many.
  collinear <- max(sum((1 - shares)^4), 1e-9)
  needed <- collinear * min(max(2.5 * collinear, 5), 10)
  power <- min(max(log2(2 * outcomes / needed), 0), 1)
  long_tailed <- 3 * distance < plan$size
  list(
    own = pmin(spread * shares^(power / 2), 3 * distance),
    typical = ifelse(long_tailed, columns$median, columns$mean)
  )
}

# The geometric mean of the distances that are not zero, which a few wild values
# hardly move. For a column with two values it is their range.
typical_distances <- function(sums) {
  power <- ifelse(sums[1, ] > 0, sums[2, ] / sums[1, ], 0)
  2^floor(power) * (1 + power - floor(power))
}

# One less R-squared, of each column on all the others. It is 1 for a column
# that is exactly collinear, of which the data says nothing under any prior.
unexplained_shares <- function(products, plan, threads) {
  left <- cpp_residual_squares(products, threads)
  whole <- diag(products)
  if (plan$centred) {
    whole <- (whole - products[, 1]^2 / products[[1]])[-1]
    left <- left[-1]
  }
  ifelse(left > 0 & left < whole, left / whole, 1)
}
