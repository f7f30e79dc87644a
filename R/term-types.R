# The types of term in a linear predictor, and the table of parameter blocks
# that follows from a model's terms.

# A type says how its terms are read, named, given priors and printed. The first
# eight functions speak for all of a model's terms of that type.
new_term_type <- function(
  # What the fitted rows teach it, and its columns for them: fields of a design.
  read = \(frame, options) NULL,
  # What it reads of other rows. A row with NA in its `variables` is left out.
  inputs = \(fit, source, given) NULL,
  # Its columns for the `complete` ones of those `rows`: fields of the cases.
  columns = \(fit, inputs, rows) NULL,
  # The defaults for those of the `roles` that are its own. `measured` holds the
  # outcome's `scales`, the `sums` over the rows, and the `threads`.
  priors = \(model, roles, measured) NULL,
  # Lines of a printed fit's header, by their titles.
  header = \(fit) NULL,
  # For a type in `pooled_types`: its terms in one linear predictor, which has a
  # name only if there are several; their sds' default `scale`s; and for each of
  # those, its `new_effect_set()`, unless no fixed column can stand in for them.
  terms = \(parts, predictor) NULL,
  sd_scales = \(model, measured) NULL,
  effects = \(model, measured) NULL,
  # One such term's rows of the prior table, as `new_scales()`.
  scales = \(term) NULL,
  # One term's variables, as `named_variables()`, by kind of block.
  variables = \(term, model) list(),
  # Its `Pool`s of src/model/hierarchy.h. `first` has its blocks' places.
  pools = \(term, model, first) NULL,
  # What the prior table does not show of its prior.
  numbers = \(term, model) NULL
) {
  as.list(environment())
}

term_types <- function() {
  list(
    group = new_term_type(
      read = frame_groups,
      inputs = group_inputs,
      columns = group_columns,
      terms = \(parts, predictor) {
        lapply(unname(parts$groupings), over_predictors, predictor)
      },
      sd_scales = group_sd_scales,
      effects = group_effects,
      scales = \(term) {
        new_scales(sd_names(term, term$effects), term, factor_name(term))
      },
      header = \(fit) c(Groups = groups_text(fit)),
      variables = function(term, model) {
        list(hyper = hyper_variables(term), effect = effect_variables(term))
      },
      pools = \(term, model, first) list(group_pool(term, model, first)),
      numbers = function(term, model) {
        widths <- lengths(correlated_effects(term))
        c(widths, structure_numbers(term$cov$given$structure))
      }
    ),
    smooth = new_term_type(
      read = frame_smooths,
      inputs = smooth_inputs,
      columns = smooth_columns,
      header = \(fit) c(Smooths = smooths_text(fit)),
      terms = smooth_terms,
      sd_scales = smooth_sd_scales,
      effects = smooth_effects,
      scales = \(term) new_scales(term$sd, term, term$label),
      variables = smooth_variables,
      pools = \(term, model, first) list(smooth_pool(term, model, first)),
      numbers = \(term, model) term$size
    ),
    map = new_term_type(
      read = frame_maps,
      inputs = map_inputs,
      columns = map_columns,
      header = \(fit) c(Areas = maps_text(fit)),
      terms = \(parts, predictor) {
        lapply(unname(parts$maps), c, predictor = predictor)
      },
      sd_scales = function(model, measured) {
        list(scale = vapply(model$maps, predictor_unit, 0, measured))
      },
      scales = map_scales,
      variables = map_variables,
      pools = map_pools,
      numbers = \(term, model) structure_numbers(term$given$structure)
    ),
    fixed = new_term_type(
      read = frame_predictors,
      inputs = fixed_inputs,
      columns = fixed_columns,
      priors = coefficient_priors
    ),
    dpar = new_term_type(
      read = frame_dpars,
      inputs = dpar_inputs,
      columns = dpar_columns,
      priors = dpar_priors
    ),
    baseline = new_term_type(
      priors = baseline_priors,
      header = \(fit) c(Baseline = baseline_text(fit$model$baseline))
    ),
    # The fixed term's columns, under a prior with hyperparameters.
    horseshoe = new_term_type(
      variables = \(term, model) list(hyper = horseshoe_variables(model)),
      pools = \(term, model, first) horseshoe_pools(model, first),
      numbers = \(term, model) Filter(Negate(is.character), model$priors$beta)
    )
  )
}

