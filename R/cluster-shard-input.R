# One shard, loaded and read.

shard_parts <- c("X", "y", "weights", "offset")

# Returns its `predictors`, `outcome` and `data`, and a `form` that must be the
# same in every shard; or an empty list if it has no rows that count. Either
# says how many rows were `dropped` for NA.
read_shard <- function(load, shard, label, family) {
  loaded <- in_shard(label, tryCatch(load(shard), error = abort_loading))
  in_shard(label, {
    given <- name_parts(loaded)
    empty <- is_empty_shard(given, family)
    read <- if (empty) list() else read_parts(given, family)
    structure(read, dropped = attr(loaded, "dropped"))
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
  # One row of a matrix has lost its dimensions.
  if (NROW(given$y) == 1 && is.vector(given$X, "numeric")) {
    given$X <- t(given$X)
  }
  if (inherits(given$y, "Surv")) {
    abort_input("`sharded_data()` takes no censored outcome.")
  }
  form <- outcome_form(given$y, family)
  if (form %in% label_forms) {
    family$read <- read_labels
  }
  design <- matrix_design(given$X, given[names(given) != "X"], family, TRUE)
  list(
    predictors = design$predictors,
    outcome = design$outcome,
    family = family,
    data = new_data(design, family),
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

# What the master needs of a shard. It holds none of the rows.
shard_report <- function(read, label, threads) {
  data <- read$data
  outcome <- read$outcome
  statistics <- row_statistics(data, outcome, read$family, threads)
  remedy <- "So is every other row of this shard."
  in_shard(label, check_finite(read$predictors, statistics$columns, remedy))
  # For shard_codings(), and because the weights of 0s and 1s are trials too
  # if another shard has proportions.
  if (!is.null(data$frequencies)) {
    statistics$unweighted_columns <- summarise_predictors(data, NULL, threads)
  }
  without_trials <- replace(data, "weights", list(data$frequencies))
  about <- c("count", "names", "given_names", "labels", "source", "may_be_zero")
  told <- c("levels", "event", "notes", "counted_by", "total_weight")
  c(
    read[c("form", "given", "prototypes")],
    list(
      label = label,
      predictors = read$predictors[about],
      outcome = outcome[intersect(told, names(outcome))],
      statistics = statistics,
      codings = shard_codings(read, statistics, threads),
      rows = as.double(fitted_rows(data)),
      weight = as.double(stored_weight(data)),
      frequency = as.double(stored_weight(without_trials)),
      entries = stored_entries(data),
      has_offset = !is.null(data$offset),
      identity = shard_identity(read, threads)
    )
  )
}

shard_identity <- function(read, threads) {
  identity <- data_identity(read$data, threads)
  identity$outcome <- toString(c(identity$outcome, read$outcome$levels))
  identity
}
