# Questions to the core about each row under every draw: which draws, where the
# work runs, and repeated rows done once.

# The numbers are those of src/likelihood/pointwise.h.
quantities <- c(link = 0, mean = 1, log_lik = 2, outcome = 3, likelihood = 4)
reductions <- c(none = 0, summary = 1, density = 2, leave_out = 3, powers = 4)

# The host is done with less work before a device is ready. A device gives each
# row to one work-item, so it also needs many rows, and not too many draws.
min_device_values <- 5e7
min_device_rows <- 1000
max_device_draws <- 40000

# What every method's `...` takes. loo calls threads `cores`.
place_arguments <- c("device", "precision", "threads", "cores")

# `dots` is a method's `...`, which may also hold these `row_names`, and `known`
# its other arguments. The job's `given` holds what was given for each row.
new_job <- function(
  fit,
  ndraws,
  dots,
  known,
  rows = row_arguments,
  seed = NULL
) {
  fit <- check_fit(fit)
  dots <- with_own_names(dots, rows)
  names <- argument_names(dots)
  unknown <- names[!names %in% c(place_arguments, rows)]
  check_dots_empty(length(unknown), unknown, c(known, place_arguments, rows))
  thinned <- !is.null(fit$level_draws)
  pooled <- \(form) {
    c(chosen_groupings(fit, form), chosen_maps(fit, form), fit$recipe$smooths)
  }
  if (thinned && length(pooled(dots[["re.form"]])) > 0) {
    fit <- at_level_draws(fit)
  }
  total <- draw_count(fit)
  ndraws <- check_whole(ndraws, "ndraws", 1, total, null_ok = TRUE) %||% total
  threads <- dots[["threads"]] %||%
    dots[["cores"]] %||%
    fit$recipe$arguments$threads
  job <- list(
    fit = fit,
    given = Filter(Negate(is.null), dots[intersect(names, rows)]),
    device = dots[["device"]],
    precision = dots[["precision"]] %||% fit$recipe$arguments$precision,
    given_threads = check_whole(threads, "threads", 1, 1024, TRUE)
  )
  job$given$dpar <- check_asked_dpar(job$given$dpar, fit)
  job$threads <- job$given_threads %||% usable_cores()
  check_placement(job$device %||% "cpu", NULL, job$precision)
  if (check_flag(job$given$allow_new_levels %||% FALSE, "allow_new_levels")) {
    job$level_seed <- check_seed(seed)
  }
  with_draws(job, if (ndraws < total) spaced_draws(total, ndraws))
}

# `source_cases()`, for a method whose user may have given values for each row.
job_cases <- function(job, source, needs) {
  used <- c(needs, if ("spread" %in% needs) c("trials", "se"))
  unused <- setdiff(c("y", "weights", "trials", "se"), used)
  cases <- source_cases(job$fit, source, job$given, needs)
  refuse_unused(job$given[intersect(unused, names(job$given))], "this result")
  cases
}

draw_count <- function(fit) nrow(fit$draws) * ncol(fit$draws)

# The same for every call, so that results can be compared draw by draw.
spaced_draws <- function(total, count) {
  ceiling((seq_len(count) - 0.5) * total / count)
}

with_draws <- function(job, ids = NULL) {
  draws <- job$fit$draws
  job$count <- length(ids %||% seq_len(draw_count(job$fit)))
  starts <- (seq_len(dim(draws)[[3]] - 1) - 1) * draw_count(job$fit)
  job["ids"] <- list(ids)
  job$draws <- if (is.null(ids)) draws else draws[c(outer(ids, starts, `+`))]
  job
}

case_data <- function(job, cases, weights = NULL) {
  family <- fitted_family(job$fit)
  data <- if (is.null(job$given$dpar)) {
    whole_data(job$fit, cases, family)
  } else {
    dpar_data(job$fit, cases, job$given$dpar)
  }
  data["weights"] <- list(
    if (!is.null(weights)) rep_len(as.double(weights), cases$count)
  )
  data
}

