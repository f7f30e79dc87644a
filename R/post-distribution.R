# Means and random outcomes that need a distribution function or its inverse:
# those of truncated rows, and the cox family's times. The core gives the
# parameters for a block of rows, and R does the rest.

# NULL if the core can do without this. Otherwise, the data of each of the
# `parameters`; and for each of the `rows`, its stratum, its entry and the ends
# of its range.
limited_rows <- function(fit, cases, family) {
  bounds <- cases$outcome$bounds
  if (is.null(bounds) && !family$hazards) {
    return(NULL)
  }
  upper <- bounds$ub %||% Inf
  rows <- list(
    from = open_bound(bounds$lb %||% -Inf, family),
    to = if (family$outcome == "counts") floor(upper) else upper
  )
  rows <- c(rows, case_places(cases))
  names <- c("mu", setdiff(family$parameter_names, "baseline"))
  list(
    parameters = lapply(stats::setNames(nm = names), \(name) {
      dpar_data(fit, cases, name)
    }),
    rows = lapply(rows, rep_len, cases$count)
  )
}

values_at_once <- 2^20

row_blocks <- function(count, job) {
  step <- max(values_at_once %/% job$count, 1)
  split(seq_len(count), (seq_len(count) - 1) %/% step)
}

# As `ask_core()`, for the reductions that those quantities have.
ask_distribution <- function(job, data, quantity, reduction, question) {
  kept <- data$kept %||% seq_along(data$response)
  sizes <- question$group_sizes
  groups <- rep(seq_along(sizes), sizes)
  sums <- if (reduction == "powers") array(0, c(job$count, 3, length(sizes)))
  parts <- lapply(row_blocks(length(kept), job), function(places) {
    rows <- kept[places]
    by_row <- \(x, usual) rep(x[rows] %||% usual, each = job$count)
    values <- limited_values(job, data, rows, quantity, question$seed, places)
    if (quantity == "mean") {
      values <- values * by_row(data$weights, 1) + by_row(question$addends, 0)
    }
    values <- matrix(values, job$count)
    if (reduction != "powers") {
      return(reduce_columns(values, reduction, question$probabilities))
    }
    seen <- unique(groups[places])
    for (power in 1:3) {
      terms <- t(values^power) * question$settings[rows]
      sums[, power, seen] <<- sums[, power, seen] +
        t(rowsum(terms, groups[places]))
    }
  })
  answer <- sums %||% unlist(parts, use.names = FALSE)
  `attributes<-`(answer, Filter(Negate(is.null), question$attributes))
}

reduce_columns <- function(values, reduction, probabilities) {
  if (reduction == "none") {
    return(values)
  }
  apply(values, 2, function(x) {
    if (anyNA(x)) {
      return(rep(NaN, 2 + length(probabilities)))
    }
    c(mean(x), scaled_sd(x), stats::quantile(x, probabilities, names = FALSE))
  })
}

# The draws of each row in turn. Its random numbers follow from its place.
limited_values <- function(job, data, rows, quantity, seed, places) {
  family <- fitted_family(job$fit)
  job$device <- "cpu"
  p <- lapply(data$limited$parameters, function(own) {
    ask_core(job, replace(own, "kept", list(as.double(rows))), "mean", "none")
  })
  own <- lapply(data$limited$rows, `[`, rows)
  from <- rep(own$from, each = job$count)
  to <- rep(own$to, each = job$count)
  if (quantity == "mean") {
    return(family$distribution$mean(from, to, p))
  }
  normals <- cpp_normals(seed, outcome_streams, places, job$count)
  log_share <- stats::pnorm(c(normals), log.p = TRUE)
  if (family$hazards) {
    return(event_times(job, matrix(-log_share / p$mu, job$count), own))
  }
  y <- quantile_between(family$distribution, log_share, from, to, p)
  pmin(pmax(y, from + (family$outcome == "counts")), to)
}

# Apart from those of new levels' effects, which are numbered from 1.
outcome_streams <- 2^31 - 1

# The outcome that has this share of the range's probability on its outer side.
quantile_between <- function(distribution, log_share, from, to, p) {
  mass <- log_between(distribution$tail, from, to, p)
  inside <- mass$all + log_share
  tail <- pmax(inside, mass$outside) + log1p(exp(-abs(inside - mass$outside)))
  y <- rep(NaN, length(tail))
  for (lower in c(TRUE, FALSE)) {
    own <- which(mass$lower == lower)
    y[own] <- distribution$quantile(
      pmin(tail[own], 0),
      lapply(p, `[`, own),
      lower
    )
  }
  y
}
