# The rows of tidy()'s table: their labels, and each one's `place` among the
# fit's variables.

tidy_effects <- c("fixed", "ran_pars", "ran_vals", "auxiliary")

fixed_roles <- c("alpha", "beta", "threshold")

tidy_terms <- function(fit, effects) {
  main <- main_variables(fit)
  if (is.null(effects)) {
    return(data.frame(term = fit$model$variables[main], place = main))
  }
  if (length(effects) == 0 || !all(effects %in% tidy_effects)) {
    allowed <- paste("NULL or some of", value_text(tidy_effects))
    abort_argument("effects", allowed, effects)
  }
  roles <- base_role(fit$model$roles[main])
  groupings <- unname(whole_groupings(fit))
  others <- pooled_terms(fit$recipe, fit_predictors(fit))
  others <- Filter(\(term) term$type != "group", others)
  auxiliary <- main[!roles %in% c(fixed_roles, "sd", "cor", "rho")]
  table <- do.call(
    rbind,
    c(
      list(term_rows(fit, "fixed", main[roles %in% fixed_roles])),
      lapply(groupings, spread_rows, fit = fit),
      lapply(others, scale_rows, fit = fit),
      if (!"auxiliary" %in% effects) list(residual_row(fit)),
      if ("ran_vals" %in% effects) lapply(groupings, level_rows, fit = fit),
      list(term_rows(fit, "auxiliary", auxiliary))
    )
  )
  table <- table[table$effect %in% effects, ]
  empty <- vapply(table[c("group", "level")], \(x) all(is.na(x)), NA)
  table[setdiff(names(table), names(which(empty)))]
}

term_rows <- function(
  fit,
  effect,
  places,
  term = fit$model$variables[places],
  group = NA_character_,
  level = NA_character_
) {
  labels <- list(effect = effect, group = group, level = level, term = term)
  data.frame(lapply(labels, rep_len, length(places)), place = places)
}

spread_rows <- function(fit, grouping) {
  terms <- correlated_effects(grouping)
  names <- c(
    sd_names(grouping, grouping$effects),
    unlist(lapply(terms, cor_names, grouping = grouping))
  )
  pairs <- do.call(rbind, lapply(terms, \(one) effect_pairs(lme4_names(one))))
  labels <- c(
    paste0("sd__", lme4_names(grouping$effects)),
    sprintf("cor__%s.%s", pairs[, 1], pairs[, 2])
  )
  places <- match(names, fit$model$variables)
  term_rows(fit, "ran_pars", places, labels, grouping$name)
}

scale_rows <- function(fit, term) {
  scales <- ask_term(term, "scales")
  places <- match(scales$variable, fit$model$variables)
  term_rows(fit, "ran_pars", places, group = scales$term[[1]])
}

residual_row <- function(fit) {
  places <- which(fit$model$roles == "sigma")
  term_rows(fit, "ran_pars", places, "sd__Observation", "Residual")
}

level_rows <- function(fit, grouping) {
  term_rows(
    fit,
    "ran_vals",
    effect_places(fit, grouping),
    lme4_names(grouping$effects),
    grouping$name,
    rep(grouping$levels, each = length(grouping$effects))
  )
}
