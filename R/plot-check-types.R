# The kinds of predictive check. Each returns `measure(y)`, which makes some
# numbers of an outcome for all the units, and `draw(observed, simulated)`. It
# may also return the `units` in another order, the `ids` of the draws to
# simulate under, and the `observed` and `simulated` numbers.

checks <- function() {
  list(
    calibration = calibration_check,
    rootogram = \(...) frequency_check(..., root = TRUE),
    bars = \(...) frequency_check(..., root = FALSE),
    zeros = function(job, units, options) {
      stat_check(
        job,
        units,
        list(stat = \(y) mean(y == 0), label = "Share of zeros")
      )
    },
    survival = survival_check,
    density = density_check,
    loo_pit = loo_pit_check,
    stat = stat_check
  )
}

# ggplot2's pronoun for a plot's columns.
utils::globalVariables(".data")

observed_colour <- "#12304f"
simulated_colour <- "#8db6d9"

check_theme <- function() {
  colours <- c(Observed = observed_colour, Simulated = simulated_colour)
  list(
    ggplot2::scale_colour_manual(
      NULL,
      values = colours,
      aesthetics = c("colour", "fill")
    ),
    bayesplot::bayesplot_theme_get(),
    ggplot2::theme(legend.position = "bottom")
  )
}

unit_groups <- function(units) {
  units$groups %||% factor(rep("all", length(units$rows)))
}

outcome_name <- function(job) names(job$fit$recipe$expressions)[[1]]

# The observed figures as points, over the simulations' medians and intervals.
draw_intervals <- function(table, observed, simulated, probs) {
  ends <- apply(
    simulated,
    1,
    stats::quantile,
    c(probs, 0.5),
    na.rm = TRUE,
    names = FALSE
  )
  table[c("observed", "lower", "upper", "median")] <- cbind(observed, t(ends))
  ggplot2::ggplot(table, ggplot2::aes(.data$x)) +
    ggplot2::labs(
      caption = sprintf(
        "Bars: the median and central %g%% of the simulations",
        100 * diff(probs)
      )
    )
}

interval_layers <- function() {
  list(
    ggplot2::geom_linerange(
      ggplot2::aes(
        ymin = .data$lower,
        ymax = .data$upper,
        colour = "Simulated"
      ),
      linewidth = 2.5
    ),
    ggplot2::geom_point(
      ggplot2::aes(y = .data$median, colour = "Simulated"),
      shape = 95,
      size = 6
    ),
    ggplot2::geom_point(ggplot2::aes(y = .data$observed, colour = "Observed"))
  )
}

# Each unit's probability of an event, averaged over these draws.
unit_probabilities <- function(job, units, ids) {
  data <- replace(units$data, "weights", list(NULL))
  reduce_rows(with_draws(job, ids), data, "mean", "summary")[1, units$rows, 1]
}

# Whether to bin and simulate under one draw. Outcomes are more extreme than
# their fitted values if the prior shrinks, and less extreme than one draw's if
# the prior is far too wide. Both biases go as coefficients / rows, against a
# noise of 1 / sqrt(rows). A scale that is learned is not too wide.
needs_one_draw <- function(job, units) {
  model <- job$fit$model
  if (model$prior_only) {
    return(FALSE)
  }
  if ("hs" %in% model$roles) {
    return(TRUE)
  }
  if (sum(model$roles == "beta")^2 <= length(units$rows)) {
    return("r" %in% model$roles)
  }
  # The log likelihood's slope as all the log odds are stretched. For a logit it
  # reflects the prior, and not the misfit that the check looks for.
  bias <- function(ids) {
    p <- unit_probabilities(job, units, ids)
    odds <- stats::qlogis(pmin(pmax(p, 1e-12), 1 - 1e-12))
    sum((units$y - units$trials * p) * (odds - mean(odds)))
  }
  singly <- vapply(spaced_draws(draw_count(job$fit), 10), bias, 0)
  isTRUE(abs(mean(singly)) < abs(bias(job$ids)))
}