whole_data <- function(fit, cases, family) {
  data <- new_data(cases, family, fit$recipe$intercept)
  # A fit treats two categories as binomial, but each has its probability.
  if (is_categorical(family)) {
    data$family$name <- "categorical"
  }
  if (!is.null(data$family$composition)) {
    data$family$composition$parts <- 3
  }
  data$intercept <- data$intercept || family$hazards
  data$limited <- limited_rows(fit, cases, family)
  data <- with_dpar_columns(data, cases$dpars)
  with_baseline_columns(with_pooled_columns(data, fit, cases))
}

# Adds those of every parameter's terms, or of one `dpar`'s alone, and the
# `smooths`, `groups` and `areas` by which `core_draws()` finds their draws.
with_pooled_columns <- function(data, fit, cases, dpar = NULL) {
  recipe <- fit$recipe
  own <- \(rows, terms) {
    rows[is_asked(term_dpars(terms[names(rows)]), list(dpar = dpar))]
  }
  owners <- \(rows, terms) {
    is.null(dpar) * term_owners(terms[names(rows)], fitted_family(fit))
  }
  smooths <- own(cases$smooths, recipe$smooths)
  areas <- own(cases$areas, recipe$maps)
  data$smooths <- names(smooths)
  data$groups <- own(cases$groups, recipe$groupings)
  data <- with_penalised(data, smooths, owners(smooths, recipe$smooths))
  data <- with_effects(data, data$groups, owners(data$groups, recipe$groupings))
  with_area_effects(data, areas, owners(areas, recipe$maps))
}

# The names of a row's series, or NULL if it has just one.
series_names <- function(fit, quantity) {
  levels <- fit$model$levels
  switch(
    quantity,
    mean = levels,
    link = if (is_categorical(fitted_family(fit))) levels[-1]
  )
}

# `...` holds other fields of `Question` and `PointwiseJob` in the core.
ask_core <- function(job, data, quantity, reduction, ...) {
  question <- utils::modifyList(
    list(
      quantity = quantities[[quantity]],
      reduction = reductions[[reduction]],
      draws = job$count,
      probabilities = numeric(),
      seed = 0,
      addends = NULL,
      settings = NULL,
      group_sizes = fitted_rows(data),
      attributes = list(dim = NULL)
    ),
    list(...),
    keep.null = TRUE
  )
  if (!is.null(data$limited) && quantity %in% c("mean", "outcome")) {
    return(ask_distribution(job, data, quantity, reduction, question))
  }
  if (isTRUE(data$less_one) && quantity == "mean") {
    question$addends <- (question$addends %||% 0) +
      (data$weights %||% rep(1, length(data$response)))
  }
  draws <- core_draws(job, data)
  limits <- check_heat_limits(job$fit$recipe$arguments)
  # As `suits_single()` in src/likelihood/pointwise.h.
  in_double <- quantity == "outcome" || reduction %in% c("none", "powers")
  groups <- length(question$group_sizes)
  request <- pointwise_request(job, data, groups, in_double)
  run_somewhere(request, job$threads, function(place) {
    with_pauses(place, limits, new_heat_log(), function(pace) {
      target <- place$targets[1][[1]]
      cpp_pointwise(data, draws, question, target, job$threads, pace)
    })
  })
}

# Of several devices, this work takes the first, or for "all" the best.
pointwise_request <- function(job, data, groups, in_double) {
  in_double <- in_double || job$precision == "double"
  pays <- fitted_rows(data) / groups >= min_device_rows &&
    job$count <= max_device_draws &&
    as.double(fitted_rows(data)) * job$count >= min_device_values
  device <- job$device %||%
    if (pays) fit_device(job$fit, in_double, job$fit$automatic) else "cpu"
  device <- if (identical(device, "all")) "opencl" else device[[1]]
  in_double <- in_double || identical(device, "cpu")
  c(
    check_placement(device, NULL, if (in_double) "double" else job$precision),
    list(
      local_rank = job$local_rank,
      optional = is.null(job$device),
      needs_double = in_double
    )
  )
}

