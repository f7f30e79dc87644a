# The defaults where fixed columns nearly stand in for a term's effects, as
# `g`'s do for those of `(0 + year | g)`, or `year:g`'s for those of `(1 | g)`.
# Both may then be huge and cancel, and neither's prior should forbid that.

# Such a term has less of its variance left by the fixed columns. With none
# left, the data says nothing of it under any prior.
confounded_shares <- c(1e-14, 0.1)

max_confounding_rows <- 3000
max_confounding_levels <- 100

# An sd's effects have `count` columns, which `columns(rows)` gives. The sd's
# default is the `unit` over their spread. A factor's have the rows' `codes`.
new_effect_set <- function(term, label, count, unit, columns, codes = NULL) {
  list(
    dpar = term$dpar %||% "mu",
    label = label,
    count = count,
    unit = unit,
    columns = columns,
    codes = codes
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
  kept <- model$data$kept %||% seq_along(model$data$response)
  cells <- if (model$family$hazards) baseline_cells(model)
  spare <- max(cells[kept], 1)
  count <- part$predictors$count + spare
  rows <- compared_rows(kept)
  few <- field_of(effects, "count") <= count
  compare <- \(some) fixed_span(model, part, some, cells[some$rows])
  whole <- if (any(few) && count <= compared_columns(rows)) {
    compare(list(rows = rows, columns = seq_len(part$predictors$count)))
  }
  found <- vector("list", length(effects))
  found[few] <- lapply(effects[few], function(set) {
    some <- if (is.null(whole)) some_levels(set, part$predictors, kept, spare)
    span <- if (is.null(some)) whole else compare(some)
    if (!is.null(span)) left_by_span(set, span, part$predictors)
  })
  found
}

compared_columns <- \(rows) min(max_compared_columns, length(rows) / 2)

# Where there are too many fixed columns: the `rows` of some levels, and the
# `columns` that those have, or else those that just one of them has. NULL if
# there are none of the latter, or too many beside the `spare` ones.
some_levels <- function(set, predictors, kept, spare) {
  if (is.null(set$codes)) {
    return(NULL)
  }
  found <- level_columns(set$codes, set$count, predictors, kept)
  room <- compared_columns(found$rows) - spare
  if (length(found$own) > 0 && length(found$own) <= room) {
    columns <- if (length(found$held) <= room) found$held else found$own
    list(rows = found$rows, columns = columns)
  }
}

# The `rows` of some `levels` of a factor that has `count`; the fixed columns
# that are `held` by those rows; and the ones that are one level's `own`.
level_columns <- function(codes, count, predictors, kept) {
  levels <- spaced_draws(count, min(count, max_confounding_levels))
  rows <- compared_rows(kept[codes[kept] %in% levels])
  ones <- rep(1, length(rows))
  x <- sign(predictor_rows(predictors, rows))^2
  held <- which(as.vector(ones %*% x) > 0)
  cells <- match(codes[rows], levels)
  shares <- cell_means(x[, held, drop = FALSE], ones, cells, length(levels))
  own <- held[colSums(shares > 0, na.rm = TRUE) == 1]
  list(levels = levels, rows = rows, held = held, own = own)
}

# Whether most of a factor's levels have a fixed column of their own, as in
# `g + (0 + x | g)`.
has_fixed_levels <- function(model) {
  has_columns <- function(grouping) {
    part <- model$dpars[[grouping$dpar %||% "mu"]] %||% model
    count <- length(grouping$levels)
    if (count > 2 * part$predictors$count) {
      return(FALSE)
    }
    codes <- model$group_codes[[grouping$name]]
    kept <- model$data$kept %||% seq_along(codes)
    found <- level_columns(codes, count, part$predictors, kept)
    length(found$own) > max(length(found$levels) / 2, 2)
  }
  any(vapply(model$groupings, has_columns, NA))
}

# Adds to `some` rows and columns their weights' `roots`, and the QR
# decompositions of the `fixed` columns and of the `anchor` alone.
fixed_span <- function(model, part, some, cells) {
  roots <- sqrt(model$data$frequencies[some$rows] %||% (0 * some$rows + 1))
  anchored <- has_anchor(part)
  x <- predictor_rows(part$predictors, some$rows)[, some$columns, drop = FALSE]
  x <- cbind(
    anchored,
    sweep(as.matrix(x), 2, anchored * part$columns$mean[some$columns]),
    if (!is.null(cells)) outer(cells, seq_len(max(cells)), `==`)
  )
  own <- list(
    roots = roots,
    fixed = qr(x * roots, tol = 1e-10),
    anchor = qr(cbind(anchored * roots)),
    has_baseline = !is.null(cells)
  )
  c(some, own)
}

# One entry of `confounded_effects()`.
left_by_span <- function(set, span, predictors) {
  z <- set$columns(span$rows)
  left <- sum(qr.resid(span$fixed, z * span$roots)^2)
  share <- left / sum(qr.resid(span$anchor, z * span$roots)^2)
  limits <- confounded_shares
  if (!isTRUE(is_between(share, limits[[1]], limits[[2]]))) {
    return(NULL)
  }
  if (span$has_baseline && is_far_slope(z[z != 0])) {
    abort_confounded_baseline(set$label)
  }
  squares <- rowSums(qr.coef(span$fixed, z * span$roots)^2, na.rm = TRUE)
  own <- replace(
    numeric(predictors$count),
    span$columns,
    squares[1 + seq_along(span$columns)]
  )
  # The levels that were left out are like the others of their term.
  if (length(span$columns) < predictors$count) {
    own <- stats::ave(own, predictors$term_labels, FUN = max)
  }
  list(
    spread = sqrt(left / sum(span$roots^2)),
    squares = unname(c(squares[[1]], own))
  )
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
    return(take_rows(predictors$sparse, rows))
  }
  column <- \(j) predictor_value(predictors, rows, j)
  x <- vapply(seq_len(predictors$count), column, numeric(length(rows)))
  matrix(x, length(rows))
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
