#' Smooths, maps and related levels
#'
#' Terms of [fit_glm_gpu()] whose coefficients have a prior that ties them
#' together. They go in any parameter's formula, in every family, beside
#' group-level terms. `vignette("smooths", package = "bayesgpu")` has examples.
#'
#' @section Smooths:
#' Write [mgcv::s()] and [mgcv::t2()] as for `gam()`, with `k`, `bs`, `by`, `xt`
#' and the argument `knots`. mgcv builds the bases, and need not be attached.
#' `te()`, `ti()`, `id`, `sp` and bases whose penalties overlap, such as `"ad"`,
#' are refused. A function of your own that is called `s()` stays yours.
#'
#' The variables are named as in brms. `bs_sx_1` is a coefficient that no
#' penalty reaches, such as that of the straight line, and takes `prior`. The
#' other coefficients, `s_sx_1[k]`, are normal with the sd `sds_sx_1`. Its
#' default prior is a half Student t with 3 degrees of freedom, at whose scale
#' the curve strays from that line by about 2.5 sds of the outcome, or 2.5 on a
#' log or logit scale. `prior_group` names it as `sds_sx_1` or `"s(x)"`.
#'
#' With `bs = "re"`, the sd is that of the effects, in their own units. Such a
#' term, and one with `bs = "fs"`, is a smooth like any other: `re.form` keeps
#' it, and it takes no new levels. For those, write `(1 | g)`.
#'
#' The default thin-plate basis takes about 20 microseconds for each distinct
#' row. On large data use `bs = "cr"`. Past 10,000 rows, the knots and the
#' centring come from about that many, evenly spaced in the variable's order;
#' every row is then evaluated at its own value. A fit keeps its knots, even
#' with `keep_data = FALSE`, and a thin-plate basis's are up to 2,000 of the
#' data's values.
#'
#' @section Maps:
#' `car(W, gr = area, type = "icar")` gives each area an effect, `rcar[area]`,
#' that is like its neighbours'. With `type = "bym2"`, a share `rhocar` of its
#' variance is spatial, as `rcar_spatial[area]`, and the rest is independent.
#' `sdcar` is the sd, with the prior of a group's; `rhocar` is uniform unless
#' `prior_group` gives it a [prior_beta()].
#'
#' `W` is a symmetric matrix of weights, sparse or not; an `nb` object of spdep;
#' or a list of each area's neighbours, by name or by place. Areas are matched
#' by name. Without names, they are the numbers from 1. An area with no rows
#' gets an effect too.
#'
#' In each connected part of the map, the spatial effects sum to zero, within an
#' sd of 0.001 for their mean. They are scaled so that `sdcar` is a typical
#' area's sd, also for `"icar"`, which brms does not scale. An island's effect
#' is independent. [ranef()][group_parts] and `plot(fit, "levels")` give the
#' areas' effects, and `re.form = NA` leaves them out.
#'
#' @section Related levels:
#' In `(1 | gr(g, cov = A))`, the levels' effects have the covariance `A` times
#' the square of their sd, as in a pedigree or a phylogeny. Slopes may be added.
#' `A` is matched by its row names, must be positive definite, and may have
#' 5,000 rows. Each of them gets an effect. A pedigree's inverse is sparse,
#' which makes it quick; otherwise time grows as the cube of the rows of `A`.
#'
#' @references Wood, S. N. (2017). *Generalized Additive Models*, 2nd edition.
#'
#'   Riebler, A., Sorbye, S. H., Simpson, D. and Rue, H. (2016). An intuitive
#'   Bayesian spatial model for disease mapping that accounts for scaling.
#'   *Statistical Methods in Medical Research* 25(4), 1145-1165.
#' @examples
#' fit_glm_gpu(accel ~ s(times, k = 20), MASS::mcycle, device = "cpu")
#' @name smooths
NULL
