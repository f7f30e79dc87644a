# The response's statistics, where its values do not speak for themselves:
# beside extra zeros, and under censoring or truncation. Default priors and the
# search for the mode start from these.

# Takes and returns `row_statistics()`.
with_latent_statistics <- function(statistics, data, family) {
  check_ordinary_rows(statistics$specials, family)
  if (length(family$limits) > 0 && !family$hazards) {
    return(with_limits_undone(statistics, data, family))
  }
  statistics
}

check_ordinary_rows <- function(specials, family) {
  if (isTRUE(specials[1] == 0)) {
    abort_input(
      "The outcome is {values} in every row, so the {family} family has no other
       values to fit.",
      values = if (length(family$shares) > 1) "0 or 1" else "0",
      family = family$name
    )
  }
}

kept_frequencies <- function(data) {
  take_rows(data$frequencies, data$kept) %||%
    rep(1, length(data$kept %||% data$response))
}

without_special_rows <- function(statistics, data, family) {
  special <- take_rows(data$fields$special, data$kept)
  weights <- kept_frequencies(data)
  statistics$specials <- vapply(0:2, \(kind) sum(weights[special == kind]), 0)
  if (all(special > 0)) {
    return(statistics)
  }
  data$kept <- as.double((data$kept %||% seq_along(special))[special == 0])
  y <- summarise_vector(data$response, data, data$frequencies)
  own <- list(
    y = y,
    weighted_y = y,
    net = summarise_net(data, family),
    offset = summarise_offset(data)
  )
  replace(statistics, names(own), own)
}

# Moves and widens them to those of a normal distribution on the link's scale,
# which is fitted with the rows' limits.
with_limits_undone <- function(statistics, data, family) {
  net <- statistics$net
  if (!family$link %in% c("identity", "log") || net$sd == 0) {
    return(statistics)
  }
  y <- take_rows(data$response, data$kept)
  offset <- take_rows(data$offset, data$kept) %||% 0
  standard <- function(x) {
    open <- which(!is.finite(x))
    if (length(open) == length(x)) {
      return(x)
    }
    linked <- family$linked(replace(x, open, y[open]), family$link) %||% (0 * y)
    replace((linked - offset - net$mean) / net$sd, open, x[open])
  }
  field <- \(name, open) take_rows(data$fields[[name]], data$kept) %||% open
  ends <- list(y, field("other", y), field("lower", -Inf), field("upper", Inf))
  normal <- limited_normal(lapply(ends, standard), kept_frequencies(data))
  shift <- normal$mean * net$sd
  widening <- max(normal$sd, 1)
  own_scale <- family$link == "identity" || !is.null(family$to_outcome)
  moved <- function(summary, additive) {
    places <- c("mean", "middle")
    spreads <- c("sd", "typical_distance")
    summary[places] <- lapply(summary[places], \(x) {
      if (additive) x + shift else x * exp(shift)
    })
    factor <- if (additive) widening else exp(shift)
    replace(summary, spreads, lapply(summary[spreads], `*`, factor))
  }
  statistics$net <- moved(net, TRUE)
  both <- c("y", "weighted_y")
  replace(statistics, both, lapply(statistics[both], moved, own_scale))
}

# Its `mean` and `sd`, under a weak prior. `ends` holds a response, the other
# end and the two bounds, all in sds; a bound may be one for all rows. They are
# rounded, so few rows are left.
limited_normal <- function(ends, weights) {
  steps <- Map(
    \(x, to_step) pmin(pmax(to_step(10 * x), -500), 500),
    ends,
    list(round, round, \(x) ceiling(x) - 1, \(x) floor(x) + 1)
  )
  key <- Reduce(\(key, x) key * 1001 + x + 500, steps, 0)
  first <- which(!duplicated(key))
  weights <- rowsum(weights, key, reorder = FALSE)[, 1]
  distinct <- \(x) x[pmin(first, length(x))]
  x <- Map(
    \(step, end) ifelse(is.finite(end), step / 10, end),
    lapply(steps, distinct),
    lapply(ends, distinct)
  )
  tail <- gaussian_distribution()$tail
  cost <- function(at) {
    p <- list(mu = at[[1]], sigma = exp(at[[2]]))
    between <- \(from, to) log_between(tail, from, to, p)$all
    own <- ifelse(
      x[[1]] == x[[2]],
      stats::dnorm(x[[1]], p$mu, p$sigma, TRUE),
      between(pmin(x[[1]], x[[2]]), pmax(x[[1]], x[[2]]))
    )
    prior <- sum((at / c(10, 1.5))^2) / 2
    (prior - sum(weights * (own - between(x[[3]], x[[4]])))) / sum(weights)
  }
  at <- stats::optim(c(0, 0), cost, control = list(reltol = 1e-6))$par
  list(mean = round(at[[1]], 2), sd = exp(round(at[[2]], 2)))
}
