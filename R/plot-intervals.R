# Intervals of a fit's variables, and of a grouping factor's levels.

# A coefficient this many times smaller than a panel's largest gets another.
panel_ratio <- 10

# bayesplot's plot of intervals, with a panel and an axis for each kind and size
# of variable.
in_panels <- function(plot, fit) {
  table <- plot$data
  places <- match(table$parameter, fit$model$variables)
  if (anyNA(places)) {
    return(plot)
  }
  roles <- fit$model$roles[places]
  sizes <- pmax(abs(table$ll), abs(table$hh))
  kinds <- ifelse(roles == "r", fit$model$arrays[places], roles)
  scaled <- base_role(roles) %in% c("beta", "sd")
  bands <- stats::ave(sizes, kinds, FUN = size_bands) * scaled
  keys <- paste(kinds, bands)
  keys <- factor(keys, unique(keys[order(match(kinds, kinds), bands)]))
  plot$data$panel <- keys
  for (layer in plot$layers) {
    if (is.data.frame(layer$data) && !is.null(layer$data$parameter)) {
      layer$data$panel <- keys[match(layer$data$parameter, table$parameter)]
    }
  }
  signed <- base_role(roles) %in% c("beta", "cor", "r")
  # bayesplot's own line would be in every panel.
  plot$layers <- Filter(\(one) !inherits(one$geom, "GeomVline"), plot$layers)
  plot$scales$scales <- list()
  zeros <- data.frame(
    panel = unique(keys[signed]),
    x = numeric(length(unique(keys[signed])))
  )
  zero <- ggplot2::geom_vline(
    mapped(xintercept = "x"),
    zeros,
    colour = "grey60"
  )
  plot$layers <- c(zero, plot$layers)
  plot +
    ggplot2::scale_y_discrete(limits = rev) +
    stacked_panels(tabulate(keys) + 0.5) +
    ggplot2::theme(
      strip.text = ggplot2::element_blank(),
      strip.background = ggplot2::element_blank()
    )
}

# From 1 for the largest.
size_bands <- function(sizes) {
  bands <- numeric(length(sizes))
  while (any(bands == 0)) {
    open <- bands == 0
    bands[open & sizes >= max(sizes[open]) / panel_ratio] <- max(bands) + 1
  }
  bands
}

# `facet_wrap()` would give every panel the same height.
stacked_panels <- function(heights) {
  facet <- ggplot2::facet_wrap("panel", ncol = 1, scales = "free")
  ggplot2::ggproto(NULL, facet, draw_panels = function(self, ...) {
    table <- ggplot2::ggproto_parent(facet, self)$draw_panels(...)
    rows <- sort(table$layout$t[startsWith(table$layout$name, "panel")])
    if (length(rows) == length(heights)) {
      table$heights[rows] <- ggplot2::unit(heights, "null")
    }
    table
  })
}

plot_levels <- function(fit, group = NULL, prob = 0.95, total = FALSE) {
  probs <- central_probs(prob, "prob")
  names <- names(needed_groupings(fit))
  group <- check_choice(group %||% names[[1]], "group", names)
  figures <- ranef(fit, probs = probs, groups = group, total = total)[[1]]
  table <- expand.grid(
    level = rownames(figures),
    effect = dimnames(figures)[[3]]
  )
  table[c("mean", "lower", "upper")] <- lapply(c(1, 3, 4), \(j) {
    c(figures[, j, ])
  })
  sorted_levels(table, if (!total) 0) +
    ggplot2::facet_wrap("effect", scales = "free_x") +
    ggplot2::labs(x = if (total) "Coefficient" else "Effect", y = group)
}

# By their first means. Past 60, their names could not be read.
sorted_levels <- function(table, line) {
  first <- table[!duplicated(table$level), ]
  table$level <- factor(table$level, first$level[order(first$mean)])
  colours <- bayesplot::color_scheme_get()
  ggplot2::ggplot(table, mapped(x = "mean", y = "level")) +
    (if (!is.null(line)) {
      ggplot2::geom_vline(xintercept = line, colour = "grey60")
    }) +
    ggplot2::geom_linerange(
      mapped(xmin = "lower", xmax = "upper"),
      colour = colours$mid
    ) +
    ggplot2::geom_point(colour = colours$dark, size = 1) +
    (if (nrow(first) > 60) ggplot2::scale_y_discrete(breaks = NULL)) +
    bayesplot::bayesplot_theme_get()
}

mapped <- function(...) ggplot2::aes(!!!lapply(list(...), as.name))
