# What emmeans asks of a model.

# nolint start: object_name_linter.

#' @rawNamespace S3method(emmeans::recover_data, bayesgpu_fit)
recover_data.bayesgpu_fit <- function(object, data = NULL, ...) {
  # emmeans shows text as an error, and puts its own guess in place of an error.
  tryCatch(
    grid_data(check_fit(object), data, list(...)),
    bayesgpu_input_error = conditionMessage
  )
}

#' @rawNamespace S3method(emmeans::emm_basis, bayesgpu_fit)
emm_basis.bayesgpu_fit <- function(
  object,
  trms,
  xlev,
  grid,
  mode = NULL,
  dpar = NULL,
  ...
) {
  fit <- check_fit(object)
  check_grid_arguments(list(...))
  modes <- switch(
    fitted_family(fit)$outcome,
    categories = "prob",
    ordered = c("latent", "prob"),
    c("link", "mean")
  )
  mode <- check_choice(mode %||% modes[[1]], "mode", modes)
  dpar <- check_asked_dpar(dpar, fit)
  if (mode == "prob" || is_by_draws(mode, dpar)) {
    refuse_added_offset()
  }
  basis <- if (mode == "prob") {
    level_basis(fit, grid)
  } else if (is_by_draws(mode, dpar)) {
    parameter_basis(fit, grid, mode, dpar)
  } else {
    linear_basis(fit, grid)
  }
  c(
    basis,
    list(
      bhat = colMeans(basis$post.beta),
      V = stats::cov(basis$post.beta),
      nbasis = matrix(NA),
      dffun = \(k, dfargs) Inf,
      dfargs = list()
    )
  )
}

# nolint end

# emmeans passes all its own arguments on, too. These are ones that its methods
# for other models act on.
check_grid_arguments <- function(dots) {
  dots <- with_own_names(dots, argument_aliases)
  if ("re.form" %in% names(dots)) {
    if (is.null(dots$re.form) || length(asked_bars(dots$re.form)) > 0) {
      abort_input(
        "emmeans holds group effects at zero, so `re.form` can only be NA.",
        "Use `posterior_epred()` or `average_effect()`."
      )
    }
  }
  others <- c("vcov.", "epred", "ndraws", other_prediction_arguments)
  refuse_unused(dots[intersect(names(dots), others)], "emmeans' grid")
}

grid_data <- function(fit, data, dots) {
  source <- typical_source(fit, data)
  inputs <- row_inputs(fit, source, list(dpar = "mu"), NULL)
  data <- as_frame(source$columns)
  terms <- terms(fit)
  used <- names(fit$recipe$expressions)[used_variables(fit$recipe$terms)]
  for (name in c(used, names(smooth_covariates(fit$recipe)))) {
    check_computable(fit$recipe, name, NULL, NULL)
  }
  dpar <- check_asked_dpar(dots[["dpar"]], fit)
  if (!is_by_draws(dots[["mode"]], dpar)) {
    dots$frame <- offset_frame(fit, source, inputs$offset)
  }
  if (is_by_draws(dots[["mode"]], dpar)) {
    terms <- asked_terms(fit, dpar)
  } else if (!is.null(inputs$offset)) {
    # An offset that was an argument is held at its mean, as a covariate is.
    data$.given.offset. <- inputs$offset
    term <- quote(offset(.given.offset.))
    formula <- formula(terms)
    formula[[3]] <- call("+", formula[[3]], term)
    predvars <- as.call(c(as.list(attr(terms, "predvars")), term))
    terms <- `attr<-`(terms(formula), "predvars", predvars)
  }
  side <- formula(terms)[[length(formula(terms))]]
  call <- call("fit_glm_gpu", call("~", shown_outcome(fit, dpar), side))
  terms <- stats::delete.response(terms)
  # The grid holds variables, and not the formula's constants.
  dots$params <- union(dots$params, setdiff(all.vars(terms), names(data)))
  recovered <- do.call(
    emmeans::recover_data,
    c(list(call, terms, NULL, data = data), dots),
    quote = TRUE
  )
  # With no variables, emmeans makes up its own rows.
  if (length(setdiff(all.vars(terms), dots$params)) > 0) {
    recovered[["(weights)"]] <- typical_weights(fit, source)
  }
  recovered
}

