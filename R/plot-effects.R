#' Draw how the outcome's mean changes with a variable
#'
#' A curve with a band for a number, or points with intervals for a factor. A
#' second variable sets the colour: each of its values, or for a number its
#' 10%, 50% and 90% quantiles.
#'
#' The other variables are held at their medians, or at their commonest values,
#' and group effects at zero unless their factor is shown. The caption says so.
#' With `average = TRUE`, each point is instead the mean over the fitted rows,
#' as if all had that value; that is the scale of [average_effect()].
#'
#' @inheritSection posterior_predict.bayesgpu_fit Where the work runs
#' @param fit A [bayesgpu_fit] that has a formula.
#' @param variables The names of one or two columns of the data.
#' @param ... As for [posterior_predict()][posterior_predict.bayesgpu_fit], such
#'   as `dpar`.
#' @param at A named list: the values to show of `variables`, and one value at
#'   which to hold any other.
#' @param average Whether to average over the rows.
#' @param newdata Rows to use in place of the fitted ones.
#' @param prob The share of the draws that the intervals hold.
#' @param ndraws How many draws to use, or `NULL` for all.
#' @return A ggplot, whose `data` holds the figures as `.mean`, `.lower` and
#'   `.upper`.
#' @examplesIf requireNamespace("bayesplot", quietly = TRUE)
#' fit <- fit_glm_gpu(mpg ~ wt * factor(am) + hp, mtcars, device = "cpu")
#' plot_effects(fit, c("wt", "am"))
#' @export
plot_effects <- function(
  fit,
  variables,
  ...,
  at = list(),
  average = FALSE,
  newdata = NULL,
  prob = 0.95,
  ndraws = NULL
) {
  check_installed("bayesplot", "`plot_effects()`")
  job <- new_job(fit, ndraws, list(...), names(formals()))
  fit <- job$fit
  terms(fit)
  probs <- central_probs(prob, "prob")
  source <- typical_source(fit, newdata)
  check_shown(fit, if (!missing(variables)) variables, at)
  check_has_columns(names(source$columns), variables)
  axes <- lapply(stats::setNames(nm = variables), function(name) {
    at[[name]] %||%
      shown_values(fit, source$columns[[name]], name, name == variables[[1]])
  })
  grid <- expand.grid(axes, KEEP.OUT.ATTRS = FALSE, stringsAsFactors = FALSE)
  held <- at[setdiff(names(at), variables)]
  if (check_flag(average, "average")) {
    figures <- averaged_figures(
      with_quantity(job, "mean"),
      newdata,
      grid,
      held,
      probs
    )
  } else {
    if (!any(c("re.form", "re_formula") %in% ...names())) {
      job$given$re.form <- shown_groups(fit, c(variables, names(at)))
    }
    others <- setdiff(held_variables(job), c(variables, names(held)))
    check_has_columns(names(source$columns), others)
    weights <- typical_weights(fit, source)
    held <- c(held, lapply(source$columns[others], typical_value, weights))
    rows <- c(grid, lapply(held, take_rows, rep(1, nrow(grid))))
    job$given$offset <- job$given$offset %||% held_offset(job, source, weights)
    figures <- summarise_rows(job, as_frame(rows), "mean", probs)
  }
  table <- as_frame(lapply(grid, rep_len, nrow(figures)))
  table[c(".mean", ".lower", ".upper")] <- figures[c(
    "mean",
    figure_names(probs)[3:4]
  )]
  table$.level <- figures$level
  curved <- is_curved(fit, source$columns[[variables[[1]]]], variables[[1]])
  effects_plot(table, variables, curved) +
    ggplot2::labs(
      y = effects_label(job),
      caption = held_text(held, average, unused_groups(job))
    )
}

