# One shard, loaded and read.

shard_parts <- c("X", "y", "weights", "offset")

# A `reader` is a fit, or as much of one as reads rows. This one is for `X`.
matrix_reader <- function(family) {
  list(
    model = list(family = family$name, link = family$link),
    recipe = list(known_errors = FALSE)
  )
}

# Returns its `predictors`, `outcome` and `family`; its `data`, and the same
# with mu's `fixed` columns alone; and for `X`, a `form` that must be the same
# in every shard. Or an empty list if it has no rows that count. Either says how
# many rows were `dropped` for NA.
read_shard <- function(load, shard, label, reader) {
  loaded <- in_shard(label, tryCatch(load(shard), error = abort_loading))
  in_shard(label, {
    if (is_formula_fit(reader)) {
      read_table(check_table(loaded), reader)
    } else {
      read_parts(name_parts(loaded), fitted_family(reader))
    }
  })
}

# Puts the shard's name before errors and warnings.
in_shard <- function(label, code) {
  labelled <- \(x) sprintf("In %s: %s", label, conditionMessage(x))
  withCallingHandlers(
    tryCatch(code, bayesgpu_error = function(e) {
      stop(replace(e, "message", labelled(e)))
    }),
    warning = function(w) {
      warn_lines("shard", labelled(w))
      invokeRestart("muffleWarning")
    }
  )
}

abort_loading <- function(error) {
  if (inherits(error, "bayesgpu_error")) {
    stop(error)
  }
  abort_input(
    "`load` failed: {why}",
    if (!is.null(the$worker$shards)) {
      "It ran on a worker, which has its own files, packages and global
       variables. See `parallel::clusterExport()`."
    },
    why = conditionMessage(error)
  )
}

# Those without a name take the first ones that are free, as arguments do.
name_parts <- function(loaded) {
  usable <- is.list(loaded) && !is.data.frame(loaded)
  names <- if (usable) argument_names(loaded)
  unnamed <- !nzchar(names)
  names[unnamed] <- setdiff(shard_parts, names)[seq_len(sum(unnamed))]
  known <- all(names %in% shard_parts) && !anyDuplicated(names)
  if (!known || !all(c("X", "y") %in% names)) {
    abort_input(
      "`load` must return `list(X, y)`, with optional `weights` and `offset`,
       not {what}.",
      what = if (usable && length(loaded) > 0) {
        paste("a list of", value_text(names))
      } else {
        if (is.null(loaded)) "NULL" else paste("a", class(loaded)[[1]])
      }
    )
  }
  stats::setNames(loaded, names)
}

is_empty_shard <- function(given, family) {
  rows <- NROW(given$X %||% given$y)
  is_zero <- \(x) is.atomic(x) && NROW(x) == rows && isTRUE(all(x == 0))
  no_trials <- has_trials(family) &&
    NCOL(given$y) == 2 &&
    is_zero(as.matrix(given$y))
  if (rows == 0) {
    return(NROW(given$y) == 0 && !(is.null(given$X) && is.null(given$y)))
  }
  no_trials || is.numeric(given$weights) && is_zero(given$weights)
}

read_parts <- function(given, family) {
  if (is_empty_shard(given, family)) {
    return(list())
  }
  # One row of a matrix has lost its dimensions.
  if (NROW(given$y) == 1 && is.vector(given$X, "numeric")) {
    given$X <- t(given$X)
  }
  if (inherits(given$y, "Surv")) {
    abort_needs_formula("A censored outcome")
  }
  form <- outcome_form(given$y, family)
  if (form %in% label_forms) {
    family$read <- read_labels
  }
  design <- matrix_design(given$X, given[names(given) != "X"], family, TRUE)
  data <- new_data(design, family)
  list(
    predictors = design$predictors,
    outcome = design$outcome,
    family = family,
    fixed = data,
    data = data,
    form = form,
    given = intersect(shard_parts[-1], names(Filter(Negate(is.null), given))),
    prototypes = time_prototypes(given$X),
    constants = attribute_constants(given$X, design$predictors$given_names)
  )
}

label_forms <- c(
  "an ordered factor",
  "a factor",
  "text",
  "logical",
  "whole numbers"
)

outcome_form <- function(y, family) {
  if (is.data.frame(y) && ncol(y) == 1) {
    y <- y[[1]]
  }
  has_levels <- is_ordinal(family) || is_categorical(family)
  if (has_levels || has_trials(family) && is.factor(y)) {
    forms <- c(is.ordered(y), is.factor(y), is.character(y), is.logical(y))
    return(label_forms[[which.max(c(forms, TRUE))]])
  }
  if (NCOL(y) == 2) "two columns" else "numbers"
}

# A shard may lack some levels, so only all of them together tell which level is
# which. Until then, its response counts its own.
read_labels <- function(y, weights, where) {
  y <- as_levels(y, where)
  if (sum(tabulate(y) > 0) > max_levels) {
    level_outcome(droplevels(y), where)
  }
  list(y = as.double(y) - 1, levels = levels(y))
}
