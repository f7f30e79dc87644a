# `car()` terms: an effect for each area of a map, which is like those of its
# neighbours. A `map` is what a fit keeps of one; see docs/formats.md.

car_types <- c("bym2", "icar")

car_arguments <- function(code) {
  takes <- \(M, gr, type, W) NULL # nolint: object_name_linter.
  given <- attempt(match.call(takes, code))
  neighbours <- given$M %||% given$W
  plain <- is.language(given$gr) && !call_name(given$gr) %in% formula_operators
  if (is.null(neighbours) || !plain || is.null(given$type)) {
    abort_input(
      "`{code}` must have the neighbours, a variable `gr` and a `type`.",
      "Write it as `car(W, gr = area, type = \"bym2\")`.",
      code = deparse1(code)
    )
  }
  list(neighbours = neighbours, gr = given$gr, type = given$type)
}

# Returns the `maps`, and each row's area in them as `areas`, by parameter.
frame_maps <- function(frame, options) {
  maps <- model_specials(options, is_map)
  if (length(maps) == 0) {
    return(NULL)
  }
  names(maps) <- term_dpars(maps)
  if (anyDuplicated(names(maps))) {
    abort_input("A formula can have only one `car()` term.")
  }
  label <- \(map) sprintf("`%s`", deparse1(car_arguments(map$code)$neighbours))
  maps <- lapply(maps, function(map) {
    arguments <- car_arguments(map$code)
    both <- as.call(c(quote(base::list), arguments[c("type", "neighbours")]))
    map$given <- beside_data(both, deparse1(map$code), options, \(x) {
      type <- check_choice(x$type, "type", car_types)
      c(read_neighbours(x$neighbours, label(map)), kind = type)
    })
    c(map, variable = deparse1(arguments$gr))
  })
  areas <- lapply(maps, function(map) {
    name <- map$variable
    levels <- map$given$levels
    structure_codes(frame[[name]], name, levels, label(map), frame[["(row)"]])
  })
  list(maps = maps, areas = areas)
}

is_bym2 <- function(map) map$given$kind == "bym2"

# BYM2 has two effects for each area.
map_sizes <- function(maps) {
  vapply(maps, \(map) length(map$given$levels) * (1 + is_bym2(map)), 0)
}

# As `with_effects()` takes them.
area_rows <- function(codes, levels) {
  list(codes = codes, values = matrix(1, length(codes)), levels = levels)
}

with_maps <- function(model, maps, areas) {
  if (length(maps) == 0) {
    return(model)
  }
  model$maps <- maps
  check_effect_count(effect_count(model))
  copies <- rep(names(maps), 1 + vapply(maps, is_bym2, NA))
  rows <- lapply(copies, \(name) {
    area_rows(areas[[name]], length(maps[[name]]$given$levels))
  })
  owners <- term_owners(maps[copies], model$family)
  replace(model, "data", list(with_effects(model$data, rows, owners)))
}

# The `centre` and the `scale` of each column.
map_units <- function(model) {
  scales <- vapply(unname(model$maps), stored_unit, 0, model)
  scales <- rep(scales, map_sizes(model$maps))
  list(centre = 0 * scales, scale = scales)
}

# brms's, with the linear predictor's name after them.
map_names <- function(term, names) {
  paste0(names, paste(c("", term_prefix(term)), collapse = "_"))
}

map_scales <- function(term) {
  own <- seq_len(1 + is_bym2(term))
  names <- map_names(term, c("sdcar", "rhocar")[own])
  new_scales(names, term, "car", c("sd", "rho")[own])
}

map_variables <- function(term, model) {
  scales <- map_scales(term)
  levels <- term$given$levels
  arrays <- map_names(term, c("rcar", if (is_bym2(term)) "rcar_spatial"))
  arrays <- rep(arrays, each = length(levels))
  list(
    hyper = named_variables(scales$role, scales$variable),
    effect = named_variables("r", arrays, rep_len(levels, length(arrays)))
  )
}