# The answers of every type, joined.
ask_types <- function(what, ...) {
  do.call(c, lapply(unname(term_types()), \(type) type[[what]](...)))
}

# Adds the `terms`, and gives each linear predictor the numbers of its own. The
# coefficients are one term, and each of `pooled_terms()` is another.
with_terms <- function(model) {
  type <- if (is_horseshoe(model$priors$beta)) "horseshoe" else "fixed"
  pooled <- pooled_terms(model)
  model$terms <- c(list(list(type = type)), pooled)
  count <- length(pooled) %/% length(model$linear_predictors)
  for (a in seq_along(model$linear_predictors)) {
    own <- 1L + (a - 1L) * count + seq_len(count)
    model$linear_predictors[[a]]$terms <- c(1L, own)
  }
  model
}

ask_term <- function(term, what, ...) {
  term_types()[[term$type]][[what]](term, ...)
}

# The core's vector of parameters has the kinds of block in this order, the
# first two once for each linear predictor. A fit has its effects last.
block_kinds <- c("coefficient", "effect", "auxiliary", "hyper")

# Adds the `extra` variables, which follow the model's own `parameters` in a
# fit, and the `blocks`. For each block: its `term`'s number or 0 for the
# family, its `kind`, its `size`, and its `first` place in the core, from 0.
with_blocks <- function(model) {
  by_term <- lapply(model$terms, ask_term, "variables", model)
  extra <- do.call(c, by_term)
  slopes <- base_role(model$parameters$role) %in% c("alpha", "beta")
  fixed <- vapply(model$linear_predictors, \(one) one$terms[[1]], 0L)
  count <- length(fixed)
  blocks <- list(
    term = c(fixed, 0, rep(seq_along(by_term), lengths(by_term))),
    kind = c(rep("coefficient", count), "auxiliary", names(extra)),
    size = c(
      rep(sum(slopes) / count, count),
      sum(!slopes),
      lengths(lapply(extra, `[[`, "role"))
    )
  )
  kinds <- match(blocks$kind, block_kinds)
  own <- lapply(model$linear_predictors, `[[`, "terms")
  owners <- rep(seq_len(count), lengths(own))[match(blocks$term, unlist(own))]
  owners[seq_len(count)] <- seq_len(count)
  blocks <- lapply(blocks, `[`, order(ifelse(kinds > 2, Inf, owners), kinds))
  blocks$first <- cumsum(blocks$size) - blocks$size
  model$blocks <- lapply(blocks, unname)
  model$extra <- Reduce(
    \(a, b) Map(c, a, b),
    extra[order(names(extra) == "effect")],
    named_variables(character(), character())
  )
  if (length(model$terms) > 1) {
    check_extra_names(model$parameters, model$extra)
  }
  model
}

block_size <- function(model, kind) {
  sum(model$blocks$size[model$blocks$kind == kind])
}

# The places in the core, from 1, of the blocks of a `kind`.
block_places <- function(model, kind) {
  blocks <- lapply(model$blocks, `[`, model$blocks$kind == kind)
  Map(\(first, size) first + seq_len(size), blocks$first, blocks$size)
}

# As `model_parameters()` describes a model's own.
named_variables <- function(role, array, index = NA_character_) {
  count <- if (length(array) == 0) 0 else max(length(array), length(index))
  brackets <- ifelse(is.na(index), "", sprintf("[%s]", index))
  list(
    variable = paste0(array, brackets, recycle0 = TRUE),
    role = rep_len(role, count),
    array = rep_len(array, count),
    index = rep_len(index, count)
  )
}

check_extra_names <- function(parameters, extra) {
  names <- c(parameters$variable, extra$variable)
  clash <- c(names[duplicated(names)], intersect(parameters$array, extra$array))
  if (length(clash) > 0) {
    abort_input(
      "Two of the model's variables would be named {value_text(name)}.",
      "Rename a column of the data.",
      name = clash[[1]]
    )
  }
}

# What the prior table does not show of the terms' priors.
hyper_numbers <- function(model) {
  numbers <- lapply(model$terms, ask_term, "numbers", model)
  unlist(append(numbers, model$priors$sd$joint, 1))
}
