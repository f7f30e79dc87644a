# Each smooth's part of its linear predictor, over the range of its variables.

curve_points <- 100
surface_points <- 40

# Curves over numbers share one figure. Each other kind has its own, for its
# legend or axis.
plot_smooths <- function(fit, prob = 0.95) {
  probs <- central_probs(prob, "prob")
  smooths <- fit_smooths(fit)
  if (length(smooths) == 0) {
    abort_input("This model has no smooths.")
  }
  panels <- lapply(smooths, smooth_panel, fit, probs)
  kinds <- field_of(panels, "kind")
  curves <- panels[kinds == "curve"]
  axes <- vapply(curves, \(one) column_kind(one$grid$x), "")
  plots <- c(
    lapply(unname(split(curves, axes)), curves_plot),
    lapply(panels[kinds == "surface"], surface_plot),
    lapply(panels[kinds == "levels"], levels_plot)
  )
  if (length(plots) == 1) {
    return(plots[[1]])
  }
  check_installed("gridExtra", "A plot of several kinds of smooth")
  bayesplot::bayesplot_grid(plots = plots)
}

# Its `kind`, `title` and axes' `names`; the `grid` of `x` and any `y` or
# `level`, with the smooth's `mean` and interval; and the fitted rows' `rug`.
smooth_panel <- function(smooth, fit, probs) {
  own <- unname(smooth$variables[seq_along(smooth$given$term)])
  factors <- intersect(own, names(smooth$codings))
  ranges <- stats::setNames(smooth$ranges, setdiff(own, factors))
  shown <- utils::head(names(ranges), 2 - (length(factors) > 0))
  count <- if (length(shown) == 2) surface_points else curve_points
  axes <- c(
    lapply(ranges[shown], \(ends) {
      seq(ends[[1]], ends[[2]], length.out = count)
    }),
    lapply(ranges[setdiff(names(ranges), shown)], mean),
    lapply(smooth$codings[factors], \(one) factor(one$levels, one$levels))
  )
  values <- expand.grid(axes, KEEP.OUT.ATTRS = FALSE)
  grid <- stats::setNames(values[shown], c("x", "y")[seq_along(shown)])
  if (length(factors) > 0) {
    grid$level <- interaction(values[factors], sep = ":")
  }
  held <- axes[setdiff(names(ranges), shown)]
  held <- sprintf(", at %s = %.3g", names(held), as.double(held))
  prototypes <- fit$recipe$prototypes[shown]
  list(
    kind = c("levels", "curve", "surface")[[1 + length(shown)]],
    title = paste(c(smooth$title, held), collapse = ""),
    names = c(shown, factors),
    grid = with_dates(
      cbind(grid, smooth_figures(fit, smooth, values, probs)),
      prototypes
    ),
    rug = with_dates(smooth_rug(fit, smooth, shown), prototypes)
  )
}

# The first columns of a `table` become dates where their `prototypes` are.
with_dates <- function(table, prototypes) {
  dated <- vapply(prototypes, inherits, NA, c("Date", "POSIXct"))
  for (j in which(dated & !is.null(table))) {
    attributes(table[[j]]) <- attributes(prototypes[[j]])
  }
  table
}

# A numeric `by` is 1, so the smooth is that variable's slope.
smooth_figures <- function(fit, smooth, values, probs) {
  by <- smooth$variables["by"]
  if (!is.na(by)) {
    levels <- smooth$codings[[by]]$levels
    values[[by]] <- if (is.null(levels)) {
      1
    } else {
      factor(smooth$object$by.level, levels)
    }
  }
  columns <- basis_columns(smooth, values, TRUE)
  places <- c(
    free_places(fit, smooth, smooth$predictor),
    penalised_places(fit, smooth$name, smooth$predictor)
  )
  draws <- draws_of(fit, places)
  x <- cbind(columns$free, columns$penalised)
  ends <- apply(x, 1, \(row) {
    stats::quantile(draws %*% row, probs, names = FALSE)
  })
  data.frame(
    mean = c(x %*% colMeans(draws)),
    lower = ends[1, ],
    upper = ends[2, ]
  )
}

# At most 2,000 of the distinct rows that the smooth is for.
smooth_rug <- function(fit, smooth, shown) {
  if (length(fit$data) == 0 || length(shown) == 0) {
    return(NULL)
  }
  values <- smooth_inputs(fit, read_source(fit), list())$values[[smooth$name]]
  level <- smooth$object$by.level
  rows <- if (!is.null(level)) {
    which(values[[smooth$variables[["by"]]]] == level)
  }
  rug <- lapply(values[shown], take_rows, rows)
  rug <- lapply(rug, `[`, do.call(order, unname(rug)))
  count <- length(rug[[1]])
  rug <- lapply(rug, `[`, c(1, spaced_draws(count, min(count, 2000)), count))
  unique(stats::setNames(list2DF(rug), c("x", "y")[seq_along(shown)]))
}

curves_plot <- function(panels) {
  titles <- make.unique(field_of(panels, "title"))
  join <- function(part) {
    do.call(
      rbind,
      Map(
        function(panel, title) {
          rows <- panel[[part]]
          if (part == "grid") {
            rows$level <- as.character(rows$level %||% "")
          }
          if (!is.null(rows)) cbind(rows, panel = factor(title, titles))
        },
        panels,
        titles
      )
    )
  }
  grid <- join("grid")
  rug <- join("rug")
  colours <- bayesplot::color_scheme_get()
  ggplot2::ggplot(grid, mapped(x = "x")) +
    ggplot2::geom_ribbon(
      mapped(ymin = "lower", ymax = "upper"),
      grid[grid$level == "", ],
      fill = colours$light
    ) +
    ggplot2::geom_line(
      mapped(y = "mean", group = "level"),
      colour = colours$dark
    ) +
    (if (!is.null(rug)) ggplot2::geom_rug(data = rug, alpha = 0.3)) +
    ggplot2::facet_wrap("panel", scales = "free") +
    ggplot2::labs(x = NULL, y = "Effect on the linear predictor") +
    bayesplot::bayesplot_theme_get()
}

# Cells farther than a tenth of the axes from any row are left blank.
surface_plot <- function(panel) {
  grid <- panel$grid
  rug <- panel$rug
  if (!is.null(rug)) {
    places <- lapply(unname(c(grid[1:2], rug)), as.double)
    grid <- grid[!do.call(mgcv::exclude.too.far, c(places, 0.1)), ]
  }
  ggplot2::ggplot(grid, mapped(x = "x", y = "y")) +
    ggplot2::geom_tile(mapped(fill = "mean")) +
    (if (!is.null(rug)) {
      ggplot2::geom_point(data = rug, size = 0.2, alpha = 0.3)
    }) +
    ggplot2::scale_fill_gradient2(
      low = "#2166AC",
      mid = "grey95",
      high = "#B2182B"
    ) +
    ggplot2::labs(
      x = panel$names[[1]],
      y = panel$names[[2]],
      fill = "Effect",
      subtitle = panel$title
    ) +
    bayesplot::bayesplot_theme_get()
}

levels_plot <- function(panel) {
  sorted_levels(panel$grid, 0) +
    ggplot2::labs(
      x = "Effect on the linear predictor",
      y = panel$names[[1]],
      subtitle = panel$title
    )
}
