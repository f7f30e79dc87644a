#' The parts of a multilevel fit
#'
#' Posterior means in the forms that lme4 uses. [summary()][bayesgpu_fit] has
#' the intervals, and `as.matrix()` the draws.
#'
#' @param object,x A [bayesgpu_fit]. All but `fixef()` need group-level terms.
#' @param condVar If `TRUE`, each data frame has the attribute `postVar`: the
#'   posterior covariance of each level's effects.
#' @param sigma,... Not used.
#' @return
#' * `fixef()`: the intercept and the coefficients.
#' * `ranef()`: a list with a data frame for each grouping factor. It has a row
#'   for each level and a column for each effect.
#' * `VarCorr()`: a list with a covariance matrix for each grouping factor. Its
#'   attributes `stddev` and `correlation` are the means of those variables, and
#'   it is made from them. The list's attribute `sc` is the mean of `sigma`, if
#'   there is one. It prints as a table, and `as.data.frame()` takes it.
#' * `ngrps()`: each grouping factor's number of levels.
#' @seealso `vignette("multilevel")`.
#' @examples
#' model <- weight ~ Time + (1 | Chick)
#' fit <- fit_glm_gpu(model, ChickWeight, chains = 2, device = "cpu")
#' fixef(fit)
#' VarCorr(fit)
#' head(ranef(fit)$Chick)
#' @name group_parts
NULL

# nolint start: object_name_linter.

#' @rdname group_parts
#' @export
fixef.bayesgpu_fit <- function(object, ...) {
  fit <- check_fit(object)
  colMeans(draws_of(fit, which(fit$model$roles %in% c("alpha", "beta"))))
}

#' @rdname group_parts
#' @export
ranef.bayesgpu_fit <- function(object, condVar = FALSE, ...) {
  check_flag(condVar, "condVar")
  lapply(needed_groupings(object), function(grouping) {
    draws <- draws_of(
      object,
      which(object$model$arrays == paste0("r_", grouping$name))
    )
    names <- lme4_names(grouping$effects)
    width <- length(names)
    means <- matrix(
      colMeans(draws),
      ncol = width,
      byrow = TRUE,
      dimnames = list(grouping$levels, names)
    )
    covariance <- \(level) {
      stats::cov(draws[, (level - 1) * width + seq_len(width), drop = FALSE])
    }
    structure(
      as.data.frame(means),
      postVar = if (condVar) {
        array(
          unlist(lapply(seq_len(nrow(means)), covariance)),
          c(width, width, nrow(means))
        )
      }
    )
  })
}

#' @rdname group_parts
#' @export
VarCorr.bayesgpu_fit <- function(x, sigma = 1, ...) {
  groupings <- needed_groupings(x)
  means <- \(names) colMeans(draws_of(x, match(names, x$model$variables)))
  matrices <- lapply(groupings, function(grouping) {
    names <- lme4_names(grouping$effects)
    sds <- stats::setNames(means(sd_names(grouping, grouping$effects)), names)
    correlation <- `dimnames<-`(diag(length(names)), list(names, names))
    for (effects in term_effects(grouping)) {
      upper <- diag(0.5, length(effects))
      upper[upper.tri(upper)] <- means(cor_names(grouping, effects))
      at <- match(effects, grouping$effects)
      correlation[at, at] <- upper + t(upper)
    }
    structure(
      correlation * outer(sds, sds),
      stddev = sds,
      correlation = correlation
    )
  })
  structure(
    matrices,
    sc = if ("sigma" %in% x$model$roles) unname(means("sigma")),
    class = "bayesgpu_VarCorr"
  )
}

#' @export
as.data.frame.bayesgpu_VarCorr <- function(x, ...) {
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
  `rownames<-`(do.call(rbind, c(unname(rows), list(residual))), NULL)
}

#' @export
print.bayesgpu_VarCorr <- function(x, digits = 3, ...) {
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
  vapply(needed_groupings(object), \(grouping) length(grouping$levels), 0L)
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
  groupings <- fit_groupings(check_fit(fit))
  if (length(groupings) == 0) {
    abort_input("This model has no group-level terms.")
  }
  groupings
}

# The places of all variables but each level's effects and the local scales.
main_variables <- function(fit) {
  which(
    fit$model$roles != "r" &
      !(fit$model$roles == "hs" & fit$model$arrays == "hs_local")
  )
}