# emmeans takes any call there for a transformation to undo. Beside a link, its
# summary of draws would undo the link twice.
shown_outcome <- function(fit, dpar) {
  family <- fitted_family(fit)
  plain <- (family$transformation %||% family$link) == "identity" &&
    is.null(fit$recipe$surv_type) &&
    is_asked("mu", list(dpar = dpar))
  if (plain) formula(terms(fit))[[2]] else quote(outcome)
}

# As much of a `glm()`'s model frame as emmeans reads, or NULL. Some of its
# versions average the offset from there, and others compute it on their grid.
# The former would ignore an exposure in `at`, so that gets no frame.
offset_frame <- function(fit, source, given) {
  names <- names(fit$recipe$expressions)[attr(fit$recipe$terms, "offset")]
  if (any(columns_of(fit$recipe, names) %in% names_in_at())) {
    return(NULL)
  }
  offsets <- c(
    lapply(names, source_value, fit = fit, source = source),
    list(given)
  )
  total <- Reduce(`+`, Filter(Negate(is.null), offsets))
  if (!is.null(total)) stats::model.frame(~ offset(total), na.action = NULL)
}

# emmeans does not pass `at` or `offset` on, so they are read where they are.
frames_of <- function(f) {
  is_it <- \(i) identical(sys.function(i), f)
  sys.frames()[Filter(is_it, seq_len(sys.nframe()))]
}

names_in_at <- function() {
  frames <- frames_of(emmeans::ref_grid)
  unlist(lapply(frames, \(frame) attempt(names(frame$at))))
}

# emmeans would add it to figures that hold the model's own, on their scale.
refuse_added_offset <- function() {
  for (frame in c(frames_of(emmeans::emmeans), frames_of(emmeans::ref_grid))) {
    if (!eval(quote(missing(offset)), frame)) {
      abort_input(
        "emmeans' `offset` is only for `mu`, on the scale of its link.",
        "Set the offset's variable, as in `at = list(exposure = 1000)`."
      )
    }
  }
}

# emmeans makes plain numbers of them.
with_times <- function(grid, fit) {
  times <- Filter(\(x) inherits(x, time_classes), fit$recipe$prototypes)
  for (name in intersect(names(times), names(grid))) {
    attributes(grid[[name]]) <- attributes(times[[name]])
  }
  grid
}

# emmeans adds the offset itself.
linear_basis <- function(fit, grid) {
  fit$recipe$expressions[["(offset)"]] <- NULL
  stratified <- all(columns_of(fit$recipe, fit$recipe$strata) %in% names(grid))
  fit$recipe$strata <- if (stratified) fit$recipe$strata
  attr(fit$recipe$terms, "offset") <- NULL
  cases <- source_cases(
    fit,
    read_source(fit, with_times(grid, fit)),
    list(re.form = NA, dpar = "mu")
  )
  check_complete(cases)
  x <- as.matrix(case_matrix(fit, cases))
  x <- x - rep(fit$model$baseline$centres %||% 0, each = nrow(x))
  x <- if (stratified) {
    relative_matrix(x, fit$model$reference, case_places(cases))
  } else {
    sweep(x, 2, colMeans(fit$model$reference$values))
  }
  x <- do.call(
    cbind,
    c(list(x), lapply(unname(cases$smooths), `[[`, "penalised"))
  )
  places <- c(
    which(fit$model$roles %in% c("alpha", "beta")),
    penalised_places(fit, names(cases$smooths)),
    which(fit$model$roles == "threshold")
  )
  draws <- draws_of(fit, places)
  if (is_ordinal(fitted_family(fit))) {
    count <- ncol(draws) - ncol(x)
    x <- cbind(x, matrix(-1 / count, nrow(x), count))
    return(list(X = x, post.beta = draws, misc = list()))
  }
  family <- family(fit)
  family$link <- fitted_family(fit)$transformation %||% family$link
  # emmeans then calls the response a rate.
  if (fitted_family(fit)$outcome == "counts") {
    family$family <- "poisson"
  }
  list(
    X = x,
    post.beta = draws[, seq_len(ncol(x)), drop = FALSE],
    misc = emmeans::.std.link.labels(family, list())
  )
}

