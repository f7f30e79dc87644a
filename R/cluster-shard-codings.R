# Whether `load` gave every shard the same knots, centres and codings.
#
# Attributes say so where they are kept. model.matrix() and cbind() drop them,
# so the numbers are read too. A name such as "ns(x, 3)1" is no evidence: it is
# the same when the knots come from stored terms, or from all the rows.

# The attributes to compare, and what messages call them.
coding_attributes <- c(
  knots = "knots",
  Boundary.knots = "boundary knots",
  degree = "degrees",
  coefs = "polynomial coefficients",
  "scaled:center" = "centres",
  "scaled:scale" = "scales",
  levels = "levels"
)

# A constant is a `value` that shaped some `columns` of X. This is a list of
# one, under a name that is the same in every shard.
new_constant <- function(columns, what, value, form = "") {
  constant <- list(columns = columns, what = what, value = unname(value))
  stats::setNames(list(constant), paste(columns[1], what, form))
}

join_lists <- function(lists) do.call(c, unname(lists))

attribute_constants <- function(x, names) {
  of_block <- function(block, end) {
    columns <- end - NCOL(block) + seq_len(NCOL(block))
    kept <- intersect(names(coding_attributes), names(attributes(block)))
    join_lists(lapply(kept, function(name) {
      what <- coding_attributes[[name]]
      value <- unlist(attr(block, name))
      if (startsWith(name, "scaled") && length(value) == length(columns)) {
        join_lists(Map(new_constant, columns, what, value))
      } else {
        new_constant(columns, what, value)
      }
    }))
  }
  # A function's name cannot be compared with a matrix, hence the `form`.
  of_factor <- function(contrast, factor) {
    columns <- which(grepl(factor, names, fixed = TRUE, useBytes = TRUE))
    levels <- rownames(contrast)
    c(
      new_constant(columns, "contrasts", as.vector(contrast), mode(contrast)),
      if (!is.null(levels)) new_constant(columns, "levels", levels, "of rows")
    )
  }
  blocks <- if (is.data.frame(x)) as.list(x) else list(x)
  contrasts <- as.list(attr(x, "contrasts"))
  c(
    join_lists(Map(of_block, blocks, cumsum(vapply(blocks, NCOL, 0)))),
    join_lists(Map(of_factor, contrasts, names(contrasts)))
  )
}

# The part of a shard's report that check_same_codings() reads.
shard_codings <- function(read, statistics, threads) {
  predictors <- read$predictors
  summaries <- list(statistics$columns, statistics$unweighted_columns)
  if (!is.null(read$data$kept)) {
    every_row <- replace(read$data, "kept", list(NULL))
    summaries[[3]] <- summarise_predictors(every_row, NULL, threads)
  }
  splines <- if (is.null(predictors$sparse)) {
    lapply(numbered_runs(predictors$given_names), spline_marks, predictors)
  }
  list(
    predictors = predictors[c("given_names", "labels", "source")],
    constants = c(read$constants, join_lists(lapply(splines, `[[`, "knots"))),
    boundaries = join_lists(lapply(splines, `[[`, "boundary")),
    centres = centre_marks(predictors, Filter(length, summaries))
  )
}

# A formula codes every shard alike, so only the `table` of the numbers that it
# reads can differ.
table_codings <- function(table, threads) {
  # A column that was centred beside its NAs stays so.
  table[] <- lapply(table, \(x) replace(x, is.na(x), 0))
  predictors <- as_predictors(table, nrow(table))
  predictors$source <- "the data"
  read <- list(
    predictors = predictors,
    data = plain_data(predictors),
    constants = attribute_constants(table, predictors$given_names)
  )
  columns <- summarise_predictors(read$data, NULL, threads)
  shard_codings(read, list(columns = columns), threads)
}

check_same_codings <- function(reports, as_is) {
  predictors <- reports[[1]]$codings$predictors
  trusted <- as_is_columns(as_is, predictors)
  labels <- field_of(reports, "label")
  part <- \(name) lapply(reports, \(report) report$codings[[name]])
  found <- c(
    differing_constants(part("constants")),
    own_boundaries(part("boundaries")),
    own_centres(part("centres"))
  )
  found <- Filter(\(x) length(x$columns) && !any(x$columns %in% trusted), found)
  if (length(found) == 0) {
    return(invisible())
  }
  fault <- found[[1]]
  alike <- Filter(\(x) identical(x[-1], fault[-1]), found)
  columns <- sort(unique(field_of(alike, "columns")))
  abort_input(
    "The {what} of {cli::qty(n)}column{?s} {columns} of {source} {verb} between
     {a} and {b}, so one value would mean different things in different
     shards.",
    coding_remedy(fault$what),
    "If it is meant, as for a column centred within groups, give
     `sharded_data()` the argument `as_is = {numbers}`.",
    what = fault$what,
    n = length(columns),
    source = predictors$source,
    columns = enumerate(predictors$labels[columns]),
    verb = if (fault$certain) "differ" else "seem to differ",
    a = labels[[fault$shards[[1]]]],
    b = labels[[fault$shards[[2]]]],
    numbers = deparse1(as.integer(columns), control = NULL)
  )
}

