#' @rdname bayesgpu_fit
#' @export
print.bayesgpu_fit <- function(x, max_rows = 25, ..., digits = NULL) {
  check_dots_empty(...length(), ...names(), names(formals()))
  digits <- check_whole(digits, "digits", 0, 22, null_ok = TRUE)
  fit <- check_fit(x)
  if (!is_number(max_rows) && !identical(max_rows, Inf) || max_rows < 1) {
    abort_argument("max_rows", "a number from 1 up", max_rows)
  }
  shown <- shown_variables(fit, max_rows)
  hidden <- length(fit$model$variables) - length(shown)
  writeLines(with_decimal_point(c(
    header_lines(fit),
    "",
    table_lines(summarise_variables(fit, shown, c(0.025, 0.975)), digits),
    if (hidden > 0) paste("... and", count_text(hidden), "more in summary()"),
    "",
    verdict(fit)
  )))
  invisible(x)
}

# Sds, correlations and global scales are shown however many come before them.
shown_variables <- function(fit, max_rows) {
  main <- setdiff(main_variables(fit), which(is_free_coefficient(fit)))
  main[
    seq_along(main) <= max_rows |
      fit$model$roles[main] %in% pooled_roles
  ]
}

groups_text <- function(fit) {
  if (length(fit_groupings(fit)) > 0) {
    counts <- ngrps(fit)
    paste0(
      toString(sprintf("%s (%s levels)", names(counts), count_text(counts))),
      if (!is.null(fit$level_draws)) {
        sprintf("; effects kept for %s draws", count_text(fit$info$level_draws))
      }
    )
  }
}

title_text <- function(model) {
  family <- check_family(model$family, model$link)
  title <- if (
    has_trials(family) && family$link == "logit" && !family$composite
  ) {
    "Bayesian logistic regression"
  } else {
    sprintf("Bayesian regression: %s family, %s link", model$family, model$link)
  }
  paste0(title, if (model$prior_only) " (prior only: the outcome is not used)")
}

data_text <- function(model, rows) {
  compose(
    paste0(
      "{count_text(rows)} {cli::qty(min(rows, 2))}row{?s}",
      if (model$total_weight != rows) " ({weight} with weights and trials)",
      if (model$dropped_rows > 0) " after dropping {dropped} with NA",
      ", {count_text(k)} {cli::qty(k)}predictor{?s}",
      if (!is.null(model$event)) "; the event is {value_text(event)}",
      switch(
        check_family(model$family)$outcome,
        ordered = "; the levels rise {value_text(levels)}",
        categories = "; the reference level is {value_text(levels[1])}"
      )
    ),
    rows = rows,
    weight = count_text(model$total_weight),
    dropped = count_text(model$dropped_rows),
    k = model$predictors,
    event = model$event,
    levels = model$levels
  )
}

is_centred <- function(model, roles = c("alpha", "threshold")) {
  roles <- roles[base_role(roles) %in% c("alpha", "threshold")]
  any(model$prior_table$centered[which(model$roles %in% roles)])
}

censoring_text <- function(counts) {
  if (length(counts) > 0) {
    where <- c(
      right = "on the right",
      left = "on the left",
      interval = "in intervals"
    )
    toString(paste(count_text(counts), where[names(counts)]))
  }
}

priors_text <- function(model) {
  roles <- model$roles[match(model$prior_table$variable, model$variables)]
  labels <- c(alpha = "intercept", beta = "coefficients")
  texts <- lapply(names(model$priors), function(role) {
    named <- Filter(\(one) roles[[one$rows[[1]]]] == role, model$named_priors)
    rest <- setdiff(which(roles == role), field_of(named, "rows"))
    prior <- model$priors[[role]]
    label <- role
    if (model$variables[[1]] != "alpha" && role %in% names(labels)) {
      label <- labels[[role]]
    } else if (base_role(role) != role) {
      label <- paste(role_dpar(role), labels[[base_role(role)]])
    }
    if (length(named) > 0) {
      label <- paste("other", label)
      fields <- names(prior_numbers(prior))
      prior[fields] <- model$prior_table[rest, fields, drop = FALSE]
      prior$autoscale <- FALSE
    }
    priors <- c(lapply(named, `[[`, "prior"), if (length(rest) > 0) list(prior))
    paste0(
      c(field_of(named, "name"), label)[seq_along(priors)],
      if (is_centred(model, role)) " (centred)",
      " ~ ",
      vapply(priors, format, "")
    )
  })
  toString(unlist(texts))
}

# A fit keeps a high Pareto k only if even the largest weight is small.
steps_text <- function(info) {
  if (info$algorithm != "independence") {
    unit <- if (info$algorithm == "nuts") "trajectories" else "sweeps"
    several <- isTRUE(info$steps_per_draw > 1) && is.na(info$acceptance)
    return(if (several) paste(info$steps_per_draw, unit, "for each draw"))
  }
  sprintf(
    "%d a draw; acceptance %.2f, rejection run %s, Pareto k %.2f%s",
    info$steps_per_draw,
    info$acceptance,
    count_text(info$longest_rejection_run),
    info$pareto_k,
    if (isTRUE(info$pareto_k >= 0.7)) " (harmless)" else ""
  )
}

