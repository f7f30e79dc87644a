# A fit to several imputations of one data set. They are stacked to fix the
# levels, bases and priors. Each is then sampled alone, and the chains are
# joined.

# NULL, or the `data` stacked and the `count` of its imputations. A list whose
# entries the formulas name is a list of variables.
stacked_imputations <- function(data, formulas, typed) {
  if (inherits(data, "mids")) {
    check_installed("mice", "A `mids` object")
    data <- unclass(mice::complete(data, "all"))
  }
  read <- unlist(lapply(c(formulas$mu, formulas$dpars), all.vars))
  if (!is_list_of_tables(data) || any(names(data) %in% read)) {
    if (is.null(c(typed$subset, typed$weights, formulas$additions$weights))) {
      check_not_stacked(data, read)
    }
    return(NULL)
  }
  data <- lapply(unname(data), \(one) as.data.frame(own_copy(one)))
  for (i in seq_along(data)[-1]) {
    check_same_table(data[[i]], data[[1]], i)
  }
  check_all_imputed(data, if ("." %in% read) names(data[[1]]) else read)
  list(
    data = do.call(rbind, c(data, make.row.names = FALSE)),
    count = length(data),
    rows = nrow(data[[1]]),
    row_names = own_row_names(data[[1]])
  )
}

is_list_of_tables <- function(x) {
  is.list(x) &&
    !is.data.frame(x) &&
    length(x) > 0 &&
    all(vapply(x, is.data.frame, NA))
}

# mice's long form would count each row once for each imputation.
check_not_stacked <- function(data, read) {
  long <- is.data.frame(data) && all(c(".imp", ".id") %in% names(data))
  if (long && !".imp" %in% read && anyDuplicated(data[[".id"]])) {
    abort_input(
      "`data` holds several imputations of its rows, numbered by `.imp`.",
      "To pool them, give `split(data, ~.imp)`, without any `.imp` of 0. To fit
       the rows as they are, drop that column."
    )
  }
}

check_all_imputed <- function(tables, read) {
  for (name in intersect(read, names(tables[[1]]))) {
    holes <- vapply(tables, \(one) anyNA(one[[name]]), NA)
    if (any(holes) && !all(holes)) {
      abort_input(
        "`{name}` has NA in data set {which(holes)[1]}, and none in data set
         {which(!holes)[1]}.",
        "Give only the imputations, without the data that they fill in.",
        name = name,
        holes = unname(holes)
      )
    }
  }
}

column_kind <- function(x) {
  if (is.character(x) || is.factor(x)) {
    return("text")
  }
  c(
    intersect(class(x), time_classes),
    if (is.logical(x)) "logical",
    "numbers"
  )[[1]]
}

check_same_table <- function(table, first, number) {
  kinds <- \(x) vapply(x[names(first)], column_kind, "")
  why <- if (nrow(table) != nrow(first)) {
    sprintf("it has %d rows, not %d", nrow(table), nrow(first))
  } else if (!setequal(names(table), names(first))) {
    "it has other columns"
  } else if (any(kinds(table) != kinds(first))) {
    sprintf(
      "its `%s` is of another type",
      names(which(kinds(table) != kinds(first)))[[1]]
    )
  }
  if (!is.null(why)) {
    abort_input(
      "Imputation {number} is not like the first: {why}.",
      "A list in `data` holds imputations of the same rows. To fit other rows
       together, use `rbind()` or `sharded_data()`.",
      number = number,
      why = why
    )
  }
}

# `weights` and the like may have a value for each row of one imputation.
stacked_extras <- function(extras, stack) {
  if (!is.null(extras$subset) && !is.logical(extras$subset)) {
    abort_input(
      "With imputations, `subset` must be TRUE or FALSE for each row."
    )
  }
  lapply(extras, \(x) if (NROW(x) == stack$rows) rep(x, stack$count) else x)
}

