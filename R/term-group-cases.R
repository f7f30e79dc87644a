# Group effects for the rows that a method is asked about.

fit_groupings <- function(fit) fit$recipe$groupings

# Each with the effects of all the linear predictors.
whole_groupings <- function(fit) {
  lapply(fit_groupings(fit), over_predictors, fit_predictors(fit))
}

# The groupings that `re.form` asks for. Each says which effects are `used`.
chosen_groupings <- function(fit, re_form) {
  groupings <- lapply(fit_groupings(fit), \(one) {
    c(one, used = list(one$effects))
  })
  if (is.null(re_form)) {
    return(groupings)
  }
  chosen <- list()
  for (bar in asked_bars(re_form)) {
    is_its <- \(one) setequal(names(one$keys), side_names(bar[[3]]))
    found <- FALSE
    for (grouping in Filter(is_its, groupings)) {
      effects <- asked_effects(bar[[2]], grouping)
      if (length(effects) > 0 && all(effects %in% grouping$effects)) {
        grouping$used <- union(chosen[[grouping$name]]$used, effects)
        chosen[[grouping$name]] <- grouping
        found <- TRUE
      }
    }
    if (!found) {
      abort_input(
        "`re.form` has `({code})`, and the model does not.",
        code = deparse1(bar)
      )
    }
  }
  chosen
}

asked_bars <- function(re_form) {
  if (is.atomic(re_form) && length(re_form) == 1 && is.na(re_form)) {
    return(NULL)
  }
  parts <- if (inherits(re_form, "formula")) {
    split_side(split_specials(re_form[[length(re_form)]], baseenv())$rest)
  }
  if (is.null(parts) || length(all.vars(parts$fixed)) > 0) {
    abort_input("`re.form` must be NULL, NA or a formula such as `~ (1 | g)`.")
  }
  parts$bars
}

# Those of one of the model's terms, or else some plain ones by name.
asked_effects <- function(side, grouping) {
  labels <- function(side) {
    terms <- side_terms(side)
    c(
      if (attr(terms, "intercept") == 1) "Intercept",
      attr(terms, "term.labels")
    )
  }
  same <- Position(
    \(term) setequal(labels(term$side), labels(side)),
    grouping$terms
  )
  if (is.na(same)) labels(side) else term_effects(grouping)[[same]]
}

# For each grouping that is asked for, its variables' `keys`, and its `terms`'.
group_inputs <- function(fit, source, given) {
  groupings <- chosen_groupings(fit, given$re.form)
  groupings <- groupings[is_asked(term_dpars(groupings), given)]
  inputs <- lapply(groupings, function(grouping) {
    keys <- lapply(names(grouping$keys), \(name) source_keys(fit, source, name))
    terms <- Map(
      function(term, effects) {
        if (any(effects %in% grouping$used)) {
          names <- stats::setNames(nm = side_names(term$side))
          lapply(names, \(name) {
            coded_value(fit, source, name, term$codings[[name]])
          })
        }
      },
      grouping$terms,
      term_effects(grouping)
    )
    list(grouping = grouping, keys = keys, terms = terms)
  })
  variables <- lapply(inputs, \(one) c(one$keys, do.call(c, one$terms)))
  list(
    groupings = inputs,
    variables = do.call(c, unname(variables)),
    allow_new = isTRUE(given$allow_new_levels)
  )
}

group_columns <- function(fit, inputs, rows) {
  list(groups = lapply(inputs$groupings, group_rows, rows, inputs$allow_new))
}

# As text. Unlike a predictor, it may have new levels, and be of another type.
source_keys <- function(fit, source, name) {
  source[names(source$unchanged)] <- source$unchanged
  expression <- fit$recipe$expressions[[name]]
  x <- if (is.name(expression) && !name %in% fit$recipe$fixed) {
    column <- as.character(expression)
    remedy <- if (!name %in% fit$recipe$strata) {
      "Add it, or leave its terms out with `re.form`."
    }
    check_has_columns(names(source$columns), column, remedy)
    as_column(source$columns[[column]], sprintf("`%s`", name))
  } else {
    for (column in intersect(all.vars(expression), names(source$columns))) {
      own <- fit$recipe$prototypes[[column]]
      if (is.factor(own)) {
        found <- as.character(unique(source$columns[[column]]))
        levels(fit$recipe$prototypes[[column]]) <- union(
          levels(own),
          found[!is.na(found)]
        )
      }
    }
    source_value(fit, source, name)
  }
  # `match()` would take the bits of all small negative ones for NaN.
  if (inherits(x, "integer64")) {
    x <- as_numbers(x, sprintf("`%s`", name))
  }
  seen <- unique(x)
  level_text(seen)[match(x, seen)]
}

