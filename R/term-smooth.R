# Smooths in a model. Each penalty is a term: some columns whose coefficients
# share an sd. The variables' names are brms's.

with_smooths <- function(model, bases, smooths) {
  if (length(bases) == 0) {
    return(model)
  }
  columns <- length(model$data$centre) + sum(field_of(bases, "sizes"))
  if (is.null(model$data$sparse) && columns > max_predictors) {
    abort_input(
      "With its smooths the model has {count_text(count)} columns, and the limit
       is {count_text(max_predictors)}.",
      "Lower `k`. For many areas, use `car()`.",
      count = columns
    )
  }
  owners <- term_owners(bases, model$family)
  model$data <- with_penalised(model$data, smooths, owners)
  model$penalised <- lapply(smooths, `[[`, "penalised")
  replace(model, "smooths", list(bases))
}

smooth_terms <- function(parts, predictor) {
  terms <- lapply(unname(parts$smooths), function(smooth) {
    lapply(seq_along(smooth$sizes), function(k) {
      name <- paste(c(predictor, smooth$name, k), collapse = "_")
      list(
        smooth = smooth$name,
        label = smooth$given$label,
        dpar = smooth$dpar,
        sd = paste0("sds_", name),
        array = paste0("s_", name),
        first = sum(smooth$sizes[seq_len(k - 1)]),
        size = smooth$sizes[[k]],
        spread = smooth$spreads[[k]]
      )
    })
  })
  do.call(c, terms)
}

# An sd of one over its spread gives curves that stray from the unpenalised part
# by about 1.
smooth_sd_scales <- function(model, measured) {
  scale <- \(term) 2.5 * predictor_unit(term, measured) / term$spread
  list(scale = vapply(smooth_terms(model, NULL), scale, 0))
}

smooth_effects <- function(model, measured) {
  lapply(smooth_terms(model, NULL), function(term) {
    unit <- 2.5 * predictor_unit(term, measured)
    # Only these columns keep their variables' origins.
    raw <- inherits(model$smooths[[term$smooth]]$object, "random.effect")
    new_effect_set(
      term,
      term$label,
      if (raw) term$size else Inf,
      unit,
      \(rows) {
        own <- term$first + seq_len(term$size)
        model$penalised[[term$smooth]][rows, own, drop = FALSE]
      }
    )
  })
}

# The `centre` and the `scale` of each penalised column.
smooth_units <- function(model) {
  scales <- lapply(smooth_terms(model, NULL), function(term) {
    rep(2^round(log2(term$spread)) * stored_unit(term, model), term$size)
  })
  list(centre = 0 * unlist(scales), scale = unlist(scales))
}

smooth_variables <- function(term, model) {
  list(
    hyper = named_variables("sd", term$sd),
    effect = named_variables("r", term$array, as.character(seq_len(term$size)))
  )
}

smooth_pool <- function(term, model, first) {
  new_pool(
    first = first[["effect"]],
    levels = term$size,
    first_hyper = first[["hyper"]],
    scales = stored_scales(model, first[["effect"]]),
    terms = list(new_pool_term(priors_of(model, term$sd))),
    basis = TRUE
  )
}

# Among a fit's variables, those of the penalised columns of the smooths with
# these `names`, in one linear predictor.
penalised_places <- function(fit, names, predictor = NULL) {
  terms <- smooth_terms(list(smooths = fit$recipe$smooths[names]), predictor)
  unlist(lapply(terms, \(term) which(fit$model$arrays == term$array)))
}

# The same for its free columns.
free_places <- function(fit, smooth, predictor = NULL) {
  names <- sprintf("bs_%s_%d", smooth$name, seq_len(smooth$free))
  suffix <- if (is.null(predictor)) "" else sprintf("[%s]", predictor)
  match(paste0(names, suffix, recycle0 = TRUE), fit$model$variables)
}

is_free_coefficient <- function(fit) {
  places <- lapply(fit_smooths(fit), \(one) {
    free_places(fit, one, one$predictor)
  })
  seq_along(fit$model$variables) %in% unlist(places)
}

# Each smooth in each linear predictor, with a `title`.
fit_smooths <- function(fit) {
  each <- lapply(fit_predictors(fit) %||% list(NULL), function(predictor) {
    lapply(unname(fit$recipe$smooths), function(smooth) {
      smooth$predictor <- predictor
      title <- paste(c(smooth$label, term_prefix(smooth)), collapse = " for ")
      c(smooth, title = title)
    })
  })
  do.call(c, each)
}

# Given its sd, a penalised coefficient counts for 1 less its posterior's
# variance over its prior's. That variance is what a regression on the sd
# leaves.
effective_df <- function(fit, smooth) {
  fit <- at_level_draws(fit)
  terms <- smooth_terms(list(smooths = list(smooth)), smooth$predictor)
  counts <- vapply(
    terms,
    function(term) {
      sd <- as.vector(named_draws(fit, term$sd))
      if (length(unique(sd)) < 20) {
        return(NA_real_)
      }
      z <- draws_of(fit, which(fit$model$arrays == term$array)) / sd
      trend <- qr(cbind(1, splines::ns(log(sd), 6)))
      term$size - sum(qr.resid(trend, z)^2) / (length(sd) - trend$rank)
    },
    0
  )
  smooth$free + sum(pmax(counts, 0))
}

smooths_text <- function(fit) {
  texts <- vapply(
    fit_smooths(fit),
    function(smooth) {
      df <- effective_df(fit, smooth)
      sprintf("%s %.1f of %d", smooth$title, df, ncol(smooth$map))
    },
    ""
  )
  if (length(texts) > 0) {
    paste(toString(texts), "effective degrees of freedom")
  }
}

# The code of the variables of the smooths in these `dpars`, by name.
smooth_covariates <- function(recipe, dpars = NULL) {
  smooths <- recipe$smooths[is_asked(
    term_dpars(recipe$smooths),
    list(dpar = dpars)
  )]
  code <- lapply(unname(smooths), \(one) {
    stats::setNames(special_variables(one$code), one$variables)
  })
  code <- do.call(c, code)
  as.list(code[!duplicated(names(code))])
}
