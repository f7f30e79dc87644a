# A fit that keeps its levels' effects for only some of its draws. Its `draws`
# then leave them out, and `level_draws` has every variable at those iterations.

max_level_bytes <- 2e9

# Of each chain: so many draws, of so many, have the levels' effects.
level_share <- function(model, settings) {
  effects <- effect_count(model)
  asked <- settings$level_draws
  wanted <- if (is.null(asked)) {
    max(floor(max_level_bytes / 8 / effects / settings$chains), 1)
  } else {
    ceiling(asked / settings$chains)
  }
  all <- kept_draws(settings)
  if (effects == 0 || wanted >= all) {
    return(c(1, 1))
  }
  if (is.null(asked)) {
    inform(
      "levels",
      "The {count_text(effects)} group effects are kept for {count_text(kept)}
       evenly spaced draws of the {count_text(all)}, as all would take over 2
       GB. `level_draws` sets how many.",
      effects = effects,
      kept = wanted * settings$chains,
      all = all * settings$chains
    )
  }
  c(wanted, all)
}

thins_levels <- function(settings) diff(settings$level_share) > 0

# Of a chain's first `kept` draws. As in src/sampler/settings.h.
level_rows_of <- function(kept, share) ceiling(kept * share[[1]] / share[[2]])

# The fit at the iterations that have the levels.
at_level_draws <- function(fit) {
  fit$draws <- fit$level_draws$draws %||% fit$draws
  fit
}

# Whether each of these variables has fewer draws than the rest.
is_thinned <- function(fit, places = seq_along(fit$model$roles)) {
  !is.null(fit$level_draws) & fit$model$roles[places] == "r"
}

# The fit at the iterations that all these variables have.
with_draws_for <- function(fit, places) {
  if (any(is_thinned(fit, places))) at_level_draws(fit) else fit
}

# An array of iterations, chains and these variables. A place past the model's
# own is the log density's.
array_of <- function(fit, places) {
  draws <- with_draws_for(fit, places)$draws
  draws[, , pmin(places, dim(draws)[[3]]), drop = FALSE]
}

# `figures(draws)` for each variable, with all the draws that it has.
for_each_variable <- function(fit, places, figures, value) {
  vapply(places, \(place) figures(as.vector(array_of(fit, place))), value)
}

level_draw_count <- function(fit) {
  if ("r" %in% fit$model$roles) draw_count(at_level_draws(fit)) else NA_integer_
}
