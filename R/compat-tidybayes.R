# Methods for tidybayes, whose default ones read a row's name as its number.

# The draws of a `quantity`, under the name `value`, and of any `dpar`.
tidybayes_arrays <- function(
  object,
  newdata,
  quantity,
  value,
  ndraws,
  seed,
  dpar,
  dots
) {
  seed <- check_seed(seed)
  if (quantity == "link" && isTRUE(dots[["transform"]])) {
    quantity <- "mean"
  }
  dots[["transform"]] <- NULL
  fit <- check_fit(object)
  family <- fitted_family(fit)
  if (is.logical(dpar)) {
    dpar <- if (isTRUE(dpar)) {
      setdiff(c("mu", family$parameter_names), "baseline")
    }
  }
  ask <- function(dpar) {
    job <- new_job(fit, ndraws, c(dots, dpar = dpar), NULL, seed = seed)
    draws_by_row(job, as.data.frame(newdata), quantity, seed)
  }
  dpar <- as.list(dpar)
  names <- ifelse(nzchar(argument_names(dpar)), names(dpar), unlist(dpar))
  stats::setNames(lapply(c(list(NULL), unname(dpar)), ask), c(value, names))
}

# A line for each row, category and draw, grouped by all but the draw.
tidybayes_table <- function(newdata, arrays, category) {
  first <- arrays[[1]]
  extent <- c(dim(first), 1)[1:3]
  rows <- rep(seq_len(extent[[2]]), each = extent[[1]] * extent[[3]])
  table <- tibble::as_tibble(as.data.frame(newdata))[rows, ]
  groups <- c(names(table), ".row", if (extent[[3]] > 1) category)
  table[c(".row", ".chain", ".iteration")] <- list(
    rows,
    NA_integer_,
    NA_integer_
  )
  table$.draw <- rep_len(seq_len(extent[[1]]), length(rows))
  if (extent[[3]] > 1) {
    levels <- dimnames(first)[[3]]
    table[[category]] <- factor(
      rep_len(rep(levels, each = extent[[1]]), length(rows)),
      levels
    )
  }
  for (name in names(arrays)) {
    values <- c(aperm(array(arrays[[name]], extent), c(1, 3, 2)))
    levels <- attr(arrays[[name]], "levels")
    table[[name]] <- if (is.null(levels)) {
      values
    } else {
      factor(levels[values], levels)
    }
  }
  dplyr::grouped_df(table, unique(groups))
}

draws_method <- function(quantity, usual) {
  function(
    object,
    newdata,
    ...,
    value = usual,
    ndraws = NULL,
    seed = NULL,
    category = ".category",
    dpar = NULL
  ) {
    arrays <- tidybayes_arrays(
      object,
      newdata,
      quantity,
      value,
      ndraws,
      seed,
      dpar,
      list(...)
    )
    tidybayes_table(newdata, arrays, category)
  }
}

rvars_method <- function(quantity, usual) {
  function(
    object,
    newdata,
    ...,
    value = usual,
    ndraws = NULL,
    seed = NULL,
    dpar = NULL,
    columns_to = NULL
  ) {
    refuse_unused(list(columns_to = columns_to), "these rvars")
    arrays <- tidybayes_arrays(
      object,
      newdata,
      quantity,
      value,
      ndraws,
      seed,
      dpar,
      list(...)
    )
    table <- tibble::as_tibble(newdata)
    for (name in names(arrays)) {
      dimnames(arrays[[name]])[2] <- list(NULL)
      table[[name]] <- posterior::rvar(`attr<-`(arrays[[name]], "levels", NULL))
    }
    table
  }
}

# nolint start: object_name_linter.

#' @rawNamespace S3method(tidybayes::epred_draws, bayesgpu_fit)
epred_draws.bayesgpu_fit <- draws_method("mean", ".epred")

#' @rawNamespace S3method(tidybayes::linpred_draws, bayesgpu_fit)
linpred_draws.bayesgpu_fit <- draws_method("link", ".linpred")

#' @rawNamespace S3method(tidybayes::predicted_draws, bayesgpu_fit)
predicted_draws.bayesgpu_fit <- draws_method("outcome", ".prediction")

#' @rawNamespace S3method(tidybayes::epred_rvars, bayesgpu_fit)
epred_rvars.bayesgpu_fit <- rvars_method("mean", ".epred")

#' @rawNamespace S3method(tidybayes::linpred_rvars, bayesgpu_fit)
linpred_rvars.bayesgpu_fit <- rvars_method("link", ".linpred")

#' @rawNamespace S3method(tidybayes::predicted_rvars, bayesgpu_fit)
predicted_rvars.bayesgpu_fit <- rvars_method("outcome", ".prediction")

# nolint end
