# Grouping factors and their terms: from a model frame, and for any rows.
#
# A `grouping` is what a fit keeps of one factor; see docs/formats.md. Its rows
# are `codes`, each row's level, and `values`, a column for each effect.

# Returns the `groupings`, and their rows as `groups`, by name.
frame_groups <- function(frame, options) {
  of_side <- function(bars, dpar = NULL) {
    keys <- vapply(bars, \(bar) toString(sort(side_names(bar[[3]]))), "")
    lapply(unname(split(bars, factor(keys, unique(keys)))), function(own) {
      read <- frame_grouping(own, frame, options)
      replace(read, "grouping", list(for_dpar(read$grouping, dpar)))
    })
  }
  sides <- lapply(options$dpars, \(side) as.list(side$bars))
  others <- do.call(c, unname(Map(of_side, sides, names(sides))))
  read <- c(of_side(as.list(options$bars)), others)
  if (length(read) == 0) {
    return(NULL)
  }
  names(read) <- vapply(read, \(one) one$grouping$name, "")
  list(
    groupings = lapply(read, `[[`, "grouping"),
    groups = lapply(read, `[[`, "rows")
  )
}

frame_grouping <- function(bars, frame, options) {
  side <- bars[[1]][[3]]
  name <- deparse1(side)
  cov <- bars_covariance(bars, options)
  found <- if (is.null(cov)) {
    frame_levels(frame, side)
  } else {
    related_levels(frame, name, cov)
  }
  keys <- found$keys
  terms <- lapply(bars, frame_term, frame, options$contrasts)
  values <- do.call(cbind, lapply(terms, `[[`, "values"))
  check_effects(colnames(values), name)
  grouping <- list(
    name = name,
    keys = keys,
    levels = distinct_levels(do.call(paste, c(unname(keys), sep = ":"))),
    effects = colnames(values),
    terms = lapply(terms, `[`, c("side", "codings", "width", "diagonal"))
  )
  grouping$cov <- cov
  list(grouping = grouping, rows = list(codes = found$codes, values = values))
}

# Each row's level as `codes`, and each variable's `keys` at each level.
frame_levels <- function(frame, side) {
  parts <- lapply(stats::setNames(nm = side_names(side)), function(variable) {
    grouping_factor(frame[[variable]], variable, frame[["(row)"]])
  })
  codes <- combined_codes(lapply(parts, as.integer))
  rows <- row_of_each(codes, max(codes))
  if (length(rows) < 2) {
    abort_input(
      "`{name}` has one level, and a grouping factor needs two or more.",
      name = deparse1(side)
    )
  }
  list(codes = codes, keys = lapply(parts, \(part) as.character(part[rows])))
}

# A row of each of `count` levels, or NA if it has none.
row_of_each <- function(codes, count) {
  replace(rep(NA_integer_, count), codes, seq_along(codes))
}

distinct_levels <- function(labels) {
  make.unique(iconv(enc2utf8(labels), "UTF-8", "UTF-8", sub = "byte"))
}

# From 1, in the order of the first part, then the second.
combined_codes <- function(parts) {
  Reduce(
    function(codes, part) {
      pairs <- (codes - 1) * max(part) + part
      match(pairs, sort(unique(pairs)))
    },
    parts[-1],
    cumsum(tabulate(parts[[1]]) > 0)[parts[[1]]]
  )
}

# An identifier is the same whether it was read as text or as a number.
level_text <- function(x) {
  if (inherits(x, "POSIXt")) {
    return(format(as.POSIXct(x), "%Y-%m-%d %H:%M:%S", tz = "UTC"))
  }
  text <- with_decimal_point(as.character(x))
  text <- enc2utf8(replace(text, is.na(text) & !is.na(x), "<NA>"))
  # R writes a round number, and its level in a factor, as 1e+05.
  long <- grepl("^-?[1-9]([.][0-9]+)?e[+][0-9]{2}$", text, useBytes = TRUE)
  numbers <- if (is.numeric(x)) x[long] else as.double(text[long])
  replace(text, long, sprintf("%.0f", as.double(numbers)))
}

