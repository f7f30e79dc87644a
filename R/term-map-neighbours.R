# From a matrix or a list of neighbours to an intrinsic autoregression.

# Returns the areas as `levels`; the counts of `islands`, which have no
# neighbour, and of `parts`, the connected sets of other areas; and the
# `structure`. Each part is scaled so that its areas' variances have a geometric
# mean of 1, and an island's effect is independent with a variance of 1
# (Freni-Sterrantino, Ventrucci and Rue 2018).
read_neighbours <- function(x, label) {
  entries <- if (is.list(x) && !is.data.frame(x)) {
    list_entries(x, label)
  } else {
    check_square(x, label)
    matrix_entries(x, label)
  }
  check_entries(
    entries,
    entries$values < 0,
    "No weight may be negative.",
    label
  )
  remedy <- paste(
    "Give 1 for each pair of neighbours. In spdep, see",
    "`make.sym.nb()` and `style = \"B\"`."
  )
  check_symmetric(entries, label, remedy)
  count <- length(entries$names)
  edges <- lapply(entries[-1], `[`, entries$from > entries$to)
  if (length(edges$values) == 0) {
    abort_input("{label} gives no area a neighbour.", label = label)
  }
  ends <- c(edges$from, edges$to)
  weights <- edges$values / mean(edges$values)
  degrees <- c(rowsum(c(weights, weights, numeric(count)), c(ends, 1:count)))
  part <- connected_parts(ends, c(edges$to, edges$from), count)
  structure <- new_structure(
    c(1:count, edges$from),
    c(1:count, edges$to),
    c(replace(degrees, degrees == 0, 1), -weights),
    split(1:count, part)
  )
  logs <- log(cpp_marginal_variances(structure, count))
  scales <- replace(exp(tapply(logs, part, mean))[part], is.na(part), 1)
  structure$values <- structure$values * as.vector(scales)[structure$rows + 1]
  list(
    levels = entries$names,
    islands = sum(is.na(part)),
    parts = length(structure$zero_sums),
    structure = structure
  )
}

# spdep's `nb` or `listw`, or each area's neighbours by name or by place.
list_entries <- function(x, label) {
  weights <- if (inherits(x, "listw")) unlist(x$weights)
  x <- if (inherits(x, "listw")) x$neighbours else x
  names <- structure_names(names(x) %||% attr(x, "region.id"), length(x), label)
  x <- lapply(unclass(x), \(one) if (is.factor(one)) as.character(one) else one)
  given <- unlist(x, use.names = FALSE)
  from <- rep(seq_along(x), lengths(x))
  # spdep writes a 0 for an island.
  real <- if (is.numeric(given)) !given %in% 0 else seq_along(given)
  to <- if (is.numeric(given)) {
    match(given[real], seq_along(names))
  } else {
    match_levels(level_text(clean_column(given)), names)
  }
  from <- from[real]
  if (anyNA(to)) {
    abort_input(
      "{label} gives {value_text(area)} the neighbour {value_text(other)}, which
       is none of its {count_text(count)} areas.",
      "Give neighbours by their names as text, or by their places in the list.",
      label = label,
      area = names[[from[is.na(to)][[1]]]],
      other = given[real][is.na(to)][[1]],
      count = length(names)
    )
  }
  once <- !duplicated(from * as.double(length(names)) + to)
  values <- rep_len(weights %||% 1, length(to))
  new_entries(names, from[once], to[once], values[once], label)
}

# Each area's part, from 1, or NA for an island.
connected_parts <- function(from, to, count) {
  neighbours <- split(to, factor(from, seq_len(count)))
  part <- rep(NA_integer_, count)
  found <- 0L
  for (reached in which(lengths(neighbours) > 0)) {
    found <- found + is.na(part[[reached]])
    while (length(reached <- reached[is.na(part[reached])]) > 0) {
      part[reached] <- found
      reached <- unique(unlist(neighbours[reached], use.names = FALSE))
    }
  }
  part
}
