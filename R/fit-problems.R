# Signs that the draws cannot be trusted, and what to do about each.

# The thresholds are those of Vehtari et al. (2021) and Betancourt (2016).
max_rhat <- 1.01
min_ess_per_chain <- 100
min_ebfmi <- 0.3

# What the verdict calls the other warnings of a fit, by topic.
warning_labels <- c(
  collinear = "collinear columns",
  scale = "columns that hardly vary",
  outlier = "a far outlier",
  levels = "doubtful levels",
  censoring = "an outcome that is censored in every row",
  weights = "weights that add up to little",
  formula = "a slip in the formula",
  shard = "doubtful shards",
  prior = "a prior that is not used",
  algorithm = "a change of sampler",
  checkpoint = "the checkpoint",
  device = "a device that failed",
  heat = "heat",
  precision = "a change of precision",
  trace = "the trace"
)

# A list with a `topic`, a short `label`, a `finding` and a `remedy` for each.
# One that is `of_model` leaves the draws true to the posterior.
fit_problems <- function(fit) {
  if (is_pooled(fit)) {
    return(pooled_problems(fit))
  }
  checks <- list(
    conflict_problem,
    modes_problem,
    divergence_problem,
    treedepth_problem,
    ebfmi_problem,
    rhat_problem,
    ess_problem
  )
  Filter(Negate(is.null), lapply(checks, function(check) check(fit)))
}

# Of each kind, that of the first imputation that has it.
pooled_problems <- function(fit) {
  found <- lapply(seq_along(fit$imputations), function(i) {
    lapply(fit_problems(imputed_fit(fit, i)), function(problem) {
      problem$finding <- sprintf("In imputation %d: %s", i, problem$finding)
      problem
    })
  })
  found <- do.call(c, found)
  as.list(found[!duplicated(field_of(found, "topic"))])
}

# Returns whether any concerns the draws.
warn_problems <- function(fit) {
  problems <- fit_problems(fit)
  for (problem in problems) {
    warn_lines(problem$topic, c(problem$finding, problem$remedy))
  }
  !all(vapply(problems, is_of_model, NA))
}

is_of_model <- function(problem) isTRUE(problem$of_model)

iterations_text <- function(count, info) {
  total <- as.double(info$chains) * info$iter_sampling
  paste(count_text(count), "of", count_text(total), "iterations")
}

conflict_problem <- function(fit) {
  if (length(fit$conflicts) > 0) {
    list(
      topic = "prior",
      label = paste(
        "the prior conflicts with the data for",
        enumerate(fit$conflicts, 3)
      ),
      of_model = TRUE,
      finding = sprintf(
        "The prior that was given for %s conflicts with the data.",
        enumerate(fit$conflicts, 3)
      ),
      remedy = paste(
        "Check that it is in the data's units, or leave it out to get the",
        "default."
      )
    )
  }
}

# It names the coefficient that differs most between the two largest modes.
modes_problem <- function(fit) {
  modes <- fit$modes
  if (length(modes$shares) > 1) {
    first <- modes$points[[1]]
    second <- modes$points[[2]]
    spread <- apply(
      fit$draws[, 1, seq_along(first), drop = FALSE],
      3,
      stats::mad
    )
    apart <- abs(first - second) / pmax(spread, 1e-300)
    j <- which.max(apart)
    list(
      topic = "modes",
      label = "several modes",
      of_model = modes$jumps,
      finding = sprintf(
        paste(
          "The posterior has at least %d modes. At the two largest, %s is %.4g",
          "and %.4g, and they hold about %.2g and %.2g of the mass.",
          if (modes$jumps) {
            "The chains jump between them, but a mean may describe neither."
          } else {
            paste(
              "This run began under bayesgpu 0.1.0, whose chains seldom cross",
              "between modes, so the draws may give them other shares."
            )
          }
        ),
        length(modes$shares),
        fit$model$variables[[j]],
        first[[j]],
        second[[j]],
        modes$shares[[1]],
        modes$shares[[2]]
      ),
      remedy = paste(
        "Look for clusters that a predictor would explain, or for a prior that",
        "conflicts with the data."
      )
    )
  }
}

