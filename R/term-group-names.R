# The names of a group-level term's variables, which are brms's.

# A grouping as some named linear `predictors` have it. Each has effects of its
# own, which are independent of the others', and whose names start with its.
over_predictors <- function(grouping, predictors) {
  if (is.null(predictors)) {
    return(grouping)
  }
  grouping$plain_effects <- grouping$effects
  grouping$effects <- paste0(
    rep(predictors, each = length(grouping$effects)),
    "_",
    grouping$effects
  )
  grouping$terms <- rep(grouping$terms, length(predictors))
  c(grouping, list(predictors = predictors))
}

# A grouping in the formula of another parameter than mu has a `name` of its
# own, beside its `factor`'s.
for_dpar <- function(grouping, dpar) {
  if (is.null(dpar)) {
    return(grouping)
  }
  own <- list(factor = grouping$name, dpar = dpar)
  c(replace(grouping, "name", paste0(grouping$name, "__", dpar)), own)
}

factor_name <- function(grouping) grouping$factor %||% grouping$name

full_effects <- function(grouping, effects) {
  sprintf("%s%s", paste(c(grouping$dpar, ""), collapse = "_"), effects)
}

# Each grouping of the first linear predictor, then of the second, and so on.
effect_sets <- function(groupings, predictors) {
  sets <- lapply(predictors %||% list(NULL), function(predictor) {
    lapply(unname(groupings), over_predictors, predictor)
  })
  do.call(c, sets)
}

# NULL where a model's one linear predictor needs no name.
model_predictors <- function(model) {
  if (is_categorical(model$family)) names(model$linear_predictors)
}

fit_predictors <- function(fit) series_names(fit, "link")

model_sets <- function(model) {
  effect_sets(model$groupings, model_predictors(model))
}

fit_sets <- function(fit) effect_sets(fit_groupings(fit), fit_predictors(fit))

plain_effects <- function(grouping) grouping$plain_effects %||% grouping$effects

# One for each of its linear predictors.
effect_arrays <- function(grouping) {
  suffix <- sprintf("__%s", grouping$predictors)
  paste0("r_", grouping$name, suffix)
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
  sprintf("sd_%s__%s", factor_name(grouping), full_effects(grouping, effects))
}

intercept_sds <- function(grouping) {
  sd_names(grouping, grouping$effects[plain_effects(grouping) == "Intercept"])
}

# Row by row, below the diagonal.
cor_names <- function(grouping, effects) {
  pairs <- which(upper.tri(diag(length(effects))), arr.ind = TRUE)
  effects <- full_effects(grouping, effects)
  sprintf(
    "cor_%s__%s__%s",
    factor_name(grouping),
    effects[pairs[, 1]],
    effects[pairs[, 2]]
  )
}

hyper_variables <- function(set) {
  names <- unlist(lapply(correlated_effects(set), function(effects) {
    c(sd_names(set, effects), cor_names(set, effects))
  }))
  named_variables(sub("_.*", "", names), names)
}

effect_variables <- function(set) {
  levels <- rep(set$levels, each = length(set$effects))
  index <- paste0(levels, ",", plain_effects(set))
  named_variables("r", effect_arrays(set), index)
}