coding_remedy <- function(what) {
  if (what %in% c("knots", "boundary knots", "degrees")) {
    "In `load`, give every shard the same degree and knots, as in
     `ns(x, knots = c(40, 60), Boundary.knots = c(20, 80))`."
  } else if (what %in% c("levels", "contrasts")) {
    "In `load`, give the factor all its `levels`, in one order, and the same
     contrasts in every shard."
  } else {
    "In `load`, use fixed numbers in place of each shard's own mean and sd, as
     in `scale(x, 50, 10)` or `poly(x - 50, 2, raw = TRUE)`."
  }
}

as_is_columns <- function(as_is, predictors) {
  known <- predictors$given_names
  if (is.numeric(as_is)) {
    known <- seq_along(known)
  }
  if (!all(as_is %in% known)) {
    abort_input(
      "`as_is` has {value_text(unknown)}, and {source} has no such column.",
      "Its columns are {enumerate(labels)}.",
      unknown = setdiff(as_is, known),
      source = predictors$source,
      labels = predictors$labels
    )
  }
  which(known %in% as_is)
}

new_difference <- function(columns, what, shards, certain) {
  list(columns = columns, what = what, shards = shards, certain = certain)
}

# The same rows in another order can change a constant's last digits.
same_values <- function(a, b) {
  if (!is.numeric(a) || !is.numeric(b) || length(a) != length(b)) {
    return(identical(a, b))
  }
  all(abs(a - b) <= 1e-9 + 1e-12 * abs(a), na.rm = TRUE)
}

# Taking rows drops attributes, so a shard that lacks a constant says nothing.
differing_constants <- function(by_shard) {
  shards <- which(!duplicated(by_shard))
  constants <- join_lists(by_shard[shards])
  shards <- rep(shards, lengths(by_shard[shards]))
  first <- match(names(constants), names(constants))
  values <- lapply(constants, `[[`, "value")
  differs <- \(i) !same_values(values[[i]], values[[first[i]]])
  lapply(Filter(differs, seq_along(constants)), function(i) {
    own <- constants[[i]]
    new_difference(own$columns, own$what, shards[c(first[i], i)], TRUE)
  })
}

# Centres ---------------------------------------------------------------------

# Centring leaves a mean of 0, and scale() an sd or root mean square of 1, to
# the last digits, which chance does not. Returns a row for each such column.
centre_marks <- function(predictors, summaries) {
  rows <- predictors$rows
  is_one <- \(x) abs(x - 1) < 1e-10
  in_any <- \(test) Reduce(`|`, lapply(summaries, test)) %in% TRUE
  centred <- in_any(\(s) is.na(s$bad_row) & abs(s$mean) <= 1e-8 * s$sd)
  scaled <- in_any(function(s) {
    squares <- s$sd^2 * (rows - 1)
    is_one(s$sd) | is_one(squares) | is_one(s$sd^2 + s$mean^2 / (1 - 1 / rows))
  })
  varies <- !summaries[[1]]$constant
  columns <- which((centred | scaled) & varies & !summaries[[1]]$has_gaps)
  describe <- function(column) {
    x <- predictor_value(predictors, seq_len(rows), column)
    x <- x[is.finite(x)]
    c(min(x), max(x), all(2 * x == round(2 * x)), is_centred_in_runs(x))
  }
  template <- c(min = 0, max = 0, round = 0, grouped = 0)
  list(
    zero = which(centred & !varies),
    marks = cbind(
      column = columns,
      scaled = scaled[columns],
      t(vapply(columns, describe, template))
    )
  )
}

# Where the rows of a group are adjacent, the running sum returns to 0 after
# each group. With few distinct values it also does so by chance.
is_centred_in_runs <- function(x) {
  sums <- cumsum(x)[-length(x)]
  any(abs(sums) < 1e-9 * max(abs(x))) && length(unique(x)) > length(x) / 2
}

own_centres <- function(by_shard) {
  marks <- lapply(by_shard, `[[`, "marks")
  shards <- rep(seq_along(marks), vapply(marks, nrow, 0))
  marks <- as.data.frame(cbind(do.call(rbind, marks), shard = shards))
  zero <- field_of(by_shard, "zero")
  lapply(split(marks, marks$column), function(own) {
    column <- own$column[[1]]
    everywhere <- nrow(own) + sum(zero == column) == length(by_shard)
    close <- \(a, b) abs(a - b) <= 1e-8 * (own$max - own$min)
    other <- which(!close(own$min, own$min[1]) | !close(own$max, own$max[1]))
    if (everywhere && length(other) > 0 && !is_design(own, close)) {
      shards <- own$shard[c(1, other[[1]])]
      new_difference(column, "centres or scales", shards, FALSE)
    }
  })
}

# Balanced designs, and columns centred within groups, have a mean of 0 too.
is_design <- function(marks, close) {
  symmetric <- all(close(marks$min, -marks$max)) && !all(marks$scaled == 1)
  symmetric || all(marks$round == 1) || mean(marks$grouped) >= 0.5
}
