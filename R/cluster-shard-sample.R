# Rows that stand for those of all shards: an even sample, with a row for each
# level of a factor and for each end of a number's range.
#
# A `sample` has a `table`; each row's `shard`, `row` and `priority`; how many
# rows it has `seen`; and the `label` of its first shard.

max_sampled_rows <- 100000

# In the order of the shards, with their `labels`. With few rows, it is all.
sample_shards <- function(x, workers, formulas, typed) {
  labels <- shard_labels(x$shards)
  wanted <- sampled_code(formulas, typed)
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
  if (length(sample$row) < sample$seen) {
    refuse_summaries(wanted, sample$table)
  }
  sample <- sample_rows(sample, order(sample$shard, sample$row))
  rownames(sample$table) <- NULL
  c(sample, list(labels = labels))
}

# Any centre or knot will do, but a `sum()` or a `median()` must be of all rows.
refuse_summaries <- function(wanted, table) {
  for (call in do.call(c, lapply(wanted$computed, calls_in))) {
    reads_rows <- any(variables_read(call) %in% names(table))
    value <- if (reads_rows) attempt(eval(call, table, wanted$scope))
    if (is.atomic(value) && !NROW(value) %in% c(0, nrow(table))) {
      abort_input(
        "`{code}` needs all the rows at once, and a formula sees only a sample
         of shards with over {count_text(max_sampled_rows)}.",
        "Write its value in its place. To centre a predictor, use `scale()`.",
        code = deparse1(call)
      )
    }
  }
}

sample_rows <- function(sample, rows) {
  by_row <- c("table", "shard", "row", "priority")
  replace(sample, by_row, lapply(sample[by_row], take_rows, rows))
}

# An error that names a row of the sample names its shard's in place of it.
in_sample <- function(sample, code) {
  tryCatch(code, bayesgpu_error = function(e) {
    found <- regexpr("(?<=in row )[0-9,]*[0-9]", e$message, perl = TRUE)
    if (found > 0) {
      row <- as.double(gsub(",", "", regmatches(e$message, found)))
      regmatches(e$message, found) <- count_text(sample$row[[row]])
      label <- sample$labels[[sample$shard[[row]]]]
      e$message <- sprintf("In %s: %s", label, e$message)
    }
    stop(e)
  })
}

# The names of the `columns` that the model reads, those of the `outcome`, and
# those in which NA is an `open` end. The code of a `surv` outcome, of the
# `weights`, of the computed `terms`, and of the `keys` whose combinations are
# levels; and all that is `computed`.
sampled_code <- function(formulas, typed) {
  scope <- environment(formulas$mu)
  outcome <- formulas$mu[[2]]
  sides <- c(formulas$mu[[3]], unname(formulas$dpars))
  code <- c(outcome, sides, formulas$additions, typed[row_extras])
  terms <- do.call(c, lapply(c(outcome, sides), variables_typed, scope))
  bars <- lapply(sides, \(x) split_side(split_specials(x, scope)$rest)$bars)
  surv <- if (call_name(outcome) == "Surv") outcome
  strata <- Filter(\(x) call_name(x) == "strata", terms)
  list(
    columns = unlist(lapply(code, all.vars)),
    outcome = all.vars(outcome),
    surv = surv,
    open = c(all.vars(surv), all.vars(formulas$additions$upper)),
    weights = typed$weights %||% formulas$additions$weights,
    terms = Filter(is.call, terms),
    computed = c(terms, formulas$additions, typed[row_extras]),
    keys = c(
      lapply(do.call(c, bars), \(bar) variables_typed(bar[[3]], scope)),
      lapply(strata, \(x) as.list(x)[-1])
    ),
    scope = scope
  )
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
    priority = spread_shares(rows, number * sqrt(2)),
    seen = as.double(count),
    label = label
  )
  thinned_sample(sample, wanted)
}

thinned_sample <- function(sample, wanted) {
  if (length(sample$row) > max_sampled_rows) {
    even <- order(sample$priority)[seq_len(max_sampled_rows)]
    sample <- sample_rows(sample, union(even, telling_rows(sample, wanted)))
  }
  sample
}

# Of the rows that a fit would use, the first in priority with each level, and
# with each number's least and greatest value.
telling_rows <- function(sample, wanted) {
  table <- sample$table
  value <- \(code) attempt(eval(code, table, wanted$scope))
  rows <- order(sample$priority)
  whole <- !names(table) %in% wanted$open
  # A row that only `Surv()` makes NA is an error, which the sample must show.
  read <- stats::complete.cases(table[whole], unclass(value(wanted$surv)))
  usable <- (read | stats::complete.cases(table)) &
    !(value(wanted$weights) %||% 1) %in% 0
  rows <- rows[usable[rows]]
  keys <- lapply(wanted$keys, \(key) do.call(paste, lapply(key, value)))
  variables <- c(table, lapply(wanted$terms, value), keys, list(read))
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
  a$seen <- a$seen + b$seen
  a$table <- as_frame(columns, .set_row_names(length(a$row)))
  thinned_sample(a, wanted)
}
