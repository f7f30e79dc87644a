# A fit to several imputations of one data set. They are stacked to fix the
# levels, bases and priors. Each is then sampled alone, and the chains are
# joined.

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
    fit <- imputation_rows(about, stack, i, keep_data)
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
imputation_rows <- function(about, stack, i, keep_data) {
  data <- about$data
  places <- (i - 1) * stack$rows + seq_len(stack$rows)
  input <- list(
    columns = lapply(whole_input(about)$columns, take_rows, places),
    values = lapply(whole_input(about)$values, take_rows, places),
    count = stack$rows,
    row_names = stack$row_names
  )
  subset <- whole_input(about)$subset
  input$subset <- if (length(subset) > 1) subset[places] else subset
  input$subset_code <- whole_input(about)$subset_code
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
  about$data <- with_input(about$data, input, keep_data)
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