check_shown <- function(fit, variables, at) {
  known <- union(
    columns_of(fit$recipe, entering_variables(fit$recipe)),
    grouping_columns(fit$recipe)
  )
  if (!length(variables) %in% 1:2 || anyDuplicated(variables)) {
    abort_input(
      "Give as `variables` one or two of {value_text(known)}.",
      known = known
    )
  }
  for (name in c(variables, argument_names(at))) {
    check_choice(name, if (name %in% variables) "variables" else "at", known)
  }
  for (name in setdiff(names(at)[lengths(at) != 1], variables)) {
    abort_argument(paste0("at$", name), "one value", at[[name]])
  }
}

# For an offset that cannot be computed from the other variables; or NULL.
held_offset <- function(job, source, weights) {
  if (is_asked("mu", job$given) && "(offset)" %in% job$fit$recipe$fixed) {
    typical_value(source_value(job$fit, source, "(offset)", "offset"), weights)
  }
}

# Those that the recipe's expressions at these `places` read.
columns_of <- function(recipe, places) {
  read <- unlist(lapply(recipe$expressions[places], variables_read))
  setdiff(intersect(read, names(recipe$prototypes)), recipe$fixed)
}

held_variables <- function(job) {
  recipe <- job$fit$recipe
  groupings <- chosen_groupings(job$fit, job$given$re.form)
  names <- c(
    unlist(lapply(groupings, \(one) names(one$keys))),
    recipe$strata,
    field_of(chosen_maps(job$fit, job$given$re.form), "variable"),
    field_of(
      recipe$additions[intersect(c("lb", "ub"), names(recipe$additions))],
      "name"
    )
  )
  columns_of(
    recipe,
    c(entering_variables(recipe), match(names, names(recipe$expressions)))
  )
}

# As `re.form`: the terms whose factors are all among these columns.
shown_groups <- function(fit, columns) {
  recipe <- fit$recipe
  is_shown <- \(names) all(columns_of(recipe, names) %in% columns)
  bars <- lapply(recipe$groupings, function(one) {
    side <- str2lang(factor_name(one))
    if (is_shown(names(one$keys))) {
      lapply(one$terms, \(x) call("(", call("|", x$side, side)))
    }
  })
  maps <- lapply(
    Filter(\(map) is_shown(map$variable), recipe$maps),
    `[[`,
    "code"
  )
  terms <- unique(c(unlist(bars, use.names = FALSE), unname(maps)))
  if (length(terms) == 0) {
    NA
  } else {
    stats::as.formula(call("~", Reduce(\(a, b) call("+", a, b), terms)))
  }
}

# Whether it is a number that enters no factor, and has more than two values.
is_curved <- function(fit, x, name) {
  recipe <- fit$recipe
  keys <- unlist(lapply(recipe$groupings, \(one) names(one$keys)))
  factors <- c(
    names(all_codings(recipe)),
    keys,
    field_of(recipe$maps, "variable")
  )
  count <- length(unique(x))
  stepped <- name %in% columns_of(recipe, factors) && count <= max_contrasts
  is.numeric(unclass(x)) &&
    !is.factor(x) &&
    count > 2 &&
    !stepped &&
    !name %in% factors
}

shown_values <- function(fit, x, name, first) {
  x <- x[!is.na(x)]
  if (!is_curved(fit, x, name)) {
    return(sort(unique(x)))
  }
  if (first) {
    return(seq(min(x), max(x), length.out = 50))
  }
  unique(sort(x)[ceiling(c(0.1, 0.5, 0.9) * length(x))])
}

# A value that some row has, so that it suits a term such as `factor(x)` too.
typical_value <- function(x, weights) {
  if (is.matrix(x)) {
    return(t(apply(x, 2, typical_value, weights)))
  }
  weights <- weights[!is.na(x)]
  x <- x[!is.na(x)]
  if (is.numeric(unclass(x)) && !is.factor(x)) {
    rising <- order(x)
    return(x[rising[which.max(cumsum(weights[rising]) >= sum(weights) / 2)]])
  }
  unique(x)[which.max(rowsum(weights, match(x, x)))]
}

