# The types of term in a linear predictor, and the table of parameter blocks
# that follows from a model's terms.

# A type has these functions, of one `term` and the `model`:
#   variables  its variables, as `named_variables()`, by kind of block
#   pools      its `Pool`s of src/model/hierarchy.h. `first` has the place of
#              each of its blocks
#   numbers    what the prior table does not show of its prior
term_types <- function() {
  list(
    fixed = list(
      variables = \(term, model) list(),
      pools = \(term, model, first) NULL,
      numbers = \(term, model) NULL
    ),
    horseshoe = list(
      variables = \(term, model) list(hyper = horseshoe_variables(model)),
      pools = \(term, model, first) horseshoe_pools(model, first[["hyper"]]),
      numbers = \(term, model) Filter(Negate(is.character), model$priors$beta)
    ),
    group = list(
      variables = function(term, model) {
        list(hyper = hyper_variables(term), effect = effect_variables(term))
      },
      pools = \(term, model, first) list(group_pool(term, model, first)),
      numbers = \(term, model) lengths(correlated_effects(term))
    )
  )
}

# The coefficients are one term, which a horseshoe gives hyperparameters. Each
# grouping factor is another.
model_terms <- function(model) {
  type <- if (is_horseshoe(model$priors$beta)) "horseshoe" else "fixed"
  groups <- lapply(unname(model$groupings), c, type = "group")
  c(list(list(type = type)), groups)
}

ask_term <- function(term, what, ...) {
  term_types()[[term$type]][[what]](term, ...)
}

# The core's vector of parameters has the kinds of block in this order. A fit
# has its effects last.
block_kinds <- c("coefficient", "effect", "auxiliary", "hyper")

# Adds the `extra` variables, which follow the model's own `parameters` in a
# fit, and the `blocks`. For each block: its `term`'s number or 0 for the
# family, its `kind`, its `size`, and its `first` place in the core, from 0.
with_blocks <- function(model) {
  by_term <- lapply(model_terms(model), ask_term, "variables", model)
  extra <- do.call(c, by_term)
  slopes <- model$parameters$role %in% c("alpha", "beta")
  blocks <- list(
    term = c(1, 0, rep(seq_along(by_term), lengths(by_term))),
    kind = c("coefficient", "auxiliary", names(extra)),
    size = c(sum(slopes), sum(!slopes), lengths(lapply(extra, `[[`, "role")))
  )
  blocks <- lapply(blocks, `[`, order(match(blocks$kind, block_kinds)))
  blocks$first <- cumsum(blocks$size) - blocks$size
  model$blocks <- lapply(blocks, unname)
  model$extra <- Reduce(
    \(a, b) Map(c, a, b),
    extra[order(names(extra) == "effect")],
    named_variables(character(), character())
  )
  if (length(model$groupings) > 0) {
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
  numbers <- lapply(model_terms(model), ask_term, "numbers", model)
  unlist(append(numbers, model$priors$sd$joint, 1))
}

# The fields are those of `Hierarchy`. Places count from 0.
core_hierarchy <- function(model) {
  if (block_size(model, "hyper") == 0) {
    return(NULL)
  }
  blocks <- model$blocks
  first <- stats::setNames(blocks$first, blocks$kind)
  terms <- model_terms(model)
  # The groups come first, as a pool names its parent by number.
  pools <- lapply(c(seq_along(terms)[-1], 1), function(i) {
    ask_term(terms[[i]], "pools", model, first[blocks$term == i])
  })
  has_dispersion <- block_size(model, "auxiliary") > 0
  list(
    pools = do.call(c, pools),
    horseshoe = core_horseshoe(model, first[["hyper"]]),
    effects = block_size(model, "effect"),
    hypers = block_size(model, "hyper"),
    dispersion = has_dispersion * first[["auxiliary"]],
    power = has_dispersion * model$family$information_power
  )
}
