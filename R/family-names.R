# The ways in which users name a family, and questions to its entry.

# Links whose scale has the outcome's units, or a power of them.
links_with_units <- c("identity", "inverse", "sqrt", "1/mu^2")

# Returns the family's entry, with its `name`, `link` and `parameter_names`. Of
# those, the `auxiliary_names` have no formula.
check_family <- function(family, link = NULL) {
  if (is.function(family)) {
    family <- tryCatch(family(), error = function(e) family)
  }
  if (inherits(family, "family")) {
    if (!is.null(link) && !identical(link, family$link)) {
      abort_input(
        "`link` is {value_text(link)}, and `family` has the link
         {value_text(own)}.",
        "Give `link` only with a family's name, as in `family = \"binomial\"`.",
        link = link,
        own = family$link
      )
    }
    check_brms_options(family)
    link <- family$link
    family <- family$family
  }
  name <- family_name(family)
  entry <- family_table()[[name]]
  entry$link <- link %||% entry$links[[1]]
  if (!is_string(entry$link) || !entry$link %in% entry$links) {
    allowed <- sprintf("one of %s for %s", value_text(entry$links), name)
    abort_argument("link", allowed, link)
  }
  entry$name <- name
  entry$parameter_names <- as.character(family_parameters(entry))
  entry$auxiliary_names <- entry$parameter_names
  entry
}

family_name <- function(family) {
  table <- family_table()
  known <- names(table)
  given <- if (is_string(family) && validEnc(family)) tolower(family) else NA
  aliased <- vapply(table, \(entry) given %in% entry$aliases, NA)
  name <- known[tolower(known) %in% given | aliased][1]
  if (is.na(name)) {
    abort_input(
      "`family` is {value_text(family)}, which bayesgpu does not have.",
      if (!is.na(given)) "The nearest are {value_text(nearest)}.",
      "`?fit_glm_gpu` lists the families.",
      family = family,
      nearest = if (!is.na(given)) nearest_families(given)
    )
  }
  name
}

nearest_families <- function(name) {
  distance <- function(spellings) {
    whole <- utils::adist(name, spellings) / pmax(nchar(spellings), nchar(name))
    min(whole + utils::adist(name, spellings, partial = TRUE) / nchar(name))
  }
  table <- family_table()
  spellings <- Map(c, tolower(names(table)), lapply(table, `[[`, "aliases"))
  names(table)[order(vapply(spellings, distance, 0))[1:3]]
}

# Options of brms's that would make it another model.
check_brms_options <- function(family) {
  threshold <- family[["threshold"]] %||% "flexible"
  if (threshold != "flexible" || !is.null(family[["refcat"]])) {
    abort_input(
      "`family` sets `threshold` or `refcat`, which bayesgpu does not have.",
      "Thresholds are flexible. Choose a reference level with `relevel()`."
    )
  }
  for (option in grep("^link_", names(family), value = TRUE)) {
    dpar <- sub("^link_", "", option)
    own <- dpar_link(list(shares = c("zi", "hu", "zoi", "coi")), dpar)
    if (dpar != "disc" && !identical(family[[option]], own)) {
      abort_input(
        "`family` has `{option} = {value_text(given)}`, and bayesgpu has only
         the {own} link for `{dpar}`.",
        option = option,
        given = family[[option]],
        own = own,
        dpar = dpar
      )
    }
  }
}

# Known standard errors take the place of sigma.
with_known_errors <- function(family) {
  if (!family$normal) {
    abort_input("`se` is for the gaussian family, not {x}.", x = family$name)
  }
  family$auxiliaries <- \(mean, sd) NULL
  family$auxiliary_names <- character()
  family$known_errors <- TRUE
  family
}

fitted_family <- function(fit) {
  family <- check_family(fit$model$family, fit$model$link)
  if (fit$recipe$known_errors) {
    return(with_known_errors(family))
  }
  family$baseline <- fit$model$baseline
  family$reference <- fit$model$reference
  with_limits(with_dpars(family, names(fit$recipe$dpars)), fit$model$limits)
}

has_trials <- function(family) family$outcome == "trials"

is_ordinal <- function(family) family$outcome == "ordered"

# Thresholds, or a baseline hazard, take its place.
lacks_intercept <- function(family) is_ordinal(family) || family$hazards

is_categorical <- function(family) family$outcome == "categories"

is_linear_model <- function(family) family$link %in% family$least_squares

is_bounded <- function(family) family$link %in% family$bounded

# The fields are those of `Family` in src/likelihood/data.h.
core_family <- function(family, cases, fields = NULL) {
  levels <- length(cases$outcome$levels)
  link <- cases$linear_predictors[[1]]$link
  name <- family[["kernel"]] %||% family$name
  core <- list(
    name = if (is_categorical(family) && levels == 2) "binomial" else name,
    link = if (link == "1/mu^2") "inverse_square" else link,
    predictors = length(cases$linear_predictors) + length(family$dpars),
    auxiliaries = length(family$auxiliary_names) +
      if (is_ordinal(family)) levels - 1 else 0,
    ordinal = is_ordinal(family)
  )
  if (family$hazards) {
    core[c("predictors", "auxiliaries")] <- list(3, 0)
  }
  if (family$composite || length(c(family$dpars, fields)) > 0) {
    core$composition <- core_composition(family, fields)
  }
  core
}
