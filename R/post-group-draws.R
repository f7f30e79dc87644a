# The draws of a multilevel fit's parts as arrays, and their summaries.

named_draws <- function(fit, names) {
  draws_of(fit, match(names, fit$model$variables))
}

# Level by level, with each level's effects side by side.
effect_places <- function(fit, grouping) {
  places <- lapply(
    grouping$arrays %||% effect_arrays(grouping),
    function(array) {
      matrix(which(fit$model$arrays == array), ncol = length(grouping$levels))
    }
  )
  c(do.call(rbind, places))
}

# An array of draws, levels and effects.
effect_draws <- function(fit, grouping) {
  names <- unname(grouping[c("effects", "levels")])
  draws <- array(
    draws_of(fit, effect_places(fit, grouping)),
    c(draw_count(at_level_draws(fit)), lengths(names)),
    c(list(NULL), names)
  )
  aperm(draws, c(1, 3, 2))
}

# Adds to `effect_draws()` the coefficients of the same columns.
with_fixed_parts <- function(draws, fit, grouping) {
  effects <- plain_effects(grouping)
  names <- if (!is.null(grouping$dpar)) {
    full_effects(grouping, effects)
  } else if (is.null(grouping$predictors)) {
    lme4_names(effects)
  } else {
    levels <- rep(grouping$predictors, each = length(effects))
    sprintf("%s[%s]", lme4_names(effects), levels)
  }
  is_fixed <- base_role(fit$model$roles) %in% c("alpha", "beta")
  for (k in which(names %in% fit$model$variables[is_fixed])) {
    fixed <- named_draws(at_level_draws(fit), names[[k]])
    draws[, , k] <- draws[, , k] + c(fixed)
  }
  draws
}

# `sd` has draws and effects, and `cor` draws, effects and effects. Effects of
# different terms are uncorrelated.
variation_draws <- function(fit, grouping) {
  effects <- grouping$effects
  sds <- named_draws(fit, grouping$sds %||% sd_names(grouping, effects))
  cors <- array(
    rep(diag(length(effects)), each = nrow(sds)),
    c(dim(sds), length(effects)),
    list(NULL, effects, effects)
  )
  for (term in correlated_effects(grouping)) {
    pairs <- effect_pairs(term)
    draws <- named_draws(fit, cor_names(grouping, term))
    for (i in seq_len(nrow(pairs))) {
      cors[, pairs[i, 1], pairs[i, 2]] <- draws[, i]
      cors[, pairs[i, 2], pairs[i, 1]] <- draws[, i]
    }
  }
  list(sd = `colnames<-`(sds, effects), cor = cors)
}

# A row for each of a term's correlations, in the order of `cor_names()`.
effect_pairs <- function(effects) {
  pairs <- which(upper.tri(diag(length(effects))), arr.ind = TRUE)
  matrix(effects[pairs], ncol = 2)
}

with_covariances <- function(draws) {
  width <- ncol(draws$sd)
  if (width == 1) {
    return(draws["sd"])
  }
  columns <- draws$sd[, rep(seq_len(width), each = width)]
  c(draws, list(cov = draws$cor * c(draws$sd) * c(columns)))
}

# Whether the result takes `lme4`'s form or, if not, is a `summary`.
check_form <- function(summary, robust, probs) {
  check_flag(robust, "robust")
  if (!check_flag(summary %||% TRUE, "summary")) {
    refuse_unused(list(robust = if (robust) robust, probs = probs), "the draws")
  }
  list(
    lme4 = is.null(summary) && is.null(probs),
    summary = summary %||% TRUE,
    robust = robust,
    probs = check_probs(probs %||% c(0.025, 0.975))
  )
}

# Over the first dimension.
centres <- function(draws, robust) {
  if (robust) {
    apply(draws, seq_along(dim(draws))[-1], stats::median)
  } else {
    colMeans(draws)
  }
}

# Squares of very large or small draws would overflow or vanish.
scaled_sd <- function(x) {
  unit <- max(abs(x), 1e-300)
  unit * stats::sd(x / unit)
}

centre_and_spread <- function(x, robust) {
  if (robust) c(stats::median(x), stats::mad(x)) else c(mean(x), scaled_sd(x))
}

# brms makes a summary's figures the second dimension.
in_brms_form <- function(draws, form) {
  if (!form$summary) {
    return(draws)
  }
  others <- seq_along(dim(draws))[-1]
  names <- c("Estimate", "Est.Error", percent_text(form$probs, "Q%.15g"))
  figures <- apply(draws, others, function(x) {
    c(centre_and_spread(x, form$robust), stats::quantile(x, form$probs))
  })
  figures <- array(
    figures,
    c(length(names), dim(draws)[others]),
    c(list(names), dimnames(draws)[others])
  )
  aperm(figures, c(2, 1, others[-1]))
}

# The places of the `wanted` names. The intercept may have either spelling.
kept_names <- function(names, wanted, argument) {
  places <- match(wanted %||% names, names)
  other <- match(lme4_names(wanted %||% names), lme4_names(names))
  places[is.na(places)] <- other[is.na(places)]
  if (anyNA(places)) {
    allowed <- paste("among", value_text(names))
    abort_argument(argument, allowed, wanted[is.na(places)])
  }
  places
}