pauses_text <- function(info) {
  paste0(
    format(signif(info$seconds_paused, 3)),
    " s of that",
    if (!is.na(info$peak_temperature)) {
      sprintf("; the GPU reached %.0f degrees C", info$peak_temperature)
    }
  )
}

split_text <- function(split) {
  where <- ifelse(is.na(split$id), "the CPU", paste("device", split$id))
  whose <- ifelse(is.na(split$worker), "", paste(" of worker", split$worker))
  enumerate(paste0(count_text(split$rows), " rows on ", where, whose), 4)
}

shards_text <- function(info) {
  paste0(
    count_text(info$shards),
    ", visited ",
    count_text(info$round_trips),
    " times"
  )
}

header_lines <- function(fit) {
  info <- fit$info
  model <- fit$model
  lines <- c(
    Formula = model$formula,
    Data = data_text(model, info$rows),
    Imputed = if (is_pooled(fit)) {
      paste(length(fit$imputations), "data sets, pooled; R-hat is within each")
    },
    Censored = censoring_text(model$censored),
    ask_types("header", fit),
    Device = sprintf(
      "%s (%s, %s precision)",
      info$device,
      c(opencl = "OpenCL", native = "native")[[info$backend]],
      info$precision
    ),
    Split = if (nrow(info$split) > 1) split_text(info$split),
    Shards = if (is_sharded_fit(fit)) shards_text(info),
    Sampler = compose(
      "{name}, {chains} chain{?s} of {count_text(draws)}
       {cli::qty(draws)}draw{?s} after {count_text(warmup)} of warm-up",
      name = sampler_names[[info$algorithm]],
      chains = info$chains,
      draws = nrow(fit$draws),
      warmup = info$iter_warmup
    ),
    Steps = steps_text(info),
    Time = paste(format(signif(info$seconds[["total"]], 3)), "s"),
    Pauses = if (info$seconds_paused > 0) pauses_text(info),
    Priors = priors_text(model)
  )
  c(
    title_text(model),
    if (!info$complete) {
      "Incomplete: the run was stopped before its last checks."
    },
    paste(format(paste0(names(lines), ":")), lines)
  )
}

# To the second significant digit of `sd`, past which a figure is noise.
format_estimates <- function(values, sd) {
  if (!is.finite(sd) || sd == 0) {
    return(sprintf("%.3g", values))
  }
  last <- floor(log10(signif(sd, 2))) - 1
  if (last < -7 || last > 6) {
    digits <- pmin(pmax(floor(log10(abs(values))) - last, 0), 15)
    return(sprintf("%.*e", as.integer(digits), values))
  }
  # Adding zero turns -0 into 0.
  sprintf("%.*f", as.integer(max(-last, 0)), round(values, -last) + 0)
}

table_lines <- function(summary, digits = NULL) {
  format_row <- function(row) {
    if (is.null(digits)) {
      return(format_estimates(row, row[["sd"]]))
    }
    sprintf("%.*f", digits, round(row, digits) + 0)
  }
  estimates <- as.matrix(summary[c("mean", "sd", "q2.5", "q97.5")])
  cells <- cbind(
    t(apply(estimates, 1, format_row)),
    sprintf("%.3f", summary$rhat),
    sprintf("%.0f", summary$ess_bulk),
    sprintf("%.0f", summary$ess_tail)
  )
  titles <- c("mean", "sd", "2.5%", "97.5%", "R-hat", "ESS bulk", "ESS tail")
  cells <- apply(rbind(titles, cells), 2, format, justify = "right")
  names <- format(c("", encodeString(summary$variable)))
  paste(names, apply(cells, 1, paste, collapse = "  "), sep = "  ")
}

verdict <- function(fit) {
  problems <- fit_problems(fit)
  labels <- field_of(problems, "label")
  of_model <- vapply(problems, is_of_model, NA)
  others <- setdiff(fit$warnings, field_of(problems, "topic"))
  cautions <- c(labels[of_model], warning_labels[others])
  convergence <- fit$convergence[!is_thinned(fit), ]
  figures <- sprintf(
    "%sR-hat at most %.3f, ESS at least %s.",
    if (fit$info$algorithm == "nuts") "no divergences, " else "",
    max(convergence$rhat),
    count_text(min(convergence[c("ess_bulk", "ess_tail")]))
  )
  c(
    if (!all(of_model)) {
      paste0("Do not rely on these draws: ", toString(labels[!of_model]), ".")
    } else if (length(cautions) > 0) {
      paste("The chains converged:", figures)
    } else {
      paste("No problems found:", figures)
    },
    if (length(cautions) > 0) {
      paste0("Heed the warnings: ", paste(cautions, collapse = "; "), ".")
    }
  )
}
