# The terms whose coefficients share a prior scale, as the core takes them.
# See `Pool` in src/model/hierarchy.h.

# In the order of their columns. A smooth's are dense, so they come first.
pooled_types <- c("smooth", "group", "map")

# The roles of the variables that such terms and the horseshoe add.
pooled_roles <- c("hs", "sd", "cor", "rho", "r")

# Those of the first linear predictor, then of the second, and so on. `parts` is
# a model or a recipe.
pooled_terms <- function(parts, predictors = model_predictors(parts)) {
  terms <- lapply(predictors %||% list(NULL), function(predictor) {
    lapply(pooled_types, function(type) {
      lapply(term_types()[[type]]$terms(parts, predictor), c, type = type)
    })
  })
  as.list(unlist(unlist(terms, FALSE), FALSE))
}

# Their rows of the prior table: each one's `variable` and `role`, and the
# `predictor` and the `term` that it also goes by.
pooled_parameters <- function(model) {
  each <- lapply(pooled_terms(model), ask_term, "scales")
  fields <- c("variable", "role", "predictor", "term")
  lapply(stats::setNames(nm = fields), \(name) {
    as.character(field_of(each, name))
  })
}

new_scales <- function(variable, term, label, role = "sd") {
  role <- rep_len(role, length(variable))
  list(
    variable = variable,
    role = role,
    predictor = ifelse(role == "sd", term$dpar %||% "mu", NA),
    term = ifelse(role == "sd", label, NA)
  )
}

# Each sd's scale is in the unit of its linear predictor.
pooled_priors <- function(model, roles, measured) {
  if (!"sd" %in% roles) {
    return(list(rho = prior_beta()))
  }
  parts <- lapply(term_types()[pooled_types], \(type) {
    type$sd_scales(model, measured)
  })
  scale <- rep(field_of(parts, "scale"), length(model$linear_predictors))
  scale <- unname(signif(scale, 3))
  prior <- as_prior("student_t", list(df = 3, location = 0, scale = scale))
  prior$centres <- parts$group$centres
  list(sd = prior, rho = prior_beta())
}

predictor_unit <- function(term, measured) {
  if (is.null(term$dpar)) measured$scales$unit else 1
}

# The stored columns of such a term are divided by this too.
stored_unit <- function(term, model) {
  if (is.null(term$dpar)) 1 else dpar_unit(model)
}

effect_count <- function(model) {
  own <- group_effect_count(model) +
    sum(field_of(model$smooths, "sizes"), map_sizes(model$maps))
  own * length(model$linear_predictors)
}

has_tied_levels <- function(parts) {
  related <- Filter(\(one) !is.null(one$cov), parts$groupings)
  length(c(parts$smooths, parts$maps, related)) > 0
}

# The fields are those of `Pool`. Places count from 0.
new_pool <- function(
  first,
  levels,
  first_hyper,
  scales,
  terms,
  width = 1,
  parent = NULL,
  parent_levels = integer(),
  parent_effects = integer(),
  basis = FALSE,
  structure = NULL
) {
  as.list(environment())
}

# Those of `GroupTerm`, with a row of `priors` for each sd.
new_pool_term <- function(priors, joint = FALSE, centres = numeric()) {
  list(width = nrow(priors), priors = priors, joint = joint, centres = centres)
}

priors_of <- function(model, variables) {
  table <- model$prior_table
  core_priors(table[match(variables, table$variable), ])
}

# Of the `count` columns from the core's place `first`.
stored_scales <- function(model, first, count = 1) {
  data <- model$data
  data$scale[first %% stored_columns(data) - data$intercept + seq_len(count)]
}

# The fields are those of `Hierarchy`.
core_hierarchy <- function(model) {
  if (block_size(model, "hyper") == 0) {
    return(NULL)
  }
  blocks <- model$blocks
  first <- stats::setNames(blocks$first, blocks$kind)
  terms <- model$terms
  # The groups come first, as a pool names its parent by number.
  kinds <- match(field_of(terms, "type"), c("group", "map", "smooth"))
  pools <- lapply(order(kinds), function(i) {
    ask_term(terms[[i]], "pools", model, first[blocks$term == i])
  })
  pools <- do.call(c, pools)
  mixed <- which(lengths(lapply(pools, `[[`, "bym2")) > 0)
  has_dispersion <- block_size(model, "auxiliary") > 0
  list(
    pools = pools,
    horseshoe = core_horseshoe(model, first[["hyper"]]),
    bym2 = lapply(mixed, \(i) list(pool = i - 1, priors = pools[[i]]$bym2)),
    effects = block_size(model, "effect"),
    hypers = block_size(model, "hyper"),
    dispersion = has_dispersion * first[["auxiliary"]],
    power = has_dispersion * model$family$information_power
  )
}