# As `summarise_rows()`, with a row for each of the `grid`.
averaged_figures <- function(job, newdata, grid, held, probs) {
  draws <- over_imputations(job, newdata, function(job) {
    source <- read_source(job$fit, newdata)
    weights <- weighted_cases(job, source, if (source$new) 1)$weights
    means <- lapply(seq_len(nrow(grid)), function(i) {
      values <- c(lapply(grid, `[`, i), held)
      reads <- \(one) any(names(values) %in% one$reads)
      source$values[names(Filter(reads, job$fit$recipe$variables))] <- NULL
      source$columns[names(values)] <- lapply(values, rep, source$count)
      cases <- source_cases(job$fit, source, job$given)
      sum_mean_powers(job, cases, weights / sum(weights))[, 1, , ]
    })
    array(
      unlist(means),
      c(job$count, length(means[[1]]) / job$count, nrow(grid))
    )
  })
  figures <- reduce_columns(
    matrix(aperm(draws, c(1, 3, 2)), job$count),
    "summary",
    probs
  )
  dim(figures) <- c(nrow(figures), nrow(grid), dim(draws)[[2]])
  figures_frame(
    figures,
    probs,
    seq_len(nrow(grid)),
    series_names(job$fit, "mean")
  )
}

# An outcome's levels take the colours, unless a second variable does.
effects_plot <- function(table, variables, curved) {
  x <- variables[[1]]
  has_levels <- !is.null(table[[".level"]])
  colour <- c(variables[-1], if (has_levels) ".level")[1]
  for (name in stats::na.omit(c(if (!curved) x, colour))) {
    table[[name]] <- factor(table[[name]], unique(table[[name]]))
  }
  colours <- bayesplot::color_scheme_get()
  fixed <- \(...) if (is.na(colour)) list(...)
  ends <- mapped(ymin = ".lower", ymax = ".upper")
  layers <- if (curved) {
    list(
      do.call(
        ggplot2::geom_ribbon,
        c(list(ends, colour = NA, alpha = 0.25), fixed(fill = colours$mid))
      ),
      do.call(ggplot2::geom_line, as.list(fixed(colour = colours$dark)))
    )
  } else {
    apart <- ggplot2::position_dodge(0.4)
    do.call(
      ggplot2::geom_pointrange,
      c(list(ends, position = apart), fixed(colour = colours$dark))
    )
  }
  ggplot2::ggplot(table, mapped(x = x, y = ".mean")) +
    (if (!is.na(colour)) mapped(colour = colour, fill = colour)) +
    layers +
    (if (nlevels(table[[x]]) > 10) {
      ggplot2::guides(x = ggplot2::guide_axis(check.overlap = TRUE, angle = 90))
    }) +
    (if (identical(colour, ".level")) {
      ggplot2::labs(colour = NULL, fill = NULL)
    }) +
    (if (has_levels && length(variables) == 2) ggplot2::facet_wrap(".level")) +
    bayesplot::bayesplot_theme_get()
}

effects_label <- function(job) {
  family <- fitted_family(job$fit)
  if (!is.null(job$given$dpar)) {
    return(job$given$dpar)
  }
  if (family$hazards) {
    return("Relative hazard")
  }
  is_chance <- has_trials(family) || !is.null(job$fit$model$levels)
  paste(if (is_chance) "Probability of" else "Mean of", outcome_name(job))
}

# The names of the factors and maps whose effects are all left out.
unused_groups <- function(job) {
  names <- function(re_form) {
    c(
      vapply(chosen_groupings(job$fit, re_form), factor_name, ""),
      field_of(chosen_maps(job$fit, re_form), "variable")
    )
  }
  setdiff(names(NULL), names(job$given$re.form))
}

held_text <- function(held, average, unused) {
  values <- vapply(held, \(x) toString(format(x, digits = 4)), "")
  text <- c(
    if (average) "Averaged over the rows",
    if (length(held) > 0) {
      paste("At", enumerate(paste(names(held), "=", values), 8))
    },
    if (length(unused) > 0) {
      sprintf("The effects of %s are zero", enumerate(unused))
    }
  )
  if (length(text) > 0) {
    paste(strwrap(paste(text, collapse = ". "), 80), collapse = "\n")
  }
}
