# The defaults where fixed columns nearly stand in for a term's effects, as
# `g`'s do for those of `(0 + year | g)`, or `year:g`'s for those of `(1 | g)`.
# Both may then be huge and cancel, and neither's prior should forbid that.

# Such a term has less of its variance left by the fixed columns. With none
# left, the data says nothing of it under any prior.
confounded_shares <- c(1e-14, 0.1)

max_confounding_rows <- 3000

# An sd's effects have `count` columns, which `columns(rows)` gives. The sd's
# default is the `unit` over their spread.
new_effect_set <- function(term, label, count, unit, columns) {
  list(
    dpar = term$dpar %||% "mu",
    label = label,
    count = count,
    unit = unit,
    columns = columns
  )
}

with_room_to_cancel <- function(priors, model, measured) {
  effects <- lapply(term_types()[pooled_types], \(type) {
    type$effects(model, measured)
  })
  effects <- do.call(c, unname(effects))
  dpars <- term_dpars(effects)
  for (dpar in unique(dpars)) {
    own <- which(dpars == dpar)
    found <- confounded_effects(effects[own], model, dpar)
    for (i in which(lengths(found) > 0)) {
      priors <- widened_priors(
        priors,
        model,
        measured,
        own[[i]],
        c(effects[[own[[i]]]], found[[i]])
      )
    }
  }
  priors
}

# For each sd: NULL, or the `spread` that the fixed columns leave of its
# effects', and how much of each of those makes up for effects of 1, as the
# `squares` for the intercept and then the coefficients.
confounded_effects <- function(effects, model, dpar) {
  part <- if (dpar == "mu") model else model$dpars[[dpar]]
  rows <- compared_rows(model$data$kept %||% seq_along(model$data$response))
  cells <- if (model$family$hazards) baseline_cells(model)[rows]
  count <- part$predictors$count + max(cells, 1)
  few <- field_of(effects, "count") <= count
  if (!any(few) || count > min(max_compared_columns, length(rows) / 2)) {
    return(NULL)
  }
  weights <- model$data$frequencies[rows] %||% rep(1, length(rows))
  anchored <- has_anchor(part)
  x <- cbind(
    anchored,
    sweep(
      predictor_rows(part$predictors, rows),
      2,
      anchored * part$columns$mean
    ),
    if (!is.null(cells)) outer(cells, seq_len(max(cells)), `==`)
  )
  fixed <- qr(x * sqrt(weights), tol = 1e-10)
  anchor <- qr(cbind(anchored * sqrt(weights)))
  found <- vector("list", length(effects))
  for (i in which(few)) {
    z <- effects[[i]]$columns(rows)
    left <- sum(qr.resid(fixed, z * sqrt(weights))^2)
    share <- left / sum(qr.resid(anchor, z * sqrt(weights))^2)
    if (
      isTRUE(is_between(share, confounded_shares[[1]], confounded_shares[[2]]))
    ) {
      if (!is.null(cells) && is_far_slope(z[z != 0])) {
        abort_confounded_baseline(effects[[i]]$label)
      }
      squares <- rowSums(qr.coef(fixed, z * sqrt(weights))^2, na.rm = TRUE)
      found[[i]] <- list(
        spread = sqrt(left / sum(weights)),
        squares = unname(squares[seq_len(part$predictors$count + 1)])
      )
    }
  }
  found
}

compared_rows <- function(rows) {
  if (length(rows) <= max_confounding_rows) {
    return(rows)
  }
  shares <- spread_shares(seq_len(max_confounding_rows))
  rows[unique(ceiling(shares * length(rows)))]
}

predictor_rows <- function(predictors, rows) {
  if (!is.null(predictors$sparse)) {
    return(Matrix::as.matrix(take_rows(predictors$sparse, rows)))
  }
  column <- \(j) predictor_value(predictors, rows, j)
  vapply(seq_len(predictors$count), column, numeric(length(rows)))
}

# Each row's stratum and period, or NA if it has no weight.
baseline_cells <- function(model) {
  set <- risk_set(model$fixed_data)
  cuts <- common_cuts(set$rows, max(length(model$family$baseline$strata), 1))
  cells <- cell_at(cuts, set$rows$stratum, set$rows$entry)
  replace(NA * model$data$response, set$places, cells)
}

is_far_slope <- \(x) is_between(stats::sd(x) / abs(mean(x)), 1e-14, 0.5)

# A baseline hazard has no such room.
abort_confounded_baseline <- function(label) {
  abort_input(
    "The slopes of `{label}` turn about a zero that is far from the data, so
     they mostly shift hazards that the baseline or other terms set.",
    "Centre their predictor, as in `I(year - 2000)`.",
    label = label
  )
}

# For the sd at this `place`. Only the defaults are among the `priors`.
widened_priors <- function(priors, model, measured, place, found) {
  usual <- pooled_priors(model, "sd", measured)$sd$scale[[place]]
  scale <- usual * 2^max(round(log2(found$unit / found$spread / usual)), 0)
  if (!is.null(priors$sd)) {
    each <- length(priors$sd$scale) / length(model$linear_predictors)
    places <- seq(place, length(priors$sd$scale), each)
    priors$sd$scale[places] <- signif(scale, 3)
  }
  roles <- c("alpha", "threshold", "beta")
  if (found$dpar != "mu") {
    roles <- paste0(found$dpar, ":", roles)
  }
  for (role in intersect(roles, names(priors))) {
    own <- found$squares[if (base_role(role) == "beta") -1 else 1]
    ratios <- hypotenuse(1, scale * sqrt(own) / priors[[role]]$scale)
    priors[[role]]$scale <- signif(
      priors[[role]]$scale * 2^round(log2(ratios)),
      3
    )
  }
  priors
}