is_by_draws <- function(mode, dpar) {
  identical(mode, "mean") || !is.null(dpar) && dpar != "mu"
}

# With the variables of the `dpar`, or of all parameters. An offset is an
# ordinary variable, which emmeans does not add.
asked_terms <- function(fit, dpar) {
  recipe <- fit$recipe
  mu <- list(terms = recipe$terms, names = names(recipe$expressions))
  sides <- c(list(mu = mu), recipe$dpars)
  sides <- unname(sides[is_asked(names(sides), list(dpar = dpar))])
  code <- do.call(
    c,
    lapply(sides, function(side) {
      offsets <- attr(side$terms, "offset")
      code <- as.list(attr(side$terms, "variables"))[-1]
      names(code) <- side$names[seq_along(code)]
      code[offsets] <- lapply(code[offsets], \(x) call("I", x[[2]]))
      code[c(used_variables(side$terms), offsets)]
    })
  )
  code <- c(code, smooth_covariates(recipe, dpar), mean_inputs(recipe, dpar))
  code <- code[!duplicated(code)]
  side <- Reduce(\(a, b) call("+", a, b), code, 1)
  terms <- terms(stats::as.formula(call("~", side), globalenv()))
  predvars <- c(quote(list), unname(recipe$expressions[names(code)]))
  `attr<-`(terms, "predvars", as.call(predvars))
}

# The code, by name, of what `mu` reads outside its formula's terms.
mean_inputs <- function(recipe, dpar) {
  if (!is_asked("mu", list(dpar = dpar))) {
    return(NULL)
  }
  if ("(offset)" %in% recipe$fixed) {
    abort_input(
      "The fit's `offset` is not computed from its data, so no grid holds it.",
      "Make it a column of the data, or use `predict()`."
    )
  }
  offset <- recipe$expressions[names(recipe$expressions) == "(offset)"]
  c(recipe$expressions[recipe$strata], lapply(offset, \(x) call("I", x)))
}

parameter_basis <- function(fit, grid, mode, dpar) {
  draws <- posterior_linpred(
    fit,
    mode == "mean",
    with_times(grid, fit),
    re.form = NA,
    dpar = dpar
  )
  link <- if (mode == "link") asked_link(fitted_family(fit), dpar)
  misc <- if (identical(link, "logm1")) {
    list(tran = emmeans::make.tran("genlog", -1))
  } else if (!is.null(link) && link != "identity") {
    list(tran = link, inv.lbl = dpar)
  }
  list(X = diag(ncol(draws)), post.beta = unname(draws), misc = as.list(misc))
}

level_basis <- function(fit, grid) {
  recipe <- fit$recipe
  if (length(c(attr(recipe$terms, "offset"), recipe$expressions$`(offset)`))) {
    abort_input("`mode = \"prob\"` does not take an offset. Use `predict()`.")
  }
  draws <- posterior_epred(fit, with_times(grid, fit), re.form = NA)
  draws <- matrix(draws, nrow(draws))
  levels <- stats::setNames(
    list(fit$model$levels),
    names(fit$recipe$expressions)[[1]]
  )
  list(
    X = diag(ncol(draws)),
    post.beta = draws,
    misc = list(ylevs = levels, postGridHook = \(grid, ...) {
      update(grid, estName = "prob")
    })
  )
}
