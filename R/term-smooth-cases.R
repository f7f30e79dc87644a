# A smooth's columns for any rows, the fitted ones included.

basis_block_rows <- 20000

# Its `free` and its `penalised` columns, and its `dpar`. A basis in one
# variable is evaluated once for each of that one's values.
basis_columns <- function(smooth, values, quiet) {
  data <- mgcv_data(values, smooth)
  check_memory(
    8 * nrow(data) * ncol(smooth$map),
    sprintf("The basis of %s", smooth$label),
    "Lower `k`."
  )
  places <- NULL
  if (ncol(data) == 1 && has_many_ties(data[[1]])) {
    distinct <- take_rows(data, which(!duplicated(data[[1]])))
    places <- match(data[[1]], distinct[[1]])
    data <- distinct
  }
  count <- nrow(data)
  free <- matrix(0, count, smooth$free)
  penalised <- matrix(0, count, sum(smooth$sizes))
  is_free <- seq_len(ncol(smooth$map)) <= smooth$free
  show <- basis_progress(smooth$label, count, quiet, environment())
  basis <- raw_basis(smooth)
  for (first in seq(1, count, basis_block_rows)) {
    rows <- first:min(first + basis_block_rows - 1, count)
    x <- basis$at(smooth$object, as_frame(lapply(data, `[`, rows)))
    free[rows, ] <- x %*% basis$map[, is_free, drop = FALSE]
    penalised[rows, ] <- x %*% basis$map[, !is_free, drop = FALSE]
    show(max(rows))
  }
  list(
    free = take_rows(free, places),
    penalised = take_rows(penalised, places),
    dpar = smooth$dpar,
    label = smooth$label
  )
}

# mgcv's function that gives columns `at` some rows, and the `map` from those.
# Most of its time on a cubic spline goes on the constraint. That basis is the
# identity at its knots, so the constraint can be read there and join the map.
raw_basis <- function(smooth) {
  object <- smooth$object
  if (!identical(class(object)[[1]], "cr.smooth") || object$by != "NA") {
    return(list(at = mgcv::PredictMat, map = smooth$map))
  }
  knots <- as_frame(stats::setNames(list(unname(object$xp)), object$term))
  constraint <- mgcv::PredictMat(object, knots)
  list(at = mgcv::Predict.matrix, map = constraint %*% smooth$map)
}

has_many_ties <- function(x) {
  some <- x[spaced_draws(length(x), min(length(x), max_basis_rows))]
  mean(duplicated(some)) > length(some) / length(x) / 2
}

basis_progress <- function(label, total, quiet, frame) {
  if (quiet || total <= basis_block_rows) {
    return(\(done) NULL)
  }
  bar <- cli::cli_progress_bar(
    total = total,
    format = "Building {cli::pb_extra$label} {cli::pb_bar} {cli::pb_percent}",
    extra = list(label = label),
    .envir = frame
  )
  \(done) cli::cli_progress_update(set = done, id = bar, .envir = frame)
}

# For each smooth that is asked for, its variables.
smooth_inputs <- function(fit, source, given) {
  smooths <- fit$recipe$smooths
  smooths <- smooths[is_asked(term_dpars(smooths), given)]
  values <- lapply(smooths, function(smooth) {
    lapply(stats::setNames(nm = unname(smooth$variables)), function(name) {
      x <- coded_value(fit, source, name, smooth$codings[[name]])
      as_column(x, sprintf("`%s`", name))
    })
  })
  list(
    smooths = smooths,
    values = values,
    variables = do.call(c, unname(values))
  )
}

smooth_columns <- function(fit, inputs, rows) {
  read <- function(smooth, values) {
    values <- Map(
      \(x, label) {
        finite_covariate(take_rows(x, rows$complete), label, rows$numbers)
      },
      values,
      sprintf("`%s`", names(values))
    )
    basis_columns(smooth, values, TRUE)
  }
  warn_extrapolation(inputs, rows)
  if (length(inputs$smooths) > 0) {
    list(smooths = Map(read, inputs$smooths, inputs$values))
  }
}

# Once, for the first variable that has any.
warn_extrapolation <- function(inputs, rows) {
  for (smooth in inputs$smooths) {
    data <- mgcv_data(inputs$values[[smooth$name]], smooth)
    for (name in names(smooth$ranges)) {
      x <- take_rows(data[[name]], rows$complete)
      ends <- smooth$ranges[[name]]
      beyond <- which(abs(x - mean(ends)) > 0.5005 * diff(ends))
      if (length(beyond) > 0) {
        return(warn(
          "prediction",
          "`{name}` is {value_text(value)} in row {count_text(row)}, and
           {label} was fitted from {value_text(ends[1])} to
           {value_text(ends[2])}.",
          "Beyond that range the curve is an extrapolation, which no data
           supports.",
          name = name,
          value = x[[beyond[[1]]]],
          row = rows$numbers[[beyond[[1]]]],
          label = smooth$label,
          ends = ends
        ))
      }
    }
  }
}

# The free columns become the last fixed ones of their linear predictors.
with_free_columns <- function(columns) {
  smooths <- Filter(\(one) ncol(one$free) > 0, columns$smooths)
  for (dpar in unique(term_dpars(smooths))) {
    path <- c(if (dpar != "mu") c("dpars", dpar), "predictors")
    own <- smooths[term_dpars(smooths) == dpar]
    columns[[path]] <- joined_predictors(columns[[path]], own)
  }
  columns
}

joined_predictors <- function(predictors, smooths) {
  counts <- vapply(smooths, \(one) ncol(one$free), 0L)
  names <- sprintf("bs_%s_%d", rep(names(smooths), counts), sequence(counts))
  x <- do.call(cbind, lapply(unname(smooths), `[[`, "free"))
  colnames(x) <- names
  if (is.null(predictors$sparse)) {
    predictors$blocks <- list(do.call(cbind, c(predictors$blocks, list(x))))
  } else {
    predictors$sparse <- as_dgc(cbind(predictors$sparse, x))
  }
  more <- list(
    names = names,
    given_names = names,
    labels = encodeString(names, quote = '"'),
    may_be_zero = rep(TRUE, length(names)),
    term_labels = rep(unname(field_of(smooths, "label")), counts)
  )
  predictors[names(more)] <- Map(c, predictors[names(more)], more)
  predictors$count <- predictors$count + length(names)
  replace(predictors, "of_smooths", length(names))
}

# Adds each smooth's penalised columns to `data`.
with_penalised <- function(data, smooths, owners = 0) {
  owners <- rep_len(owners, length(smooths))
  for (i in seq_along(smooths)) {
    x <- smooths[[i]]$penalised
    if (ncol(x) > 0) {
      data <- with_columns(data, x, ncol(x), owners[[i]])
    }
  }
  data
}
