# Group-level terms: the names of their effects and hyperparameters, their
# priors, and their description for the core. See src/model/hierarchy.h.

# Adds the `groupings`, their `group_values` and their `nesting`, and gives the
# `data` a column for each effect.
with_groups <- function(model, groupings, groups) {
  if (length(groupings) == 0) {
    return(model)
  }
  if (is_categorical(model$family)) {
    abort_input("The categorical family takes no group-level terms.")
  }
  # A level must come after those that it is nested in.
  sizes <- vapply(groupings, \(grouping) length(grouping$levels), 0)
  groupings <- groupings[order(sizes)]
  rows <- Map(c, groups[names(groupings)], levels = sort(sizes))
  check_effect_count(sum(vapply(rows, \(one) one$levels * ncol(one$values), 0)))
  warn_single_rows(rows, model)
  model$data <- with_effects(model$data, rows)
  model$groupings <- groupings
  model$group_values <- lapply(rows, `[[`, "values")
  model$nesting <- nesting(
    lapply(rows, \(one) take_rows(one$codes, model$data$kept)),
    sort(sizes)
  )
  model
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
  for (grouping in model$groupings[names(model$priors$sd$centres)]) {
    if (sd_names(grouping, "Intercept") %in% given) {
      model$priors$sd$centres[[grouping$name]][] <- 0
    }
  }
  model
}

# The names of the sds whose prior is at the centres of their term's predictors.
centred_sds <- function(groupings, centres) {
  unlist(lapply(groupings, function(grouping) {
    if (any(effect_centres(grouping, centres) != 0)) {
      sd_names(grouping, "Intercept")
    }
  }))
}

# For each factor, the `parent` that it is nested in and each level's place
# there, from 0. The finest factors choose first, and no parent is shared.
nesting <- function(codes, sizes) {
  found <- rep(
    list(list(parent = NULL, parent_levels = integer())),
    length(codes)
  )
  taken <- integer()
  for (child in rev(seq_along(codes))) {
    first <- match(seq_len(sizes[[child]]), codes[[child]])
    for (parent in setdiff(rev(seq_len(child - 1)), taken)) {
      # A level whose rows have no trials may go anywhere.
      places <- replace(codes[[parent]][first], is.na(first), 1)
      if (all(places[codes[[child]]] == codes[[parent]])) {
        found[[child]] <- list(parent = parent - 1, parent_levels = places - 1)
        taken <- c(taken, parent)
        break
      }
    }
  }
  found
}

# The effects of each of a grouping's terms.
term_effects <- function(grouping) {
  widths <- vapply(grouping$terms, `[[`, 0, "width")
  unname(split(grouping$effects, rep(seq_along(widths), widths)))
}

# The same, but each effect of a `diag()` term stands alone.
correlated_effects <- function(grouping) {
  blocks <- Map(
    \(term, effects) if (isTRUE(term$diagonal)) effects else list(effects),
    grouping$terms,
    term_effects(grouping)
  )
  do.call(c, lapply(blocks, as.list))
}

sd_names <- function(grouping, effects) {
  sprintf("sd_%s__%s", grouping$name, effects)
}

# Row by row, below the diagonal.
cor_names <- function(grouping, effects) {
  pairs <- which(upper.tri(diag(length(effects))), arr.ind = TRUE)
  sprintf(
    "cor_%s__%s__%s",
    grouping$name,
    effects[pairs[, 1]],
    effects[pairs[, 2]]
  )
}

hyper_variables <- function(grouping) {
  names <- unlist(lapply(correlated_effects(grouping), function(effects) {
    c(sd_names(grouping, effects), cor_names(grouping, effects))
  }))
  named_variables(sub("_.*", "", names), names)
}

effect_variables <- function(grouping) {
  levels <- rep(grouping$levels, each = length(grouping$effects))
  named_variables(
    "r",
    paste0("r_", grouping$name),
    paste0(levels, ",", grouping$effects)
  )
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

group_pool <- function(grouping, model, first) {
  data <- model$data
  width <- length(grouping$effects)
  c(
    list(
      first = first[["effect"]],
      levels = length(grouping$levels),
      width = width,
      intercept = grouping$effects[[1]] == "Intercept",
      first_hyper = first[["hyper"]],
      scales = data$scale[first[["effect"]] - data$intercept + seq_len(width)],
      terms = lapply(correlated_effects(grouping), core_term, grouping, model)
    ),
    model$nesting[[match(grouping$name, names(model$groupings))]]
  )
}

core_term <- function(effects, grouping, model) {
  table <- model$prior_table
  rows <- match(sd_names(grouping, effects), table$variable)
  centres <- effect_centres(grouping, model$priors$sd$centres)
  centres <- centres[match(effects, grouping$effects)]
  list(
    width = length(effects),
    priors = core_priors(table[rows, ]),
    joint = isTRUE(model$priors$sd$joint),
    centres = if (any(centres != 0)) centres else numeric()
  )
}