calibration_check <- function(job, units, options) {
  one_draw <- needs_one_draw(job, units)
  ids <- if (one_draw) job$seed %% draw_count(job$fit) + 1 else job$ids
  fitted <- unit_probabilities(job, units, ids)
  groups <- unit_groups(units)
  count <- min(10, max(length(fitted) %/% (10 * nlevels(groups)), 2))
  bins <- stats::ave(fitted, groups, FUN = function(p) {
    findInterval(
      p,
      stats::quantile(p, seq_len(count - 1) / count),
      left.open = TRUE
    )
  })
  # With each bin's units side by side, its sum is a difference of two.
  order <- order(groups, bins)
  by_unit <- c("rows", "y", "trials", "groups")
  units[by_unit] <- lapply(units[by_unit], \(x) x[order])
  ends <- cumsum(rle((as.integer(groups) * count + bins)[order])$lengths)
  totals <- \(x) diff(c(0, cumsum(x)[ends]))
  trials <- totals(units$trials)
  table <- data.frame(
    group = groups[order][ends],
    x = totals(units$trials * fitted[order]) / trials
  )
  label <- if (one_draw) {
    "Probability under one posterior draw"
  } else {
    "Fitted probability"
  }
  list(
    units = units,
    ids = rep_len(ids, length(job$ids)),
    measure = \(y) totals(y) / trials,
    draw = function(observed, simulated) {
      draw_intervals(table, observed, simulated, options$probs) +
        ggplot2::geom_abline(colour = "grey70", linetype = "dashed") +
        interval_layers() +
        ggplot2::labs(x = label, y = "Share of events")
    }
  )
}

max_count_bins <- 60

frequency_check <- function(job, units, options, root) {
  labels <- job$fit$model$levels
  bins <- if (is.null(labels)) {
    count_bins(units$y, max(units$trials), job$fit)
  } else {
    list(starts = seq_along(labels), labels = labels)
  }
  count <- length(bins$starts)
  groups <- unit_groups(units)
  shifts <- count * (as.integer(groups) - 1L)
  table <- expand.grid(
    x = factor(bins$labels, bins$labels),
    group = levels(groups)
  )
  # The last is always shown, as it may hold all higher counts.
  step <- ceiling(count / if (is.null(labels)) 8 else 20)
  shown <- seq(1, count, by = step)
  shown <- bins$labels[c(shown[shown <= count - step], count)]
  list(
    measure = \(y) tabulate(findInterval(y, bins$starts) + shifts, nrow(table)),
    draw = function(observed, simulated) {
      draw_intervals(table, observed, simulated, options$probs) +
        interval_layers() +
        ggplot2::scale_x_discrete(breaks = shown, labels = \(x) {
          sub(" or", "\nor", x)
        }) +
        (if (root) {
          ggplot2::scale_y_sqrt(breaks = root_breaks, labels = count_text)
        }) +
        ggplot2::expand_limits(y = 0, x = count * 1.04) +
        ggplot2::labs(
          x = outcome_name(job),
          y = if (root) "Rows, on a square-root scale" else "Rows"
        )
    }
  )
}

root_breaks <- function(limits) unique(round(signif(pretty(sqrt(limits))^2, 1)))

# Zeros have their own. The ends hold all that lies beyond most counts.
count_bins <- function(y, trials, fit) {
  span <- stats::quantile(y, c(0.002, 0.998), type = 1, names = FALSE)
  most <- if (has_trials(fitted_family(fit))) trials else Inf
  span[[2]] <- min(span[[2]] + 1, most)
  width <- ceiling((diff(span) + 1) / max_count_bins)
  starts <- unique(c(
    0,
    if (span[[1]] == 0) 1,
    seq(span[[1]] %/% width * width, span[[2]], by = width)
  ))
  ends <- c(starts[-1] - 1, most)
  labels <- ifelse(
    starts == ends,
    count_text(starts),
    paste0(
      count_text(starts),
      ifelse(is.finite(ends), paste0("-", count_text(ends)), " or more")
    )
  )
  list(starts = starts, labels = labels)
}

