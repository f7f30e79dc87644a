# nolint start: object_name_linter.

#' Check the model against its data
#'
#' A method for bayesplot's generic. It simulates the outcome many times over,
#' and shows a statistic of the data beside that of the simulations. They are
#' made a few at a time, and only their statistics are kept.
#'
#' A row is simulated as many times as its weight says. If the weights are not
#' whole numbers, or add over 10 million rows, each row counts once.
#'
#' @section Calibration:
#' A row's fitted probability leans towards its own outcome, most of all where
#' many effects are shrunk. Rows that are sorted by it then have more extreme
#' outcomes than the simulations do, even if the model is right. So with
#' group-level terms or a horseshoe, the rows are both sorted and simulated
#' under one posterior draw, which `seed` chooses. If the model and its priors
#' are right, the outcome has the same distribution given that draw as the
#' simulations have, so each interval holds its point with probability `prob`.
#'
#' With more coefficients than the square root of the number of rows, one draw
#' is used if their prior shrinks them enough to need it. Under a much wider
#' prior it is the single draws that are too extreme. The axis says which was
#' used.
#'
#' @section Survival:
#' Each curve is Kaplan and Meier's estimate. A simulated row enters when the
#' real one did, and is censored when that was; a row that had its event gets a
#' later time of censoring from the other rows'. Under left or interval
#' censoring, the observed curve is Turnbull's estimate, and the simulations are
#' not censored. Other checks would mistake censored values for outcomes, so a
#' censored fit has only this one and bayesplot's `"km_overlay"`.
#'
#' @param object A [bayesgpu_fit]. With `prior_only = TRUE`, this checks the
#'   priors.
#' @param type What to show, by default the first that suits the family:
#'   * `"calibration"`, for a binomial fit: the share of events in up to ten
#'     groups of rows, against their fitted probability. See below.
#'   * `"rootogram"`, for counts: how often each occurs, on a square-root scale.
#'   * `"bars"`, for levels: how often each occurs.
#'   * `"zeros"`, for zero-inflated and hurdle fits: the share of zeros.
#'   * `"survival"`, for times and censored outcomes: the share that lies above
#'     each value. See below.
#'   * `"density"`: the outcome's density. A caption counts the values beyond
#'     the axis.
#'   * `"loo_pit"`: where each outcome falls among those predicted without its
#'     row. If the model is right these shares are uniform, and their
#'     distribution function stays among those of uniform samples.
#'   * `"stat"`: the distribution of `stat`, with the share of the simulations
#'     that reach the observed one. It is the default if `stat` is given, and
#'     for a binomial fit's priors.
#'
#'   Any other name, such as `"ecdf_overlay"`, calls that `ppc_*()` function of
#'   bayesplot, which takes all the simulations at once. Its `x` may name a
#'   column. Its `loo_*` plots are not offered.
#' @param ... `device`, `threads` and `re.form`, or arguments for bayesplot's
#'   function.
#' @param group The names of columns of the data, or a value for each fitted
#'   row. Each group gets a panel. A number with over 12 values is cut at its
#'   quartiles.
#' @param stat A function that makes one number of the outcome, or its name.
#' @param ndraws The number of simulations: by default 200, or 100 above 100,000
#'   rows, or 50 for densities and for bayesplot's own plots.
#' @param prob The share of the simulations that the intervals hold.
#' @param seed For the simulations. `NULL` takes one from R's generator.
#' @return A ggplot, whose `data` holds the figures.
#' @examplesIf requireNamespace("bayesplot", quietly = TRUE)
#' fit <- fit_glm_gpu(breaks ~ tension, warpbreaks, poisson(), device = "cpu")
#' bayesplot::pp_check(fit)
#' bayesplot::pp_check(fit, stat = sd, group = "wool")
#' @rawNamespace S3method(bayesplot::pp_check, bayesgpu_fit)
pp_check.bayesgpu_fit <- function(
  object,
  type = NULL,
  ...,
  group = NULL,
  stat = NULL,
  ndraws = NULL,
  prob = 0.9,
  seed = NULL
) {
  fit <- check_fit(object)
  type <- check_check_type(type %||% default_check(fit, stat), fit)
  own <- type %in% names(checks())
  dots <- with_own_names(list(...), "re.form")
  ours <- own | argument_names(dots) %in% c(place_arguments, "re.form")
  job <- new_job(fit, ndraws, dots[ours], names(formals()), "re.form")
  count <- ndraws %||% min(usual_simulations(fit, type), job$count)
  job$ids <- spaced_draws(draw_count(fit), count)
  job$seed <- check_seed(seed)
  given <- list(stat = stat, prob = if (!missing(prob)) prob)
  source <- read_source(fit)
  groups <- if (!is.null(group)) {
    source_groups(source, group, "group", max_panels)
  }
  units <- check_units(job, source, groups)
  if (!own) {
    extra <- c(dots[!ours], list(group = units$groups), given)
    if (!is.null(extra[["x"]])) {
      extra$x <- row_variable(source, extra[["x"]])[units$rows]
    }
    return(bayesplot_check(job, units, type, Filter(Negate(is.null), extra)))
  }
  check_options_used(given, type)
  label <- if (is.function(stat)) {
    model_name(substitute(stat)) %||% "statistic"
  } else {
    stat %||% "mean"
  }
  options <- list(
    stat = check_stat(stat %||% mean, parent.frame()),
    label = label,
    probs = central_probs(prob, "prob")
  )
  check <- checks()[[type]](job, units, options)
  job$ids <- check$ids %||% job$ids
  simulated <- check$simulated %||%
    measure_simulations(job, check$units %||% units, check$measure)
  observed <- check$observed %||% check$measure((check$units %||% units)$y)
  check$draw(observed, simulated) +
    (if (!is.null(groups)) {
      ggplot2::facet_wrap(
        "group",
        scales = if (type == "calibration") "fixed" else "free"
      )
    }) +
    check_theme()
}

