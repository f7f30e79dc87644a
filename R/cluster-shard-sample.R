# Rows that stand for those of all shards: an even sample, with a row for each
# level of a factor and for each end of a number's range.
#
# A `sample` has a `table`; each row's `shard`, `row` and `priority`; and the
# `label` of its first shard.

max_sampled_rows <- 100000

# The data frame, in the order of the shards. With few rows, it is all of them.
sample_shards <- function(x, workers, formulas, typed) {
  labels <- shard_labels(x$shards)
  code <- c(formulas$mu, formulas$additions, typed[row_extras])
  wanted <- list(
    columns = unlist(lapply(code, all.vars)),
    outcome = all.vars(formulas$mu[[2]]),
    weights = typed$weights,
    terms = Filter(
      is.call,
      variables_typed(formulas$mu, environment(formulas$mu))
    ),
    scope = environment(formulas$mu)
  )
  arguments <- lapply(share_out(length(labels), workers), function(numbers) {
    list(
      shards = lapply(numbers, \(i) x$shards[[i]]),
      numbers = numbers,
      labels = labels[numbers],
      load = x$load,
      wanted = wanted
    )
  })
  samples <- start_workers(workers, "sample_own_shards", arguments)
  sample <- Reduce(\(a, b) join_samples(a, b, wanted), samples)
  if (is.null(sample)) {
    abort_input("No shard has a row, which leaves nothing to fit.")
  }
  rows <- take_rows(sample$table, order(sample$shard, sample$row))
  `rownames<-`(rows, NULL)
}

sample_own_shards <- function(worker, shards, numbers, labels, load, wanted) {
  add <- function(sample, i) {
    collect_garbage(worker)
    table <- in_shard(
      labels[[i]],
      check_table(tryCatch(load(shards[[i]]), error = abort_loading))
    )
    worker$garbage <- sum(worker$garbage, 8 * prod(dim(table)))
    join_samples(
      sample,
      new_sample(table, numbers[[i]], labels[[i]], wanted),
      wanted
    )
  }
  Reduce(add, seq_along(shards), NULL)
}

# Multiples of the golden ratio spread evenly, whatever the rows' order.
new_sample <- function(table, number, label, wanted) {
  count <- nrow(table)
  if (count == 0) {
    return(NULL)
  }
  kept <- "." %in% wanted$columns | names(table) %in% wanted$columns
  rows <- seq_len(count)
  sample <- list(
    table = as_frame(
      lapply(as.list(own_copy(table))[kept], clean_column),
      .set_row_names(count)
    ),
    shard = rep(number, count),
    row = rows,
    priority = (rows * (sqrt(5) - 1) / 2 + number * sqrt(2)) %% 1,
    label = label
  )
  thinned_sample(sample, wanted)
}

thinned_sample <- function(sample, wanted) {
  if (length(sample$row) > max_sampled_rows) {
    even <- order(sample$priority)[seq_len(max_sampled_rows)]
    rows <- union(even, telling_rows(sample, wanted))
    by_row <- c("table", "shard", "row", "priority")
    sample[by_row] <- lapply(sample[by_row], take_rows, rows)
  }
  sample
}

# Of the rows that a fit would use, the first in priority with each level, and
# with each number's least and greatest value.
telling_rows <- function(sample, wanted) {
  table <- sample$table
  value <- \(code) attempt(eval(code, table, wanted$scope))
  rows <- order(sample$priority)
  usable <- stats::complete.cases(table) &
    !(value(wanted$weights) %||% 1) %in% 0
  rows <- rows[usable[rows]]
  variables <- c(table, lapply(wanted$terms, value))
  found <- Map(
    function(x, is_outcome) {
      if (!is.atomic(x) || length(x) != nrow(table)) {
        return(NULL)
      }
      x <- x[rows]
      is_number <- is.numeric(unclass(x)) && !is.factor(x)
      levels <- if (!is_number || is_outcome) which(!duplicated(x))
      ends <- if (is_number) c(which.min(x), which.max(x))
      c(ends, utils::head(levels, if (is_number) max_levels + 1 else Inf))
    },
    variables,
    names(variables) %in% wanted$outcome
  )
  rows[unlist(found)]
}

join_samples <- function(a, b, wanted) {
  if (is.null(a) || is.null(b)) {
    return(a %||% b)
  }
  for (pair in list(list(a, b), list(b, a))) {
    for (name in setdiff(names(pair[[1]]$table), names(pair[[2]]$table))) {
      abort_input(
        "`{name}` is a column of {one}, and not of {other}.",
        name = name,
        one = pair[[1]]$label,
        other = pair[[2]]$label
      )
    }
  }
  columns <- lapply(stats::setNames(nm = names(a$table)), function(name) {
    joined_column(a$table[[name]], b$table[[name]], name, c(a$label, b$label))
  })
  places <- c("shard", "row", "priority")
  a[places] <- Map(c, a[places], b[places])
  a$table <- as_frame(columns, .set_row_names(length(a$row)))
  thinned_sample(a, wanted)
}

# `read.csv()` makes a column that is all NA logical.
joined_column <- function(x, y, name, labels) {
  blank <- \(own, other) {
    if (all(is.na(own))) take_rows(other, rep(NA_integer_, NROW(own))) else own
  }
  x <- blank(x, y)
  y <- blank(y, x)
  if (column_kind(x) != column_kind(y)) {
    abort_input(
      "`{name}` holds {kinds[1]} in {labels[1]}, and {kinds[2]} in
       {labels[2]}.",
      "Make `load` give it one type, as with `colClasses`.",
      name = name,
      kinds = c(column_kind(x), column_kind(y)),
      labels = labels
    )
  }
  if (!is.factor(x) && !is.factor(y)) {
    return(if (is.matrix(x)) rbind(x, y) else c(x, y))
  }
  levels <- joined_levels(as.factor(x), as.factor(y), name, labels)
  factor(c(as.character(x), as.character(y)), levels, ordered = is.ordered(x))
}

# Those of the one that has them all or, if each factor was made from its own
# values, as `factor()` would sort numbers or text.
joined_levels <- function(x, y, name, labels) {
  all <- union(levels(x), levels(y))
  numbers <- suppressWarnings(as.numeric(all))
  orders <- list(levels(x), levels(y), if (!anyNA(numbers)) all[order(numbers)])
  orders <- c(orders, if (!is.ordered(x)) list(sort(all)))
  suits <- function(order) {
    keeps <- \(own) identical(intersect(order, own), own)
    keeps(levels(x)) && keeps(levels(y))
  }
  Find(suits, orders) %||%
    abort_input(
      "`{name}` has the levels {value_text(these)} in {labels[1]}, and
       {value_text(those)} in {labels[2]}, which are in no one order.",
      "Make `load` declare them all, with `factor(x, levels = )`, or leave it
       as text.",
      name = name,
      these = levels(x),
      those = levels(y),
      labels = labels
    )
}
