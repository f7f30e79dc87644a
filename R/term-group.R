# Group-level terms: their columns, their nesting, and their description for the
# core. See src/model/hierarchy.h.

# Adds the `groupings`, their `group_values`, `group_codes` and `nesting`, and
# gives the `data` a column for each effect. Only shards say how they are
# `nested`.
with_groups <- function(model, groupings, groups, nested = NULL) {
  if (length(groupings) == 0) {
    return(model)
  }
  sizes <- level_totals(groupings)
  groupings <- groupings[names(sizes)]
  rows <- Map(c, groups[names(sizes)], levels = sizes)
  columns <- sum(vapply(rows, \(one) one$levels * ncol(one$values), 0))
  check_effect_count(columns * length(model$linear_predictors))
  plain <- vapply(groupings, \(one) is.null(one$cov), NA)
  warn_single_rows(rows[plain & term_dpars(groupings) == "mu"], model)
  owners <- term_owners(groupings, model$family)
  model$data <- with_effects(model$data, rows, owners)
  model$groupings <- groupings
  model$group_values <- lapply(rows, `[[`, "values")
  model$group_codes <- lapply(rows, `[[`, "codes")
  model$nesting <- nested %||%
    nesting(groupings, groups, model$data$kept, model$family)
  model
}

# In the model's order: a level must come after those that it is nested in.
level_totals <- function(groupings) {
  sort(vapply(groupings, \(grouping) length(grouping$levels), 0))
}

# The `centre` and the `scale` of each effect's column. Only the rows of its own
# level are centred.
effect_units <- function(model) {
  units <- lapply(unname(model$groupings), function(grouping) {
    values <- take_rows(model$group_values[[grouping$name]], model$data$kept)
    centres <- effect_centres(grouping, model$priors$sd$centres)
    squares <- colMeans((values - rep(centres, each = nrow(values)))^2)
    # A power of two is the same however its mean was rounded.
    scales <- unname(ifelse(squares > 0, 2^round(log2(squares) / 2), 1))
    scales <- scales * stored_unit(grouping, model)
    lapply(list(centre = centres, scale = scales), rep, length(grouping$levels))
  })
  list(centre = field_of(units, "centre"), scale = field_of(units, "scale"))
}

effect_centres <- function(grouping, centres) {
  centres[[grouping$name]] %||% numeric(length(grouping$effects))
}

# A prior that was given for an intercept's sd is for the sd as it is printed.
without_given_centres <- function(model) {
  rows <- field_of(model$named_priors, "rows")
  given <- prior_parameters(model)$variable[rows]
  for (set in model_sets(model)) {
    centred <- set$name %in% names(model$priors$sd$centres)
    if (centred && any(intercept_sds(set) %in% given)) {
      model$priors$sd$centres[[set$name]][] <- 0
    }
  }
  model
}

# The names of the sds whose prior is at the centres of their term's predictors.
centred_sds <- function(model) {
  unlist(lapply(model_sets(model), function(set) {
    if (any(effect_centres(set, model$priors$sd$centres) != 0)) {
      intercept_sds(set)
    }
  }))
}

group_effect_count <- function(model) {
  sum(vapply(
    model$groupings,
    \(one) prod(lengths(one[c("levels", "effects")])),
    0
  ))
}

not_nested <- list(parent = NULL, parent_levels = integer())

# For each factor, the `parent` that it is nested in and each level's place
# there, from 0. The finest factors choose first, and no parent is shared.
# The two must be in the same linear predictor.
nesting <- function(groupings, groups, kept, family) {
  sizes <- level_totals(groupings)
  owners <- term_owners(groupings[names(sizes)], family)
  codes <- lapply(groups[names(sizes)], \(one) take_rows(one$codes, kept))
  found <- lapply(codes, \(x) not_nested)
  taken <- integer()
  for (child in rev(seq_along(codes))) {
    rows <- row_of_each(codes[[child]], sizes[[child]])
    earlier <- which(owners[seq_len(child - 1)] == owners[[child]])
    for (parent in setdiff(rev(earlier), taken)) {
      # A level whose rows have no trials may go anywhere.
      places <- replace(codes[[parent]][rows], is.na(rows), 1L)
      if (all(places[codes[[child]]] == codes[[parent]])) {
        found[[child]] <- list(parent = parent - 1, parent_levels = places - 1)
        taken <- c(taken, parent)
        break
      }
    }
  }
  found
}

# For each factor of a `nesting()`, whether these other rows keep to it.
keep_nesting <- function(nested, groups) {
  codes <- lapply(groups[names(nested)], `[[`, "codes")
  keeps <- function(one, own) {
    is.null(one$parent) ||
      all(one$parent_levels[own] + 1 == codes[[one$parent + 1]])
  }
  as.logical(Map(keeps, nested, codes))
}

# A correlation near 1 leaves a narrow neck, which needs smaller steps.
has_group_slopes <- function(model) {
  any(lengths(lapply(model$groupings, `[[`, "effects")) > 1)
}

has_sigma <- function(model) "sigma" %in% model$parameters$role

# Each row is then its own group, as it is for the noise.
warn_single_rows <- function(rows, model) {
  weight <- model$outcome$total_weight
  for (name in names(Filter(\(one) one$levels >= weight, rows))) {
    if (has_sigma(model)) {
      warn(
        "levels",
        "Each level of `{name}` has one row, so only the priors tell its sd from
         `sigma`.",
        name = name
      )
    }
  }
}

group_pool <- function(set, model, first) {
  width <- length(set$effects)
  earlier <- first[["effect"]] %/% stored_columns(model$data)
  nested <- model$nesting[[match(set$name, names(model$groupings))]]
  new_pool(
    first = first[["effect"]],
    levels = length(set$levels),
    first_hyper = first[["hyper"]],
    scales = stored_scales(model, first[["effect"]], width) * related_unit(set),
    terms = lapply(correlated_effects(set), core_term, set, model),
    width = width,
    parent = if (!is.null(nested$parent)) {
      nested$parent + earlier * length(model$groupings)
    },
    parent_levels = nested$parent_levels,
    parent_effects = parent_effects(model, set$name, nested$parent),
    structure = set$cov$given$structure
  )
}

# As in `Pool`: for each effect of the `parent`, the place of the same column.
parent_effects <- function(model, name, parent) {
  if (is.null(parent)) {
    return(integer())
  }
  columns <- function(grouping) {
    list(
      effects = grouping$effects,
      values = model$group_values[[grouping$name]],
      centres = unname(effect_centres(grouping, model$priors$sd$centres))
    )
  }
  inner <- columns(model$groupings[[name]])
  outer <- columns(model$groupings[[parent + 1]])
  places <- match(outer$effects, inner$effects)
  same <- !anyNA(places) &&
    all(inner$centres[places] == outer$centres) &&
    all(inner$values[, places] == outer$values)
  if (same) places - 1L else integer()
}

core_term <- function(effects, grouping, model) {
  centres <- effect_centres(grouping, model$priors$sd$centres)
  centres <- centres[match(effects, grouping$effects)]
  new_pool_term(
    priors_of(model, sd_names(grouping, effects)),
    isTRUE(model$priors$sd$joint),
    if (any(centres != 0)) centres else numeric()
  )
}
