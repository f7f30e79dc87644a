# The fixed terms of the parameters other than mu that have formulas. Their
# coefficients have roles such as "sigma:alpha" and "sigma:beta".

base_role <- function(roles) sub(".*:", "", roles)

# The parameter that each role's variables are of, or are.
role_dpar <- function(roles) {
  own <- roles %in% c("alpha", "beta", "threshold", "sd")
  ifelse(own, "mu", sub(":.*", "", roles))
}

# Whether a method that was `given` a `dpar`, or none, needs these.
is_asked <- function(dpars, given) {
  is.null(given$dpar) | dpars %in% given$dpar
}

# Each of the `dpars` has its `predictors` and its `offset`.
frame_dpars <- function(frame, options) {
  read <- function(side) {
    names <- variable_names(side$terms)
    own <- lapply(side$names, \(name) frame[[name]] %||% numeric(nrow(frame)))
    own <- as_frame(stats::setNames(own, names))
    attr(own, "terms") <- side$terms
    contrasts <- options$contrasts[names(options$contrasts) %in% names]
    given <- list(
      bars = side$bars,
      contrasts = contrasts,
      sparse = options$sparse
    )
    c(frame_predictors(own, given), list(offset = frame_offset(own)))
  }
  if (length(options$dpars) > 0) list(dpars = lapply(options$dpars, read))
}

dpar_inputs <- function(fit, source, given) {
  dpars <- fit$recipe$dpars
  sides <- lapply(
    dpars[is_asked(names(dpars), given)],
    side_inputs,
    fit,
    source
  )
  variables <- lapply(sides, \(one) c(one$variables, one$offsets))
  list(sides = sides, variables = do.call(c, unname(variables)))
}

dpar_columns <- function(fit, inputs, rows) {
  read <- function(side) {
    offset <- take_rows(Reduce(`+`, side$offsets), rows$complete)
    c(fixed_columns(fit, side, rows), list(offset = offset))
  }
  if (length(inputs$sides) > 0) list(dpars = lapply(inputs$sides, read))
}

# An intercept is a column here.
with_dpar_columns <- function(data, dpars) {
  for (owner in seq_along(dpars)) {
    predictors <- dpars[[owner]]$predictors
    if (predictors$intercept && predictors$skip == 0) {
      data <- with_columns(data, matrix(1, predictors$rows), 1, owner)
    }
    own <- column_fields(predictors)
    if (!is.null(own$sparse)) {
      data <- with_columns(data, own$sparse, predictors$count, owner)
    }
    for (block in Filter(length, own$blocks)) {
      data <- with_columns(data, block, NCOL(block), owner)
    }
  }
  # There may be no columns yet.
  if (length(dpars) > 0) {
    data$owners <- data$owners %||% integer(length(data$centre))
  }
  data
}

dpar_predictors <- function(read, name) {
  replace(read$predictors, "source", sprintf("the model matrix of `%s`", name))
}

with_only_columns <- function(data, predictors) {
  own <- c(column_fields(predictors), intercept = predictors$intercept)
  replace(data, names(own), own)
}

# Each is a model of its own, as far as `coefficient_priors()` needs one.
build_dpars <- function(design, data, statistics, threads) {
  build <- function(read, name) {
    predictors <- dpar_predictors(read, name)
    own <- with_only_columns(data, predictors)
    columns <- design$shards$dpar_columns[[name]] %||%
      summarise_predictors(own, own$frequencies, threads)
    check_columns(predictors, columns, fitted_rows(own), own$intercept)
    link <- dpar_link(design$family, name)
    counts <- share_counts(design$family, statistics$specials)[[name]]
    rarer <- \(statistics, n) min(counts %||% n)
    list(
      predictors = predictors,
      data = own,
      columns = columns,
      outcome = design$outcome,
      copies = design$copies,
      family = list(link = link, rarer = rarer),
      offset = mean(take_rows(read$offset, data$kept) %||% 0)
    )
  }
  Map(build, design$dpars, names(design$dpars))
}

# For each share, about how many rows have its event and how many do not.
share_counts <- function(family, specials) {
  if (length(family$shares) == 0) {
    return(NULL)
  }
  extra <- sum(specials[-1]) * if (family$mixture == "inflated") 0.5 else 1
  counts <- list(c(extra, sum(specials) - extra), specials[3:2])
  stats::setNames(counts[seq_along(family$shares)], family$shares)
}

# As `model_parameters()` has them, with each one's `term`.
dpar_parameters <- function(dpars) {
  each <- Map(
    function(dpar, name) {
      predictors <- dpar$predictors
      first <- if (predictors$intercept) "Intercept"
      counts <- c(length(first), predictors$count)
      # A smooth's columns have the parameter in their names already.
      named <- predictors$of_smooths %||% 0
      prefixes <- rep(c(paste0(name, "_"), ""), c(sum(counts) - named, named))
      list(
        role = paste0(
          name,
          ":",
          rep(c("alpha", "beta"), counts),
          recycle0 = TRUE
        ),
        array = paste0(prefixes, c(first, predictors$names), recycle0 = TRUE),
        term = sprintf("%s_%s", name, c(first, predictors$term_labels))
      )
    },
    dpars,
    names(dpars)
  )
  lapply(
    stats::setNames(nm = c("role", "array", "term")),
    \(name) unname(field_of(each, name))
  )
}

# Their stored columns are divided by this too, so that a large change in any of
# the core's coefficients is the guess's spread.
dpar_unit <- function(model) 2^round(log2(model$guess$spread / 2))

# The `centre`, the `scale`, the `mean` and the `sd` of each of their columns.
dpar_units <- function(model) {
  units <- lapply(unname(model$dpars), function(dpar) {
    columns <- dpar$columns
    data <- standardise(dpar$data, columns, 1e-100)
    own <- list(
      centre = data$centre,
      scale = data$scale,
      mean = columns$mean,
      sd = sd_or_one(columns)
    )
    Map(\(first, x) c(first[data$intercept], x), c(0, 1, 0, 1), own)
  })
  units <- lapply(1:4, \(i) field_of(units, i))
  names(units) <- c("centre", "scale", "mean", "sd")
  replace(units, "scale", list(units$scale * dpar_unit(model)))
}

# On a log or a logit scale, 2.5 is a large change.
dpar_priors <- function(model, roles, measured) {
  priors <- lapply(
    intersect(names(model$dpars), role_dpar(roles)),
    function(name) {
      dpar <- model$dpars[[name]]
      level <- model$guess$dpars[[name]]
      anchored <- dpar$data$intercept
      plan <- spread_plan(dpar$columns, anchored, fitted_rows(dpar$data))
      sums <- spread_sums(dpar$data, plan, measured$threads)
      measured$sums <- c(sums, list(plan = plan))
      unit <- hypotenuse(1, (!anchored) * level / 2.5)
      measured$scales <- list(level = level, unit = unit)
      priors <- coefficient_priors(dpar, "beta", measured)
      stats::setNames(priors, paste0(name, ":", names(priors)))
    }
  )
  do.call(c, priors)
}

# `Model::others` in src/model/model.h.
core_others <- function(model) {
  roles <- model$parameters$role
  first <- sum(roles %in% c("alpha", "beta"))
  counts <- vapply(names(model$dpars), \(x) sum(role_dpar(roles) == x), 0)
  unname(Map(
    \(dpar, first, count) {
      list(first = first, count = count, intercept = dpar$data$intercept)
    },
    model$dpars,
    first + cumsum(counts) - counts,
    counts
  ))
}