density_check <- function(job, units, options) {
  members <- split(seq_along(units$rows), unit_groups(units))
  points <- 256
  shapes <- lapply(members, function(rows) {
    y <- units$y[rows]
    width <- stats::bw.nrd0(
      if (length(y) > 1) y else units$y[c(1, length(units$y))]
    )
    span <- stats::quantile(y, c(0.002, 0.998), names = FALSE)
    list(bw = width, from = span[[1]] - 3 * width, to = span[[2]] + 3 * width)
  })
  curve <- function(rows, shape, y) {
    y <- y[rows]
    # What is not finite lies far outside the picture.
    y[!is.finite(y)] <- 2 * shape$to - shape$from + 10 * shape$bw
    stats::density(y, shape$bw, n = points, from = shape$from, to = shape$to)$y
  }
  table <- data.frame(
    group = rep(factor(names(members), names(members)), each = points),
    x = unlist(
      lapply(shapes, \(s) seq(s$from, s$to, length.out = points)),
      use.names = FALSE
    )
  )
  beyond <- \(rows, shape, y) {
    sum(!(y[rows] >= shape$from & y[rows] <= shape$to) %in% TRUE)
  }
  list(
    measure = function(y) {
      curves <- unlist(Map(curve, members, shapes, list(y)), use.names = FALSE)
      c(sum(mapply(beyond, members, shapes, list(y))), curves)
    },
    draw = function(observed, simulated) {
      caption <- if (observed[[1]] > 0 || mean(simulated[1, ]) >= 0.5) {
        compose(
          "Beyond the axis: {count_text(seen)} of the values, which run from
           {ends[1]} to {ends[2]}; {count_text(usual)} of a simulation's",
          seen = observed[[1]],
          ends = signif(range(units$y), 6),
          usual = mean(simulated[1, ])
        )
      }
      draw_curves(
        table,
        observed[-1],
        simulated[-1, , drop = FALSE],
        "density"
      ) +
        ggplot2::labs(x = outcome_name(job), y = "Density", caption = caption)
    }
  )
}

# The figures go in a column of this `name`.
draw_curves <- function(table, observed, simulated, name) {
  curves <- data.frame(table, draw = c(col(simulated)), row.names = NULL)
  curves[[name]] <- c(simulated)
  table[[name]] <- observed
  ggplot2::ggplot(curves, ggplot2::aes(.data$x, .data[[name]])) +
    ggplot2::geom_line(
      ggplot2::aes(group = .data$draw, colour = "Simulated"),
      linewidth = 0.3
    ) +
    ggplot2::geom_line(
      ggplot2::aes(colour = "Observed"),
      table,
      linewidth = 0.9
    )
}

stat_check <- function(job, units, options) {
  members <- split(seq_along(units$rows), unit_groups(units))
  groups <- factor(names(members), names(members))
  one <- function(rows, y) {
    value <- options$stat(if (length(members) > 1) y[rows] else y)
    if (length(value) != 1 || !is.numeric(value) && !is.logical(value)) {
      abort_argument("stat", "a function that gives one number", value)
    }
    as.double(value)
  }
  list(
    measure = \(y) vapply(members, one, 0, y = y, USE.NAMES = FALSE),
    draw = function(observed, simulated) {
      table <- data.frame(
        group = groups,
        observed = observed,
        simulated = c(simulated)
      )
      tails <- data.frame(group = groups, text = tail_text(observed, simulated))
      ggplot2::ggplot(table) +
        ggplot2::geom_histogram(
          ggplot2::aes(.data$simulated, fill = "Simulated"),
          bins = 25
        ) +
        ggplot2::geom_vline(
          ggplot2::aes(xintercept = .data$observed, colour = "Observed"),
          table[seq_along(groups), ],
          linewidth = 1,
          key_glyph = "rect"
        ) +
        ggplot2::geom_label(
          ggplot2::aes(-Inf, Inf, label = .data$text),
          tails,
          hjust = 0,
          vjust = 1,
          size = 3
        ) +
        ggplot2::scale_y_continuous(expand = ggplot2::expansion(c(0, 0.25))) +
        ggplot2::scale_x_continuous(
          breaks = \(limits) pretty(limits, 4),
          guide = ggplot2::guide_axis(check.overlap = TRUE)
        ) +
        ggplot2::labs(
          x = paste(options$label, "of", outcome_name(job)),
          y = "Simulations"
        )
    }
  )
}

# For each group, the share of the simulations at least as far out on that side.
tail_text <- function(observed, simulated) {
  above <- rowMeans(simulated >= observed, na.rm = TRUE)
  below <- rowMeans(simulated <= observed, na.rm = TRUE)
  share <- pmin(above, below)
  sprintf(
    "P(%s observed) %s",
    ifelse(above < below, "at least", "at most"),
    with_decimal_point(ifelse(
      share == 0,
      sprintf("< %.2g", 1 / ncol(simulated)),
      sprintf("= %.2g", share)
    ))
  )
}