fit_imputations <- function(design, settings, stack) {
  if (!is.null(settings$checkpoint) || !is.null(settings$trace)) {
    abort_input("A fit to imputations takes no `checkpoint` or `trace`.")
  }
  design$copies <- stack$count
  keep_data <- settings$keep_data
  settings$keep_data <- TRUE
  model <- build_model(design, settings)
  given <- given_priors(settings$arguments, model)
  whole <- plan_fit(design, settings, model, given)
  about <- structure(whole$about, class = "bayesgpu_fit")
  fits <- lapply(seq_len(stack$count), function(i) {
    fit <- imputation_rows(about, stack, i)
    own <- whole$settings
    own$key <- (own$key + i) %% 2^32
    own$called <- if (i == 1) own$called else clock()
    model <- refitted_model(fit, fitted_cases(fit), own)
    fit$model$total_weight <- model$outcome$total_weight
    fit$model$censored <- censored_rows(model$outcome)
    if (isFALSE(keep_data)) {
      fit["data"] <- list(NULL)
    }
    planned <- list(
      model = model,
      settings = own,
      about = unclass(fit)[c("model", "recipe", "data")]
    )
    suppressWarnings(
      quietly(i > 1, sample_planned(planned)),
      classes = if (i > 1) "bayesgpu_collinear_warning" else character()
    )
  })
  fit <- pooled_fit(fits)
  warn_problems(fit)
  fit
}

# As much of a fit to imputation `i` as reads its rows.
imputation_rows <- function(about, stack, i) {
  data <- about$data
  numbers <- (data$rows %||% seq_len(data$count)) - (i - 1) * stack$rows
  own <- which(numbers >= 1 & numbers <= stack$rows)
  if (length(own) == 0) {
    abort_input("Imputation {i} has no row left to fit.", i = i)
  }
  about$model$dropped_rows <- as.integer(round(
    about$model$dropped_rows / stack$count
  ))
  about$data <- list(
    columns = lapply(data$columns, take_rows, own),
    values = lapply(data$values, take_rows, own),
    count = stack$rows,
    rows = if (length(own) < stack$rows) as.integer(numbers[own]),
    row_names = stack$row_names[numbers[own]]
  )
  about$info <- list(rows = length(own), shards = NA)
  about
}

joined_chains <- function(arrays) {
  first <- arrays[[1]]
  all <- array(unlist(arrays, use.names = FALSE), c(dim(first), length(arrays)))
  extent <- dim(first) * c(1, length(arrays), 1)
  array(aperm(all, c(1, 2, 4, 3)), extent, dimnames(first))
}

# Chains of different imputations differ for a reason, so R-hat is the highest
# within any. Each imputation's fit is kept without its draws.
pooled_fit <- function(fits) {
  fit <- fits[[1]]
  parts <- \(...) lapply(fits, `[[`, c(...))
  for (path in chain_paths(fit)) {
    fit[[path]] <- joined_chains(parts(path))
  }
  fit$convergence <- data.frame(
    rhat = do.call(pmax, parts("convergence", "rhat")),
    ess_bulk = Reduce(`+`, parts("convergence", "ess_bulk")),
    ess_tail = Reduce(`+`, parts("convergence", "ess_tail"))
  )
  for (name in c(
    "chains",
    "passes",
    "divergences",
    "saturated_trees",
    "seconds",
    "level_draws"
  )) {
    fit$info[[name]] <- Reduce(`+`, parts("info", name))
  }
  fit$conflicts <- unique(unlist(parts("conflicts")))
  fit[c("data", "state")] <- list(NULL)
  fit$imputations <- lapply(fits, function(one) {
    for (path in c(chain_paths(one), "recipe")) {
      one[[path]] <- NULL
    }
    unclass(one)
  })
  fit
}

chain_paths <- function(fit) {
  levels <- if (!is.null(fit$level_draws)) list(c("level_draws", "draws"))
  c(list("draws", "sampler_diagnostics"), levels)
}