# The first of BYM2's two has the priors of `Bym2` in src/model/hierarchy.h.
map_pools <- function(term, model, first) {
  count <- length(term$given$levels)
  priors <- priors_of(model, map_scales(term)$variable)
  pool <- function(earlier, prior, structure) {
    new_pool(
      first = first[["effect"]] + earlier * count,
      levels = count,
      first_hyper = first[["hyper"]] + earlier,
      scales = stored_scales(model, first[["effect"]]),
      terms = list(new_pool_term(prior)),
      structure = structure
    )
  }
  if (!is_bym2(term)) {
    return(list(pool(0, priors, term$given$structure)))
  }
  flat <- cbind(0, 0, 1, 1)
  list(
    c(pool(0, flat, NULL), list(bym2 = cbind(priors, of_odds = 0:1))),
    pool(1, flat, term$given$structure)
  )
}

# Areas are groups to `re.form`: a formula keeps them if it has a `car()`.
chosen_maps <- function(fit, re_form) {
  if (is.null(re_form) || "car" %in% functions_called(re_form)) fit$recipe$maps
}

map_inputs <- function(fit, source, given) {
  maps <- chosen_maps(fit, given$re.form)
  codes <- lapply(maps[is_asked(names(maps), given)], function(map) {
    keys <- source_keys(fit, source, map$variable)
    label <- sprintf("`%s`", map$variable)
    as.integer(with_levels(keys, map$given$levels, label))
  })
  list(variables = codes)
}

map_columns <- function(fit, inputs, rows) {
  list(areas = lapply(inputs$variables, take_rows, rows$complete))
}

# After a fit, each area that the rows have needs only its whole effect.
with_area_effects <- function(data, areas, owners = 0) {
  data$areas <- lapply(areas, \(codes) sort(unique(codes)))
  rows <- Map(
    \(x, seen) area_rows(match(x, seen), length(seen)),
    areas,
    data$areas
  )
  with_effects(data, rows, owners)
}

# Their places among a fit's variables, in one linear predictor.
area_places <- function(fit, areas, predictor) {
  unlist(lapply(names(areas), function(name) {
    array <- map_names(
      c(fit$recipe$maps[[name]], predictor = predictor),
      "rcar"
    )
    match(array, fit$model$arrays) - 1 + areas[[name]]
  }))
}

maps_text <- function(fit) {
  texts <- vapply(
    fit$recipe$maps,
    function(map) {
      compose(
        paste0(
          "{name} ({count_text(count)} areas",
          if (map$given$parts > 1) " in {parts} connected parts",
          if (map$given$islands > 0) ", with {islands} island{?s}",
          "; {kind})"
        ),
        name = paste(c(map$variable, map$dpar), collapse = " for "),
        count = length(map$given$levels),
        parts = map$given$parts,
        islands = map$given$islands,
        kind = toupper(map$given$kind)
      )
    },
    ""
  )
  if (length(texts) > 0) toString(texts)
}

# Each map as `ranef()` and `VarCorr()` take a grouping, with its variables'
# `arrays` and `sds`. Its name is none of those that are `taken`.
map_groupings <- function(fit, taken) {
  predictors <- fit_predictors(fit)
  groupings <- lapply(unname(fit$recipe$maps), function(map) {
    grouping <- list(
      name = map$variable,
      levels = map$given$levels,
      effects = "Intercept",
      terms = list(list(width = 1))
    )
    grouping <- over_predictors(for_dpar(grouping, map$dpar), predictors)
    if (grouping$name %in% taken) {
      grouping$name <- paste0(grouping$name, "_car")
    }
    suffixes <- paste0("", sprintf("_%s", predictors %||% map$dpar))
    grouping$arrays <- paste0("rcar", suffixes)
    replace(grouping, "sds", list(paste0("sdcar", suffixes)))
  })
  stats::setNames(groupings, field_of(groupings, "name"))
}