# nolint end

# A number with more values is cut at its quartiles.
max_panels <- 12

usual_simulations <- function(fit, type) {
  if (
    !type %in% names(checks()) || type %in% c("density", "survival", "loo_pit")
  ) {
    return(50)
  }
  if (fit$info$rows > 1e5) 100 else 200
}

check_options_used <- function(given, type) {
  used <- switch(
    type,
    stat = "stat",
    density = ,
    survival = ,
    loo_pit = ,
    zeros = NULL,
    "prob"
  )
  unused <- given[setdiff(names(given), used)]
  refuse_unused(unused, sprintf('a "%s" check', type))
}

default_check <- function(fit, stat) {
  family <- fitted_family(fit)
  if (!is.null(stat) || has_trials(family) && fit$model$prior_only) {
    return("stat")
  }
  if (family$mixture != "none") {
    return("zeros")
  }
  if (family$times || any(c("censored", "entry") %in% family$limits)) {
    return("survival")
  }
  switch(
    family$outcome,
    trials = "calibration",
    counts = "rootogram",
    ordered = ,
    categories = "bars",
    "density"
  )
}

check_check_type <- function(type, fit) {
  family <- fitted_family(fit)
  unsuited <- c(
    if (!has_trials(family)) "calibration",
    if (family$outcome == "numbers") c("rootogram", "bars"),
    if (!family$outcome %in% c("numbers", "counts")) "survival",
    if (!is.null(fit$model$levels)) "zeros",
    if (is_categorical(family) || fit$model$prior_only) "loo_pit"
  )
  limited <- any(c("censored", "entry") %in% family$limits)
  if (limited && !isTRUE(grepl("survival|km_overlay", type))) {
    abort_input(
      "A censored outcome, or one with late entry, has no {value_text(type)}
       check.",
      "Use `type = \"survival\"`.",
      type = type
    )
  }
  suited <- setdiff(names(checks()), unsuited)
  if (is_string(type)) {
    type <- sub("^ppc_", "", type)
    # A group makes panels of any of ours.
    if (sub("_grouped$", "", type) %in% names(checks())) {
      type <- sub("_grouped$", "", type)
    } else if (
      paste0("ppc_", type) %in%
        bayesplot::available_ppc(pattern = "^ppc_loo", invert = TRUE)
    ) {
      return(type)
    }
  }
  check_choice(type, "type", suited)
}

