# A grouping factor whose levels have a known covariance: `gr(g, cov = A)`.

# Its inverse is computed whole.
max_related_levels <- 5000

# Each bar has the plain factor, and the call as its attribute "related".
read_related_bar <- function(bar) {
  given <- attempt(match.call(\(g, cov) NULL, bar[[3]]))
  one <- is.language(given$g) && !call_name(given$g) %in% formula_operators
  if (!one) {
    abort_input(
      "`{code}` must have one grouping factor, and no argument but `cov`.",
      "For uncorrelated effects, write `(x || g)`.",
      code = deparse1(bar[[3]])
    )
  }
  related <- if (!is.null(given$cov)) call("gr", given$g, cov = given$cov)
  lapply(read_bar(`[[<-`(bar, 3, given$g)), structure, related = related)
}

# The `code` and what was `given` as its matrix, or NULL.
bars_covariance <- function(bars, options) {
  code <- unique(lapply(bars, attr, "related"))
  if (length(code) > 1) {
    abort_input(
      "The terms of `{name}` differ in their `cov`.",
      "Copy the column under another name, and use that in one of them.",
      name = deparse1(bars[[1]][[3]])
    )
  }
  code <- code[[1]]
  if (!is.null(code)) {
    read <- \(x) read_covariance(x, sprintf("`%s`", deparse1(code$cov)))
    list(
      code = code,
      given = beside_data(code$cov, deparse1(code), options, read)
    )
  }
}

# Returns its `levels`; its `unit`, the root of its mean diagonal; and as
# `structure` the inverse in that unit.
read_covariance <- function(x, label) {
  check_square(x, label)
  if (nrow(x) > max_related_levels) {
    abort_input(
      "{label} has {count_text(count)} rows, and the limit is
       {count_text(max_related_levels)}.",
      label = label,
      count = nrow(x)
    )
  }
  entries <- matrix_entries(x, label)
  check_symmetric(entries, label)
  x <- matrix(0, nrow(x), nrow(x))
  x[cbind(entries$from, entries$to)] <- entries$values
  unit <- mean(abs(diag(x)))
  root <- suppressWarnings(chol(
    x / max(unit, 1e-300),
    pivot = TRUE,
    tol = 1e-10
  ))
  pivot <- attr(root, "pivot")
  if (attr(root, "rank") < nrow(x)) {
    abort_input(
      "{label} is not positive definite: given the other levels,
       {value_text(level)} has no variance left.",
      "If two levels are the same, as clones are, make them one. If the entries
       were rounded, add a little to the diagonal.",
      label = label,
      level = entries$names[[pivot[[attr(root, "rank") + 1]]]]
    )
  }
  inverse <- chol2inv(root)[order(pivot), order(pivot)]
  # A pedigree's is sparse, but for rounding.
  least <- 1e-11 * tcrossprod(sqrt(diag(inverse)))
  at <- which(lower.tri(inverse, TRUE) & abs(inverse) > least, arr.ind = TRUE)
  list(
    levels = entries$names,
    unit = sqrt(unit),
    structure = new_structure(at[, 1], at[, 2], inverse[at])
  )
}

related_unit <- function(grouping) grouping$cov$given$unit %||% 1

# As `frame_levels()`. A level with no rows has an effect too, through its kin.
related_levels <- function(frame, name, cov) {
  levels <- cov$given$levels
  label <- sprintf("`%s`", deparse1(cov$code$cov))
  list(
    codes = structure_codes(
      frame[[name]],
      name,
      levels,
      label,
      frame[["(row)"]]
    ),
    keys = stats::setNames(list(levels), name)
  )
}
