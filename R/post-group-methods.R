#' The parts of a multilevel fit
#'
#' Posterior means in the forms that lme4 uses or, with `summary`, tables or
#' draws in those that brms uses.
#'
#' @param object,x A [bayesgpu_fit]. All but `fixef()` need group-level terms,
#'   or a `car()` term, whose areas count as levels.
#' @param condVar If `TRUE`, each data frame has the attribute `postVar`: the
#'   posterior covariance of each level's effects.
#' @param summary `TRUE` for brms's tables, with `Estimate`, `Est.Error` and
#'   quantiles, or `FALSE` for the draws. `NULL` gives lme4's forms, unless
#'   there are `probs`.
#' @param robust If `TRUE`, medians and median absolute deviations in place of
#'   means and sds.
#' @param probs The tables' quantiles, by default 0.025 and 0.975.
#' @param pars The names of coefficients, or of effects, to keep.
#' @param groups The names of grouping factors to keep.
#' @param total If `TRUE`, each effect has its fixed coefficient added in every
#'   draw, as in `coef()` of lme4. An effect that has none stays as it is.
#' @param sigma Must be 1: the sds are on their own scale already.
#' @param ... Must be empty: an unknown argument is an error.
#' @return
#' * `fixef()`: the intercept and the coefficients.
#' * `ranef()`: a list with a data frame for each grouping factor. It has a row
#'   for each level and a column for each effect.
#' * `VarCorr()`: a list with a covariance matrix for each grouping factor. Its
#'   attributes `stddev` and `correlation` are the means of those variables, and
#'   it is made from them. The list's attribute `sc` is the mean of `sigma`, if
#'   there is one. It prints as a table, and `as.data.frame()` takes it.
#' * `ngrps()`: each grouping factor's number of levels.
#'
#' With `summary = TRUE`, `fixef()` is a matrix of coefficients and figures.
#' `ranef()` has an array of levels, figures and effects for each factor.
#' `VarCorr()` has a list for each, with `sd` and, for several effects, `cor`
#' and `cov`; `residual__` has `sigma`. With `summary = FALSE` the draws take
#' the place of the figures, and are the first dimension.
#' @seealso `vignette("multilevel")`.
#' @examples
#' model <- weight ~ Time + (1 | Chick)
#' fit <- fit_glm_gpu(model, ChickWeight, chains = 2, device = "cpu")
#' fixef(fit)
#' fixef(fit, summary = TRUE)
#' VarCorr(fit)
#' head(ranef(fit)$Chick)
#' ranef(fit, total = TRUE, summary = TRUE)$Chick[1:3, , ]
#' @name group_parts
NULL

# nolint start: object_name_linter.

#' @rdname group_parts
#' @export
fixef.bayesgpu_fit <- function(
  object,
  summary = NULL,
  robust = FALSE,
  probs = NULL,
  pars = NULL,
  ...
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  form <- check_form(summary, robust, probs)
  fit <- check_fit(object)
  roles <- base_role(fit$model$roles)
  draws <- draws_of(fit, which(roles %in% c("alpha", "beta")))
  draws <- draws[, kept_names(colnames(draws), pars, "pars"), drop = FALSE]
  if (form$lme4) centres(draws, robust) else in_brms_form(draws, form)
}

#' @rdname group_parts
#' @export
ranef.bayesgpu_fit <- function(
  object,
  condVar = FALSE,
  ...,
  summary = NULL,
  robust = FALSE,
  probs = NULL,
  pars = NULL,
  groups = NULL,
  total = FALSE
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  form <- check_form(summary, robust, probs)
  if (check_flag(condVar, "condVar") && !form$lme4) {
    refuse_unused(list(condVar = condVar), "brms's forms")
  }
  fit <- check_fit(object)
  groupings <- needed_groupings(fit)
  groupings <- groupings[kept_names(names(groupings), groups, "groups")]
  effects <- unique(unlist(lapply(groupings, `[[`, "effects")))
  effects <- effects[kept_names(effects, pars, "pars")]
  groupings <- Filter(\(one) any(one$effects %in% effects), groupings)
  lapply(groupings, function(grouping) {
    draws <- effect_draws(fit, grouping)
    if (check_flag(total, "total")) {
      draws <- with_fixed_parts(draws, fit, grouping)
    }
    draws <- draws[, , grouping$effects %in% effects, drop = FALSE]
    if (!form$lme4) {
      return(in_brms_form(draws, form))
    }
    means <- centres(draws, robust)
    colnames(means) <- lme4_names(colnames(means))
    structure(
      as.data.frame(means),
      postVar = if (condVar) {
        array(apply(draws, 2, stats::cov), dim(draws)[c(3, 3, 2)])
      }
    )
  })
}

