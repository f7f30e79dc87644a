# From a model frame to its predictors, dense or sparse.

# The `predictors` are as from `as_predictors()`, with whether there is an
# `intercept`, and the `codings` of the factors.
frame_predictors <- function(frame, options) {
  terms <- coding_terms(attr(frame, "terms"), isTRUE(options$lacks_intercept))
  slopes <- unlist(lapply(options$bars, \(bar) side_names(bar[[2]])))
  slopes <- c(slopes, options$others)
  contrasts <- options$contrasts
  contrasts[setdiff(slopes, names(frame)[used_variables(terms)])] <- NULL
  frame <- with_factors(frame, terms, contrasts)
  predictors <- coded_predictors(frame, terms, options$sparse, TRUE)
  predictors$names <- predictors$names %||%
    distinct_names(predictors$given_names)
  factors <- Filter(is.factor, frame[used_variables(terms)])
  predictors$codings <- lapply(factors, factor_coding)
  list(predictors = predictors)
}

# Where something takes the intercept's place, factors are coded as beside one.
coding_terms <- function(terms, replaced) {
  attr(terms, "intercept") <- max(
    attr(terms, "intercept"),
    as.integer(replaced)
  )
  terms
}

# For a frame whose variables are plain numbers, or factors with contrasts. With
# `in_place`, terms that are all just numbers are not copied into a matrix.
coded_predictors <- function(frame, terms, sparse, in_place = FALSE) {
  intercept <- attr(terms, "intercept") == 1
  codings <- term_codings(terms, frame)
  widths <- vapply(codings, term_width, 0, frame = frame)
  check_model_matrix_size(nrow(frame), widths, sparse)
  is_plain <- \(used) length(used) == 1 && is.vector(frame[[used]], "numeric")
  plain <- length(codings) > 0 && all(vapply(codings, is_plain, NA))
  predictors <- if (sparse && length(codings) > 0) {
    as_predictors(sparse_model_matrix(frame, terms, codings))
  } else if (in_place && plain) {
    as_predictors(as_frame(lapply(codings, \(used) frame[[used]])))
  } else {
    as_predictors(
      stats::model.matrix(terms, frame),
      skip = as.integer(intercept)
    )
  }
  # An interaction may have empty cells. A plain variable of zeros is a mistake.
  predictors$may_be_zero <- rep(lengths(codings) > 1 | widths > 1, widths)
  predictors$term_labels <- rep(attr(terms, "term.labels"), widths)
  predictors$source <- "the model matrix"
  predictors$numbers <- frame[["(row)"]]
  predictors$intercept <- intercept
  predictors$asked_sparse <- sparse
  predictors
}

# Contrasts go by name only if every R process has them.
factor_coding <- function(x) {
  contrasts <- attr(x, "contrasts") %||%
    getOption("contrasts")[[1 + is.ordered(x)]]
  if (is.character(contrasts) && !contrasts %in% getNamespaceExports("stats")) {
    contrasts <- stats::contrasts(x)
  }
  list(levels = levels(x), contrasts = contrasts)
}

# A formula's user cannot see the order of the columns, so each keeps a name.
distinct_names <- function(names) {
  names <- iconv(enc2utf8(names), "UTF-8", "UTF-8", sub = "byte")
  twins <- unique(names[duplicated(names)])
  if (length(twins) > 0) {
    warn(
      "formula",
      "The model matrix has several columns named {value_text(twins)}.",
      "The later ones end in .1, .2 and so on. Rename a variable or a level.",
      twins = twins
    )
  }
  make.unique(names)
}

# The frame's columns that some term uses, by position.
used_variables <- function(terms) {
  factors <- attr(terms, "factors")
  if (length(factors) == 0) integer() else unname(which(rowSums(factors) > 0))
}

# Makes each variable a factor with its contrasts, or plain numbers.
with_factors <- function(frame, terms, contrasts) {
  for (j in used_variables(terms)) {
    frame[[j]] <- as_variable(frame[[j]], names(frame)[[j]], frame[["(row)"]])
  }
  factors <- names(Filter(is.factor, frame[used_variables(terms)]))
  if (
    length(contrasts) > 0 && (!is.list(contrasts) || is.null(names(contrasts)))
  ) {
    abort_argument("contrasts", "a list named by factors", contrasts)
  }
  for (name in setdiff(names(contrasts), factors)) {
    warn(
      "formula",
      "`contrasts` names `{x}`, which is no factor of the model.",
      x = name
    )
  }
  for (name in intersect(names(contrasts), factors)) {
    frame[[name]] <- with_contrasts(frame[[name]], contrasts[[name]], name)
  }
  # model.matrix() would stumble over one that is left out, as by `- id`.
  unused <- setdiff(seq_along(frame)[-1], used_variables(terms))
  frame[unused[!vapply(frame[unused], is.numeric, NA)]] <- 0
  frame
}

as_variable <- function(x, name, numbers) {
  label <- sprintf("`%s`", name)
  if (is.character(x) && is.null(dim(x))) {
    check_not_numbers(x, name, numbers)
    x <- factor(x)
  }
  if (is.logical(x) && is.null(dim(x))) {
    x <- factor(x, c(FALSE, TRUE))
  } else if (is.factor(x)) {
    x <- used_levels(x, label)
  } else {
    names <- colnames(x)
    x <- as_numbers(x, label)
    return(if (is.null(names)) x else `colnames<-`(x, names))
  }
  check_rows(is.na(x), x, label, missing_remedy, numbers)
  x
}

used_levels <- function(x, label) {
  if (any(tabulate(x, nlevels(x)) == 0)) {
    if (!is.null(attr(x, "contrasts"))) {
      warn(
        "levels",
        "{label} has levels with no rows, so its contrasts were dropped.",
        label = label
      )
    }
    x <- droplevels(x)
  }
  if (nlevels(x) < 2) {
    abort_input(
      "{label} is constant: it is {value_text(found)} in every row.",
      "The intercept is added already, so drop it from the formula.",
      label = label,
      found = levels(x)
    )
  }
  warn_similar_levels(levels(x), label)
  x
}

with_contrasts <- function(x, value, name) {
  tryCatch(
    if (is.matrix(value)) {
      stats::`contrasts<-`(x, ncol(value), value)
    } else {
      if (is.character(value)) {
        match.fun(value)
      }
      stats::`contrasts<-`(x, value = value)
    },
    error = function(e) {
      abort_input(
        "The contrasts for `{name}` do not work: {why}.",
        name = name,
        why = conditionMessage(e)
      )
    }
  )
}

# For each term, its variables' positions in the frame, and as `full` whether
# each takes a column for every level. See the "factors" of `terms.object`.
term_codings <- function(terms, frame) {
  factors <- attr(terms, "factors")
  if (length(factors) == 0) {
    return(list())
  }
  if (attr(terms, "intercept") == 0) {
    categorical <- vapply(frame[seq_len(nrow(factors))], is.factor, NA)
    factors[utils::head(which(factors > 0 & categorical), 1)] <- 2
  }
  codings <- lapply(seq_len(ncol(factors)), function(term) {
    used <- unname(which(factors[, term] > 0))
    structure(used, full = factors[used, term] == 2)
  })
  stats::setNames(codings, colnames(factors))
}

term_width <- function(coding, frame) {
  width <- function(x, full) {
    if (!is.factor(x)) {
      return(NCOL(x))
    }
    if (full) nlevels(x) else ncol(attr(x, "contrasts")) %||% (nlevels(x) - 1)
  }
  prod(mapply(width, frame[coding], attr(coding, "full")))
}