# For with_effects(), with only the levels that these rows have. `places` holds
# their places among the grouping's, or NA, and `streams` numbers the new ones.
group_rows <- function(inputs, rows, allow_new) {
  grouping <- inputs$grouping
  numbers <- rows$numbers
  keys <- lapply(inputs$keys, take_rows, rows$complete)
  known <- length(grouping$levels)
  all <- combined_codes(Map(
    function(old, new) {
      places <- match_levels(new, old)
      new <- ifelse(is.na(places), new, old[places])
      match(c(old, new), unique(c(old, new)))
    },
    grouping$keys,
    keys
  ))
  ids <- all[-seq_len(known)]
  seen <- sort(unique(ids))
  places <- match(seen, all[seq_len(known)])
  if (anyNA(places) && !allow_new) {
    row <- match(seen[is.na(places)][[1]], ids)
    abort_input(
      "`{name}` is {value_text(value)} in row {count_text(row)}, which the fit
       has not seen.",
      "Use `allow_new_levels = TRUE`, or leave its terms out with `re.form`.",
      name = factor_name(grouping),
      value = paste(vapply(keys, `[[`, "", row), collapse = ":"),
      row = numbers[[row]]
    )
  }
  values <- matrix(
    0,
    length(numbers),
    length(grouping$effects),
    dimnames = list(NULL, grouping$effects)
  )
  for (i in which(!vapply(inputs$terms, is.null, NA))) {
    columns <- lapply(inputs$terms[[i]], take_coded, rows$complete)
    values[, term_effects(grouping)[[i]]] <- term_values(
      grouping$terms[[i]]$side,
      columns,
      numbers
    )
  }
  values[, !grouping$effects %in% grouping$used] <- 0
  list(
    codes = match(ids, seen),
    values = values,
    levels = length(seen),
    places = places
  )
}

take_coded <- function(x, rows) {
  `attr<-`(take_rows(x, rows), "contrasts", attr(x, "contrasts"))
}

# The job's draws as the core reads them for this `data`: each linear
# predictor's coefficients and the cases' effects, then any auxiliary ones.
core_draws <- function(job, data) {
  groups <- data$groups
  model <- job$fit$model
  own <- which(!model$roles %in% pooled_roles)
  plain <- length(c(data$smooths, groups, data$areas)) == 0
  if (!is.null(data$dpar)) {
    own <- own[role_dpar(model$roles[own]) == data$dpar]
  } else if (plain && is.null(data$family$composition)) {
    return(job$draws)
  }
  slopes <- base_role(model$roles[own]) %in% c("alpha", "beta")
  predictors <- fit_predictors(job$fit)
  sets <- effect_sets(fit_groupings(job$fit)[names(groups)], predictors)
  effects <- lapply(sets, function(set) {
    width <- length(set$effects)
    first <- match(effect_arrays(set), model$arrays)
    starts <- first + (groups[[set$name]]$places - 1) * width
    outer(seq_len(width) - 1, starts, `+`)
  })
  by_predictor <- \(x) matrix(as.double(x), ncol = max(length(predictors), 1))
  in_each <- function(find, which) {
    unlist(lapply(predictors %||% list(NULL), \(x) find(job$fit, which, x)))
  }
  places <- list(
    own[slopes],
    in_each(penalised_places, data$smooths),
    unlist(effects),
    in_each(area_places, data$areas)
  )
  places <- c(do.call(rbind, lapply(places, by_predictor)), own[!slopes])
  check_memory(
    8 * job$count * length(places),
    "The draws of these levels",
    "Lower `ndraws`."
  )
  draws <- vapply(places, \(place) job_draws(job, place), numeric(job$count))
  dim(draws) <- c(job$count, length(places))
  new <- lapply(sets, function(set) {
    new_effects(job, set, which(is.na(groups[[set$name]]$places)))
  })
  draws[, is.na(places)] <- unlist(new) %||% 0
  as_core_parameters(draws, model$roles[places], job$fit, data)
}

# NA for a place that is NA.
job_draws <- function(job, place) {
  job$draws[(place - 1) * job$count + seq_len(job$count)]
}

# Random effects of new levels: an array of draws, effects and levels.
new_effects <- function(job, grouping, streams) {
  if (length(streams) == 0) {
    return(NULL)
  }
  width <- length(grouping$effects)
  arrays <- vapply(fit_sets(job$fit), effect_arrays, "")
  kind <- match(effect_arrays(grouping), arrays)
  normals <- cpp_normals(job$level_seed, kind, streams, job$count * width)
  dim(normals) <- c(job$count, width, length(streams))
  draws <- \(variable) job_draws(job, match(variable, job$fit$model$variables))
  effects <- array(0, dim(normals))
  for (term in correlated_effects(grouping)) {
    at <- match(term, grouping$effects)
    root <- correlation_root(
      lapply(cor_names(grouping, term), draws),
      length(term)
    )
    for (i in seq_along(term)) {
      sd <- draws(sd_names(grouping, term[[i]])) * related_unit(grouping)
      for (j in seq_len(i)) {
        effects[, at[[i]], ] <- effects[, at[[i]], ] +
          sd * root[[i, j]] * normals[, at[[j]], ]
      }
    }
  }
  effects
}

# Cholesky's factor of every draw at once, as a matrix of vectors.
correlation_root <- function(correlations, width) {
  root <- matrix(list(0), width, width)
  overlap <- function(i, j) {
    Reduce(`+`, Map(`*`, root[i, seq_len(j - 1)], root[j, seq_len(j - 1)]), 0)
  }
  for (i in seq_len(width)) {
    for (j in seq_len(i - 1)) {
      given <- correlations[[(i - 1) * (i - 2) / 2 + j]]
      root[[i, j]] <- (given - overlap(i, j)) / root[[j, j]]
    }
    root[[i, i]] <- sqrt(pmax(1 - overlap(i, i), 1e-16))
  }
  root
}