#' @rdname group_parts
#' @export
VarCorr.bayesgpu_fit <- function(
  x,
  sigma = 1,
  ...,
  summary = NULL,
  robust = FALSE,
  probs = NULL
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  if (!is_between(sigma, 1, 1)) {
    abort_argument("sigma", "1, as the sds are on their own scale", sigma)
  }
  form <- check_form(summary, robust, probs)
  fit <- check_fit(x)
  draws <- lapply(needed_groupings(fit), variation_draws, fit = fit)
  noise <- if ("sigma" %in% fit$model$roles) named_draws(fit, "sigma")
  if (!form$lme4) {
    draws <- lapply(draws, with_covariances)
    draws$residual__ <- if (!is.null(noise)) list(sd = noise)
    return(lapply(draws, lapply, in_brms_form, form))
  }
  matrices <- lapply(draws, function(one) {
    names <- lme4_names(colnames(one$sd))
    sds <- stats::setNames(centres(one$sd, robust), names)
    correlation <- `dimnames<-`(centres(one$cor, robust), list(names, names))
    structure(
      correlation * outer(sds, sds),
      stddev = sds,
      correlation = correlation
    )
  })
  structure(
    matrices,
    sc = if (!is.null(noise)) unname(centres(noise, robust)),
    class = "bayesgpu_VarCorr"
  )
}

#' @export
as.data.frame.bayesgpu_VarCorr <- function(
  x,
  row.names = NULL,
  optional = FALSE,
  ...,
  stringsAsFactors = FALSE
) {
  check_dots_empty(...length(), ...names(), names(formals()))
  rows <- Map(
    function(covariance, name) {
      names <- rownames(covariance)
      correlation <- attr(covariance, "correlation")
      pairs <- which(upper.tri(covariance) & correlation != 0, arr.ind = TRUE)
      data.frame(
        grp = name,
        var1 = c(names, names[pairs[, 1]]),
        var2 = c(rep(NA, length(names)), names[pairs[, 2]]),
        vcov = c(diag(covariance), covariance[pairs]),
        sdcor = c(attr(covariance, "stddev"), correlation[pairs])
      )
    },
    x,
    names(x)
  )
  noise <- attr(x, "sc")
  residual <- if (!is.null(noise)) list("Residual", NA, NA, noise^2, noise)
  table <- do.call(rbind, c(unname(rows), list(residual)))
  if (check_flag(stringsAsFactors, "stringsAsFactors")) {
    table[1:3] <- lapply(table[1:3], factor)
  }
  `rownames<-`(table, row.names)
}

#' @export
print.bayesgpu_VarCorr <- function(x, digits = 3, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  table <- as.data.frame(x)
  pair <- !is.na(table$var2)
  shown <- data.frame(
    Group = table$grp,
    Effect = ifelse(
      pair,
      paste(table$var1, "and", table$var2),
      replace(table$var1, is.na(table$var1), "")
    ),
    Kind = ifelse(pair, "correlation", "sd"),
    Mean = vapply(table$sdcor, format, "", digits = digits)
  )
  print(shown, right = FALSE, row.names = FALSE)
  invisible(x)
}

# nolint end

#' @rdname group_parts
#' @export
ngrps <- function(object, ...) UseMethod("ngrps")

#' @rdname group_parts
#' @export
#' @rawNamespace S3method(lme4::ngrps, bayesgpu_fit)
ngrps.bayesgpu_fit <- function(object, ...) {
  check_dots_empty(...length(), ...names(), names(formals()))
  groupings <- needed_groupings(check_fit(object))
  vapply(groupings, \(grouping) length(grouping$levels), 0L)
}

# This generic may mask lme4's and brms's, whose methods must still be found.
#' @export
ngrps.default <- function(object, ...) {
  owner <- if (inherits(object, "brmsfit")) "brms" else "lme4"
  check_installed(owner, "`ngrps()` of another model")
  do.call(
    getExportedValue(owner, "ngrps"),
    list(object, ...),
    envir = baseenv()
  )
}

lme4_names <- function(effects) {
  replace(effects, effects == "Intercept", "(Intercept)")
}

needed_groupings <- function(fit) {
  groupings <- whole_groupings(fit)
  groupings <- c(groupings, map_groupings(fit, names(groupings)))
  if (length(groupings) == 0) {
    abort_input("This model has no group-level terms.")
  }
  groupings
}

# The places of all variables but each level's effects and the local scales.
main_variables <- function(fit) {
  alone <- all(fit$model$roles == "baseline")
  which(
    !fit$model$roles %in% c("r", if (!alone) "baseline") &
      !(fit$model$roles == "hs" & fit$model$arrays == "hs_local")
  )
}