divergence_problem <- function(fit) {
  info <- fit$info
  if (info$divergences > 0) {
    list(
      topic = "divergence",
      label = "divergences",
      finding = paste(
        iterations_text(info$divergences, info),
        "diverged, so the draws may miss part of the posterior."
      ),
      remedy = paste0(
        "Raise `adapt_delta` to ",
        signif(1 - (1 - info$adapt_delta) / 10, 6),
        ", or use narrower priors."
      )
    )
  }
}

treedepth_problem <- function(fit) {
  info <- fit$info
  if (info$saturated_trees > 0) {
    list(
      topic = "treedepth",
      label = "saturated tree depth",
      finding = paste0(
        iterations_text(info$saturated_trees, info),
        " reached the maximum tree depth of ",
        info$max_treedepth,
        "."
      ),
      remedy = "Raise `max_treedepth`, or use narrower priors."
    )
  }
}

ebfmi_problem <- function(fit) {
  if (fit$info$algorithm != "nuts") {
    return(NULL)
  }
  energy <- fit$sampler_diagnostics[, , "energy__", drop = FALSE]
  ebfmi <- apply(energy, 2, function(x) sum(diff(x)^2) / sum((x - mean(x))^2))
  low <- which(ebfmi < min_ebfmi)
  if (length(low) > 0) {
    list(
      topic = "ebfmi",
      label = "low E-BFMI",
      finding = compose(
        "E-BFMI is below {min_ebfmi} in {n} chain{?s}, so the tails may be
         poorly explored.",
        n = length(low)
      ),
      remedy = "Raise `iter_warmup`, or use narrower priors."
    )
  }
}

# For each variable. Among hundreds of one kind, or levels with few draws, it is
# what the highest would pass by chance in one fit of 100, if a quarter of the
# draws were effective. The split chains' means have a chi-squared spread.
rhat_limits <- function(fit) {
  roles <- fit$model$roles
  kinds <- match(roles, unique(roles))
  count <- tabulate(kinds)
  freedom <- 2 * fit$info$chains - 1
  spread <- stats::qchisq(0.01 / count, freedom, lower.tail = FALSE) / freedom
  by_chance <- function(fit) {
    pmax(1 + 4 * (spread[kinds] - 1) / nrow(fit$draws), max_rhat)
  }
  limits <- ifelse(count[kinds] < 300, max_rhat, pmin(by_chance(fit), 1.05))
  ifelse(is_thinned(fit), by_chance(at_level_draws(fit)), limits)
}

rhat_problem <- function(fit) {
  rhat <- fit$convergence$rhat
  high <- which(rhat > max_rhat)
  if (length(high) > 0) {
    high <- which(rhat > rhat_limits(fit))
  }
  if (length(high) > 0) {
    list(
      topic = "rhat",
      label = "high R-hat",
      finding = sprintf(
        "The chains disagree: R-hat is above %s for %s, and reaches %.3f.",
        max_rhat,
        enumerate(fit$model$variables[high], 3),
        max(rhat[high])
      ),
      remedy = "Raise `iter_warmup` and `iter_sampling`."
    )
  }
}

ess_problem <- function(fit) {
  ess <- pmin(fit$convergence$ess_bulk, fit$convergence$ess_tail)
  enough <- min_ess_per_chain * fit$info$chains
  # Thinned levels are asked for the same share of their draws.
  share <- nrow(at_level_draws(fit)$draws) / nrow(fit$draws)
  low <- which(ifelse(
    is_thinned(fit),
    ess < enough * share,
    is.na(ess) | ess < enough
  ))
  if (length(low) > 0) {
    list(
      topic = "ess",
      label = "low ESS",
      finding = sprintf(
        "The effective sample size is %s for %s, so estimates are unreliable.",
        if (anyNA(ess[low])) "unknown or low" else paste("below", enough),
        enumerate(fit$model$variables[low], 3)
      ),
      remedy = "Raise `iter_sampling`."
    )
  }
}