# Gives equal kept rows equal numbers, from 1 in the order in which they are
# met. `alike` holds further vectors, or NULLs, that must agree.
row_kinds <- function(data, alike) {
  rows <- fitted_rows(data)
  alike <- c(alike, data$limited$rows)
  data$fields <- c(data$fields, lapply(Filter(length, alike), as.double))
  collapsed <- if (rows >= min_collapsed_rows) cpp_collapse_rows(data, TRUE)
  if (is.null(collapsed)) seq_len(rows) else collapsed$kinds + 1
}

# An array of figures, kept rows and series.
reduce_rows <- function(job, data, quantity, reduction, ...) {
  question <- list(...)
  kinds <- if (quantity == "outcome") {
    seq_len(fitted_rows(data))
  } else {
    row_kinds(
      data,
      c(data[c("response", "weights")], question[c("addends", "settings")])
    )
  }
  first <- which(!duplicated(kinds))
  data$kept <- as.double(data$kept[first] %||% first)
  figures <- ask_core(job, data, quantity, reduction, ...)
  width <- max(length(series_names(job$fit, quantity)), 1)
  dim(figures) <- c(
    length(figures) / width / length(first),
    length(first),
    width
  )
  figures[, kinds, , drop = FALSE]
}

# The sums over each group's rows of `shares` times the powers 1 to 3 of
# `scale * quantity - shift`. An array of draws, powers, series and groups.
sum_mean_powers <- function(
  job,
  cases,
  shares,
  groups = NULL,
  scale = NULL,
  shift = 0,
  quantity = "mean"
) {
  data <- case_data(job, cases, scale)
  groups <- as.integer(groups %||% rep(1, cases$count))
  kinds <- row_kinds(data, list(data$weights, groups))
  first <- which(!duplicated(kinds))
  settings <- numeric(cases$count)
  settings[first] <- if (length(first) < cases$count) {
    rowsum(shares, kinds, reorder = FALSE)
  } else {
    shares
  }
  data$kept <- as.double(first[order(groups[first])])
  width <- max(length(job$fit$model$levels), 1)
  extent <- c(job$count, 3, width, max(groups))
  check_memory(
    8 * prod(extent),
    "The draws of every group",
    "Use fewer groups, or lower `ndraws`."
  )
  ask_core(
    job,
    data,
    quantity,
    "powers",
    addends = if (shift != 0) rep(-shift, cases$count),
    settings = settings,
    group_sizes = tabulate(groups[first]),
    attributes = list(dim = extent)
  )
}

# A row's whole weight, and the terms of its log likelihood that are in the
# outcome alone.
likelihood_terms <- function(cases, fit) {
  response <- cases$response
  family <- fitted_family(fit)
  constant <- family$constant(response$y) - log(family$baseline$unit %||% 1)
  has_density <- (response$other %||% response$y) == response$y &
    (response$special %||% 0) == 0
  addends <- ifelse(has_density, constant, 0) - log(response$se %||% 1)
  if (!is.null(response$trials)) {
    successes <- round(response$y * response$trials)
    addends <- addends + lchoose(response$trials, successes)
  }
  list(
    weights = likelihood_weights(response, family),
    addends = rep_len((response$weights %||% 1) * addends, cases$count)
  )
}

# The `weight` of `RowParameters` in inst/kernels/row_terms.cl.
outcome_weights <- \(cases) row_weights(cases$response, c("trials", "se"))

warn_impossible_means <- function(values) {
  if (anyNA(values)) {
    warn(
      "prediction",
      "Some draws give some rows a mean that the family cannot have, so results
       there are NaN.",
      "The link does not keep the mean in range so far from the fitted rows."
    )
  }
}