row_variable <- function(source, x) {
  if (is_string(x)) {
    check_saved_columns(x, source$unsaved, "Give `x` a value for each row.")
    x <- source$columns[[check_choice(x, "x", names(source$columns))]]
  }
  row_values(x, "`x`", source$count, "the fit")
}

check_stat <- function(stat, frame) {
  found <- if (is_string(stat)) get0(stat, frame, mode = "function") else stat
  if (!is.function(found)) {
    abort_argument("stat", "a function, or its name", stat)
  }
  found
}

# Rows that the weights may add.
max_added_units <- 1e7

# What is simulated: the `rows` of the `data`, each as often as its weight says,
# with their observed `y`, their `trials`, their `groups` and, if they are
# limited, their `ends`.
check_units <- function(job, source, groups) {
  cases <- source_cases(job$fit, source, job$given, c("y", "weights", "spread"))
  weights <- cases$response$weights %||% 1
  if (any(weights != round(weights)) || sum(weights - 1) > max_added_units) {
    inform(
      "weights",
      "The weights are not a modest number of repeats, so each row counts once."
    )
    weights <- 1
  }
  rows <- rep(seq_len(cases$count), weights)
  ends <- cases$outcome$ends
  if (!is.null(ends$entry)) {
    lb <- pmax(cases$outcome$bounds$lb %||% -Inf, ends$entry)
    cases$outcome$bounds$lb <- lb
  }
  list(
    cases = cases,
    ends = lapply(ends, `[`, rows),
    data = case_data(job, cases, outcome_weights(cases)),
    rows = rows,
    y = observed_outcomes(cases, job$fit)[rows],
    trials = cases$response$trials[rows] %||% rep(1, length(rows)),
    groups = groups[rows]
  )
}

# A matrix of draws and units.
simulate_units <- function(job, units, ids, seed) {
  data <- replace(units$data, "kept", list(as.double(units$rows)))
  extent <- c(length(ids), length(units$rows))
  ask_core(
    with_draws(job, ids),
    data,
    "outcome",
    "none",
    seed = seed,
    attributes = list(dim = extent)
  )
}

simulated_at_once <- 2^22

# A column for each simulation.
measure_simulations <- function(job, units, measure) {
  step <- max(simulated_at_once %/% length(units$rows), 1)
  batches <- split(job$ids, (seq_along(job$ids) - 1) %/% step)
  # Seeds that are next to each other share no batch.
  seeds <- (job$seed + 1000003 * seq_along(batches)) %% 2^32
  parts <- Map(
    function(ids, seed) {
      outcomes <- simulate_units(job, units, ids, seed)
      lapply(seq_along(ids), \(s) measure(outcomes[s, ]))
    },
    batches,
    seeds
  )
  do.call(cbind, unname(unlist(parts, recursive = FALSE)))
}

bayesplot_check <- function(job, units, type, arguments) {
  values <- as.double(length(job$ids)) * length(units$rows)
  check_memory(100 * values, "bayesplot's own plot", "Lower `ndraws`.")
  if (
    !is.null(arguments$group) &&
      paste0("ppc_", type, "_grouped") %in% bayesplot::available_ppc()
  ) {
    type <- paste0(type, "_grouped")
  }
  draw <- getExportedValue("bayesplot", paste0("ppc_", type))
  check_plot_arguments(
    arguments,
    draw,
    # These pass their other arguments on to it.
    if (startsWith(type, "km_overlay")) bayesplot::ppc_ecdf_overlay
  )
  simulated <- simulate_units(job, units, job$ids, job$seed)
  do.call(function(...) draw(units$y, simulated, ...), arguments)
}
