# Where the search for the mode starts: slopes of zero, and the rest from the
# outcome alone. The fields are those of `Guess` in src/init/guess.h,
# with `typical`, a `spread` that a few wild outcomes do not inflate, and
# `anchors`, the intercepts or thresholds, and those of the other `dpars`.

guess_parameters <- function(model) {
  data <- model$fixed_data
  family <- model$family
  statistics <- model$statistics
  guess <- model$guess <- if (is.null(model$outcome$levels)) {
    guess_from_moments(data, family, statistics)
  } else {
    guess_from_counts(family, statistics)
  }
  shares <- lapply(share_counts(family, statistics$specials), function(counts) {
    (counts[[1]] + 0.5) / (sum(counts) + 1)
  })
  values <- c(as.list(guess$auxiliaries), shares)
  dpars <- Map(
    \(dpar, x) on_dpar_scale(x, dpar$family$link) - dpar$offset,
    model$dpars,
    values[names(model$dpars)]
  )
  values[names(shares)] <- lapply(shares, \(share) share / (1 - share))
  values$baseline <- c(family$baseline$rates)
  role <- model$parameters$role
  natural <- numeric(length(role))
  natural[role %in% c("alpha", "threshold")] <- guess$anchors
  natural[role %in% family$auxiliary_names] <-
    unlist(values[family$auxiliary_names])
  others <- endsWith(role, ":alpha")
  natural[others] <- unlist(dpars[role_dpar(role[others])]) * dpar_unit(model)
  few_rows <- model$outcome$total_weight <= 2 * stored_columns(data)
  list(
    natural = natural,
    anchors = guess$anchors,
    dpars = dpars,
    level = guess$level,
    spread = guess$spread,
    typical = guess$typical %||% guess$spread,
    side = if (is_bounded(family)) sign(guess$level) else 0,
    log_concave = !family$link %in% family$non_concave,
    heavy_tails = family$heavy_tails,
    few_rows = "sigma" %in% role && few_rows && !is_composite(family)
  )
}

guess_from_moments <- function(data, family, statistics) {
  y <- statistics$weighted_y
  sd <- sd_or_one(y)
  mean <- family$start_mean(y, family$link, stored_weight(data))
  link <- stats::make.link(family$link)
  level <- link$linkfun(mean)
  spread <- switch(
    family$link,
    identity = sd,
    inverse = ,
    sqrt = ,
    "1/mu^2" = abs(level) * min(sd / abs(mean), 1),
    if (family$normal) min(sd / mean, 2) else 2
  )
  robust <- family$heavy_tails && y$typical_distance > 0
  list(
    level = level,
    spread = spread,
    typical = if (robust) 1.5 * y$typical_distance,
    anchors = level - typical_offset(statistics$offset, family),
    auxiliaries = family$auxiliaries(
      mean,
      if (robust) 1.5 * y$typical_distance else sd
    )
  )
}

# Under a link with a boundary, the row that is nearest to it decides.
typical_offset <- function(offset, family) {
  if (family$link == "log") {
    return(if (is_bounded(family)) offset$max else offset$log_mean)
  }
  if (is_bounded(family)) offset$min else offset$mean
}

guess_from_counts <- function(family, statistics) {
  counts <- statistics$counts + 0.5
  anchors <- if (is_ordinal(family)) {
    below <- cumsum(counts)[-length(counts)] / sum(counts)
    stats::make.link(family$link)$linkfun(below) +
      typical_offset(statistics$offset, family)
  } else {
    log(counts[-1] / counts[[1]])
  }
  list(level = 0, spread = 2, anchors = anchors)
}