grouping_factor <- function(x, name, numbers) {
  label <- sprintf("`%s`", name)
  x <- as_column(x, label)
  check_rows(is.na(x), x, label, missing_remedy, numbers)
  seen <- unique(x)
  seen <- seen[order(
    if (is.character(x)) level_text(seen) else seen,
    method = "radix"
  )]
  text <- level_text(seen)
  places <- match(x, seen)
  if (is.character(x) || is.factor(x)) {
    check_rows(
      !nzchar(trimws(seen))[places],
      x,
      label,
      "Give it a group, or make it NA.",
      numbers
    )
    warn_similar_levels(text, label)
  }
  codes <- match(text, unique(text))
  structure(codes[places], levels = unique(text), class = "factor")
}

frame_term <- function(bar, frame, contrasts) {
  terms <- side_terms(bar[[2]])
  if (!is.null(attr(terms, "offset"))) {
    abort_input("An offset cannot be part of a group-level term.")
  }
  columns <- as.list(frame)[side_names(bar[[2]])]
  for (name in names(columns)) {
    columns[[name]] <- as_variable(columns[[name]], name, frame[["(row)"]])
    if (is.factor(columns[[name]]) && name %in% names(contrasts)) {
      columns[[name]] <- with_contrasts(
        columns[[name]],
        contrasts[[name]],
        name
      )
    }
  }
  values <- term_values(bar[[2]], columns, frame[["(row)"]])
  list(
    side = bar[[2]],
    codings = lapply(Filter(is.factor, columns), factor_coding),
    width = ncol(values),
    diagonal = isTRUE(attr(bar, "diagonal")),
    values = values
  )
}

term_values <- function(side, columns, numbers) {
  terms <- side_terms(side)
  frame <- as_frame(columns, .set_row_names(length(numbers)))
  widths <- vapply(term_codings(terms, frame), term_width, 0, frame = frame)
  check_group_width(sum(widths), deparse1(side))
  values <- stats::model.matrix(terms, `attr<-`(frame, "terms", terms))
  names <- sub("^[(]Intercept[)]$", "Intercept", colnames(values))
  # Row names would be spelt out at every step.
  attributes(values) <- list(dim = dim(values))
  for (j in which(!is.finite(colSums(values)))) {
    label <- sprintf("`%s`", names[[j]])
    check_rows(
      !is.finite(values[, j]),
      values[, j],
      label,
      "It must be finite.",
      numbers
    )
  }
  `dimnames<-`(values, list(NULL, names))
}

check_effects <- function(effects, name) {
  check_group_width(length(effects), name)
  if (length(effects) == 0 || anyDuplicated(effects)) {
    abort_input(
      "The terms of `{name}` give it {found}.",
      "Each effect must be in just one. `(0 + x | g)` has no intercept.",
      name = name,
      found = if (length(effects) == 0) {
        "no effect"
      } else {
        paste(value_text(effects[duplicated(effects)]), "twice")
      }
    )
  }
}

# The variables that some groupings read, as the model frame names them.
slope_variables <- function(groupings) {
  unlist(
    lapply(groupings, \(grouping) {
      lapply(grouping$terms, \(term) side_names(term$side))
    }),
    use.names = FALSE
  )
}

# Of the factors among the predictors and the group-level terms' slopes.
all_codings <- function(recipe) {
  terms <- do.call(c, unname(lapply(recipe$groupings, `[[`, "terms")))
  terms <- c(terms, unname(c(recipe$dpars, recipe$smooths)))
  codings <- do.call(c, c(list(recipe$codings), lapply(terms, `[[`, "codings")))
  codings[!duplicated(names(codings))]
}

# Adds a sparse column to `data` for each effect of each level, level by level.
# Each of `rows` says how many `levels` it has, and belongs to one of `owners`.
with_effects <- function(data, rows, owners = 0) {
  if (length(rows) == 0) {
    return(data)
  }
  widths <- vapply(rows, \(one) ncol(one$values), 0)
  sizes <- widths * vapply(rows, `[[`, 0, "levels")
  count <- length(data$response)
  check_entry_count(length(data$sparse$values) + count * sum(widths))
  places <- Map(
    function(one, first, width) {
      starts <- as.integer(one$codes) * width + (first - width)
      do.call(rbind, lapply(seq_len(width) - 1L, `+`, starts))
    },
    rows,
    as.integer(cumsum(sizes) - sizes),
    as.integer(widths)
  )
  values <- lapply(rows, \(one) t(one$values))
  entries <- full_rows(do.call(rbind, values), do.call(rbind, places))
  with_columns(
    data,
    entries,
    sum(sizes),
    rep(rep_len(owners, length(rows)), sizes)
  )
}
