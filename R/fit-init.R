# Initial values, as cmdstanr takes them.

# `model` holds `parameters`, `predictors` and which are `positive`.
# Returns `values`, a column for each chain with NA where none was given, and
# `radius`, as `FitSettings` in src/sampler/settings.h has them; and whether
# they were `drawn` by a function.
check_init <- function(init, chains, model) {
  if (is.null(init) || (is_number(init) && init >= 0)) {
    return(list(values = matrix(0, 0, 0), radius = init, drawn = FALSE))
  }
  drawn <- is.function(init)
  if (drawn) {
    takes_id <- "chain_id" %in% names(formals(init))
    init <- lapply(seq_len(chains), function(id) {
      if (takes_id) init(chain_id = id) else init()
    })
  }
  if (!is.list(init) || length(init) != chains) {
    allowed <- "NULL, a number from 0 up, a function, or a list for each chain"
    abort_argument("init", allowed, init)
  }
  size <- length(model$parameters$variable)
  values <- vapply(init, chain_init, numeric(size), model = model)
  list(values = matrix(values, size), radius = NULL, drawn = drawn)
}

chain_init <- function(init, model) {
  parameters <- model$parameters
  known <- intersect(names(init), c(parameters$role, parameters$variable))
  if (!is.list(init) || length(known) != length(init)) {
    abort_input(
      "Each chain's `init` must be a list of {roles} or single variables, not
       {value_text(found)}.",
      roles = toString(sprintf("`%s`", unique(parameters$role))),
      found = names(init) %||% init
    )
  }
  values <- rep(NA_real_, length(parameters$variable))
  for (name in known) {
    given <- init[[name]]
    if (!is.numeric(given) || !all(is.finite(given))) {
      abort_argument(paste0("init$", name), "finite numbers", given)
    }
    label <- sprintf("`%s` in `init`", name)
    if (name %in% parameters$variable) {
      at <- parameters$variable == name
      values[at] <- per_coefficient(given, label, 1, NULL)
    } else {
      values[parameters$role == name] <-
        per_parameter(given, label, parameters, name, model$predictors)
    }
  }
  check_init_ranges(values, parameters, model$positive, model$family$shares)
  values
}

check_init_ranges <- function(values, parameters, positive, shares) {
  bad <- which(positive & values <= 0)
  if (length(bad) > 0) {
    name <- paste0("init$", parameters$variable[[bad[[1]]]])
    abort_argument(name, "above 0", values[[bad[[1]]]])
  }
  for (j in which(parameters$role %in% shares & values >= 1)) {
    abort_argument(
      paste0("init$", parameters$role[[j]]),
      "below 1",
      values[[j]]
    )
  }
  thresholds <- values[parameters$role == "threshold"]
  if (!all(is.na(thresholds)) && !isTRUE(all(diff(thresholds) > 0))) {
    abort_argument("init$threshold", "all given, and rising", thresholds)
  }
}
