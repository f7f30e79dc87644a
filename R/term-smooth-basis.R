# A smooth's basis, which mgcv builds from a model frame.
#
# A `smooth` is what a fit keeps of one; see docs/formats.md. Its `map` turns
# mgcv's columns into some `free` of any penalty, and then a run for each
# penalty, whose coefficients are independent normals (Wood 2004).

# mgcv builds a basis on at most about so many rows.
max_basis_rows <- 10000

# Returns the `bases`, and their columns for these rows as `smooths`, by name.
frame_smooths <- function(frame, options) {
  terms <- model_specials(options, Negate(is_map))
  if (length(terms) == 0) {
    return(NULL)
  }
  read <- lapply(terms, function(term) {
    key <- deparse1(term$code)
    code <- in_mgcv(term$code)
    term$given <- beside_data(code, key, options, \(x) check_spec(x, key))
    term$variables <- special_names(term$code)
    values <- frame_covariates(frame, term)
    bases <- build_bases(term, values, options$knots)
    columns <- lapply(bases, basis_columns, values, options$quiet)
    list(bases = bases, columns = columns)
  })
  bases <- do.call(c, lapply(read, `[[`, "bases"))
  names <- make.unique(vapply(bases, `[[`, "", "name"))
  check_knots(options$knots, bases)
  list(
    bases = stats::setNames(Map(replace, bases, "name", names), names),
    smooths = stats::setNames(do.call(c, lapply(read, `[[`, "columns")), names)
  )
}

in_mgcv <- function(code) {
  if (call_name(code) %in% c("te", "ti")) {
    abort_input(
      "`{code}` has penalties that overlap, so they are no separate priors.",
      "Write `{other}`, which holds the main effects too.",
      code = deparse1(code),
      other = deparse1(`[[<-`(code, 1, quote(t2)))
    )
  }
  `[[<-`(code, 1, call("::", quote(mgcv), as.name(call_name(code))))
}

check_spec <- function(spec, key) {
  for (name in names(Filter(length, spec[c("id", "sp")]))) {
    abort_input(
      "`{key}` has `{name}`, and here each smooth has an sd of its own.",
      "Give that a prior in `prior_group`. For curves that share one, use
       `bs = \"fs\"`.",
      key = key,
      name = name
    )
  }
  is_random <- \(one) inherits(one, "re.smooth.spec")
  if (any(vapply(c(list(spec), spec$margin), is_random, NA))) {
    spec <- with_plain_names(spec)
  }
  spec
}

# mgcv would evaluate the code of random effects' variables again.
with_plain_names <- function(spec) {
  spec$term <- make.names(spec$term)
  for (i in seq_along(spec$margin)) {
    spec$margin[[i]] <- with_plain_names(spec$margin[[i]])
  }
  spec
}

check_knots <- function(knots, bases) {
  known <- unique(unlist(lapply(bases, \(one) one$object$term)))
  named <- is.list(knots) && all(argument_names(knots) %in% known)
  if (!is.null(knots) && !named) {
    allowed <- paste("a list with names among", value_text(known))
    abort_argument("knots", allowed, names(knots) %||% knots)
  }
}

# Each is a factor, or finite numbers. A Markov random field's has all regions.
frame_covariates <- function(frame, term) {
  numbers <- frame[["(row)"]]
  xt <- if (inherits(term$given, "mrf.smooth.spec")) term$given$xt
  regions <- names(xt$nb %||% xt$polys) %||% colnames(xt$penalty)
  lapply(stats::setNames(nm = unname(term$variables)), function(name) {
    label <- sprintf("`%s`", name)
    x <- as_column(frame[[name]], label)
    if (!is.null(regions) && name == term$variables[[1]]) {
      codes <- structure_codes(x, name, regions, "`xt`", numbers)
      return(structure(codes, levels = regions, class = "factor"))
    }
    finite_covariate(as_variable(x, name, numbers), label, numbers)
  })
}

finite_covariate <- function(x, label, numbers) {
  if (!is.factor(x)) {
    x <- as.vector(x)
    check_rows(!is.finite(x), x, label, "It must be finite.", numbers)
  }
  x
}

# mgcv's names for the variables.
mgcv_data <- function(values, term) {
  spec <- term$given
  names <- c(spec$term, spec$by)[seq_along(term$variables)]
  as_frame(stats::setNames(values[term$variables], names))
}

# Evenly spaced in the variables' order, so that knots and the centring are
# about those of all rows; with each variable's ends, or all of a few values.
basis_rows <- function(values) {
  count <- length(values[[1]])
  if (count <= max_basis_rows) {
    return(NULL)
  }
  values <- lapply(unname(values), unclass)
  rising <- do.call(order, c(values, method = "radix"))
  rows <- rising[spaced_draws(count, max_basis_rows)]
  for (x in values) {
    few <- is.integer(x) || length(unique(x[rows])) < max_basis_rows / 5
    missed <- if (few) which(!x %in% x[rows])
    missed <- missed[!duplicated(x[missed])]
    most <- if (is.integer(x)) Inf else max_basis_rows / 5
    missed <- missed[spaced_draws(length(missed), min(length(missed), most))]
    rows <- union(rows, c(which.min(x), which.max(x), missed))
  }
  rows
}

