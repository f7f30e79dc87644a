# What the default priors need of group-level terms.

# Each sd is per unit of its predictor's spread. A term with an intercept has
# its prior at the `centres`, which are its predictors' means.
group_sd_scales <- function(model, measured) {
  threads <- measured$threads
  parts <- lapply(model$groupings, function(grouping) {
    values <- model$group_values[[grouping$name]]
    data <- with_predictors(model$data, values)
    columns <- summarise_predictors(data, data$frequencies, threads)
    check_far_slopes(grouping, values, columns)
    plan <- spread_plan(columns, TRUE, 0, compare = FALSE)
    sums <- spread_sums(data, plan, threads)
    own <- own_spreads(columns, plan, sums, model$family, 0, threads)$own
    centres <- round_beside(columns$mean, own) * is_centred_effect(grouping)
    unit <- predictor_unit(grouping, measured) / related_unit(grouping)
    list(scale = unit / own, centres = centres)
  })
  list(
    scale = field_of(parts, "scale"),
    centres = lapply(parts, `[[`, "centres")
  )
}

group_effects <- function(model, measured) {
  each <- lapply(unname(model$groupings), function(grouping) {
    unit <- predictor_unit(grouping, measured) / related_unit(grouping)
    count <- length(grouping$levels)
    lapply(seq_along(grouping$effects), function(e) {
      label <- paste(grouping$effects[[e]], "|", factor_name(grouping))
      codes <- model$group_codes[[grouping$name]]
      columns <- function(rows) {
        values <- model$group_values[[grouping$name]][rows, e]
        values <- values - mean(values) * is_centred_effect(grouping)[[e]]
        values * outer(codes[rows], sort(unique(codes[rows])), `==`)
      }
      new_effect_set(grouping, label, count, unit, columns, codes)
    })
  })
  do.call(c, each)
}

is_centred_effect <- function(grouping) {
  moved <- lapply(correlated_effects(grouping), function(effects) {
    if (effects[[1]] == "Intercept") effects[-1]
  })
  grouping$effects %in% unlist(moved)
}

# Indicators may take an intercept's place, as in `(0 + f + year | g)`. Their
# effects are then those at the year 0, for which the default has no centres.
check_far_slopes <- function(grouping, values, columns) {
  far <- abs(columns$mean) > 10 * columns$sd & !columns$constant
  for (effects in correlated_effects(grouping)) {
    own <- grouping$effects %in% effects
    if (effects[[1]] == "Intercept" || !any(far & own)) {
      next
    }
    binary <- own & !far & colSums(values != 0 & values != 1) == 0
    if (all(rowSums(values[, binary, drop = FALSE]) > 0)) {
      abort_input(
        "The effects of `{name}` would be those where `{slope}` is 0, which is
         far from the data.",
        "Centre it, as in `I(year - 2000)`, or give the term an intercept.",
        name = factor_name(grouping),
        slope = grouping$effects[far & own][[1]]
      )
    }
  }
}