# One for each level of a factor in `by`, or else just one.
build_bases <- function(term, values, knots) {
  rows <- basis_rows(values)
  data <- mgcv_data(lapply(values, take_rows, rows), term)
  check_factor_bases(term, data)
  numeric <- Filter(Negate(is.factor), data[term$given$term])
  term$ranges <- Map(
    \(x, name) range(x, if (is.list(knots)) knots[[name]]),
    numeric,
    names(numeric)
  )
  term$codings <- lapply(Filter(is.factor, values), \(x) {
    list(levels = levels(x))
  })
  refuse <- function(e) {
    abort_input(
      "mgcv cannot build `{code}`: {why}.",
      if (length(numeric) > 0) {
        "A smooth needs at least `k` distinct values, and 10 by default. This
         one has {count_text(distinct)}."
      },
      code = deparse1(term$code),
      why = trimws(sub("[.]?\\s*$", "", conditionMessage(e))),
      distinct = nrow(unique(data[term$given$term]))
    )
  }
  objects <- tryCatch(
    mgcv::smoothCon(
      term$given,
      data,
      knots,
      absorb.cons = TRUE,
      # So the sd of random effects is in their own units.
      scale.penalty = !inherits(term$given, "re.smooth.spec"),
      diagonal.penalty = TRUE,
      modCon = 3
    ),
    error = refuse
  )
  lapply(objects, new_smooth, term)
}

# Some bases are for groups. Others would take a factor's codes for numbers.
check_factor_bases <- function(term, data) {
  margins <- term$given$margin %||% list(term$given)
  takes <- paste0(c("re", "fs", "sz", "mrf"), ".smooth.spec")
  for (one in Filter(\(one) inherits(one, takes[1:3]), margins)) {
    if (!any(vapply(data[one$term], is.factor, NA))) {
      abort_input(
        "`{code}` is for groups, and has no factor.",
        "Write the groups' variable as in `factor({name})`.",
        code = deparse1(term$code),
        name = utils::tail(one$term, 1)
      )
    }
  }
  plain <- field_of(Filter(\(one) !inherits(one, takes), margins), "term")
  for (name in names(Filter(is.factor, data[plain]))) {
    abort_input(
      "`{name}` is a factor, and `{code}` needs numbers.",
      "For a curve in each group, write `s(x, by = g) + g`, or
       `s(x, g, bs = \"fs\")`.",
      name = name,
      code = deparse1(term$code)
    )
  }
}

new_smooth <- function(object, term) {
  parts <- penalty_maps(object, term)
  rows <- object$X[rowSums(object$X != 0) > 0, , drop = FALSE]
  free <- qr(cbind(1, rows %*% parts$free))
  spread <- \(map) sqrt(sum(qr.resid(free, rows %*% map)^2) / nrow(rows))
  plain <- gsub("[][(),:` \"]", "", object$label)
  object[c("X", "S", "fac")] <- NULL
  own <- list(
    name = paste(c(term$dpar, plain), collapse = "_"),
    label = object$label,
    object = object,
    map = do.call(cbind, c(list(parts$free), parts$penalised)),
    free = ncol(parts$free),
    sizes = vapply(parts$penalised, ncol, 0L),
    spreads = vapply(parts$penalised, \(map) positive_or(spread(map), 1), 0)
  )
  c(term, own)
}

# The maps are what `smooth2random()` makes of an identity matrix.
penalty_maps <- function(object, term) {
  object$X <- diag(ncol(object$X))
  # It wants each row's level for the first, and fails on a penalty of one
  # column in the second. Theirs are diagonal, and share no column.
  if (inherits(object, c("fs.interaction", "t2.smooth")) && !object$fixed) {
    diagonals <- lapply(unname(object$S), diag)
    scaled <- \(d) {
      (object$X / sqrt(replace(d, d == 0, 1)))[, d != 0, drop = FALSE]
    }
    return(list(
      free = object$X[, Reduce(`+`, diagonals) == 0, drop = FALSE],
      penalised = lapply(diagonals, scaled)
    ))
  }
  parts <- attempt(mgcv::smooth2random(object, character(), type = 2))
  if (is.null(parts)) {
    abort_input(
      "`{code}` has penalties that overlap, so they are no separate priors.",
      "Use another `bs`.",
      code = deparse1(term$code)
    )
  }
  list(free = parts$Xf, penalised = lapply(unname(parts$rand), as.matrix))
}
