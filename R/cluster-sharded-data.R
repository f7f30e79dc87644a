#' Data that no one process holds
#'
#' Describes rows that come in shards, such as files. Give the result as `data`
#' to [fit_glm_gpu()], or as `X` to [fit_logit_gpu()] or [fit_glm_gpu_xy()],
#' with no `y`. The posterior is that of all the rows together, however they are
#' split. See `vignette("large-data")`.
#'
#' @param shards A vector or list with an element for each shard, such as file
#'   names.
#' @param load A function of one such element. For a formula it returns a data
#'   frame. Otherwise it returns `list(X, y)`, and optionally `weights` and
#'   `offset`, named or in that order. They take the same forms as the
#'   arguments. Every shard must have the same columns and parts, and may have
#'   no rows. It must give the same rows each time, and treat all shards alike.
#' @param cluster `NULL`, or a cluster of the parallel package: from
#'   [parallel::makeCluster()], of any type, or `mirai::make_cluster()`. Its
#'   workers need the same version of bayesgpu.
#' @param as_is The columns whose knots, centres and codings are not to be
#'   compared between shards: names in the data frame, or names or numbers in
#'   `X`.
#' @return An object of class `bayesgpu_shards`. Nothing is loaded until a fit.
#'
#' @section With a formula:
#' Any model of [fit_glm_gpu()] can be fitted, but with no `subset`. Rows with
#' `NA` are dropped.
#'
#' One pass takes an even sample of 100,000 rows of all the shards, with a row
#' for each level and for each end of a number's range. Those rows fix the
#' factors' levels, and the centres and knots of `scale()`, `poly()`, splines
#' and smooths. They also give the scales of the default priors for other
#' formulas, smooths and group-level terms. The likelihood is always that of all
#' the rows. With more rows than the sample, a summary such as `sum(w)` or
#' `median(x)` in the formula or the weights is an error.
#'
#' Only a formula takes `se`, censoring, extra zeros, and the Weibull, Cox and
#' beta-binomial families.
#'
#' @section Knots, centres and codings:
#' This concerns columns that `load` makes itself. By default `ns()`, `bs()`,
#' `poly()` and `scale()` take their constants from the rows at hand, so in
#' `load` one value would mean different things in different shards. Fix them,
#' as in `scale(x, 50, 10)`, `poly(x - 50, 2, raw = TRUE)` or `ns(x, knots =
#' c(40, 60), Boundary.knots = c(20, 80))`. These are errors:
#'
#' * Knots, degrees, polynomial coefficients, centres, scales or contrasts that
#'   differ in the attributes of `X`, or of a column of a data frame.
#' * A spline basis whose values show other knots in another shard. This works
#'   after `model.matrix()`, `cbind()` and `data.frame()`, which drop the
#'   attributes, if `X` is dense and the basis keeps its numbered column names.
#' * A column with a mean of exactly 0, or an sd of exactly 1, in every shard.
#'   Balanced designs pass: those with the same range in each shard, a range
#'   symmetric about 0, or only whole numbers and halves.
#'
#' A column centred within groups also has a mean of 0 in each shard. It passes
#' if shards have several groups, each in adjacent rows, and most of its values
#' are distinct. Otherwise it looks like the mistake, so name it in `as_is`.
#'
#' Once the attributes are gone, some mistakes leave no trace and are not
#' caught: evenly spaced values, such as each shard's own run of days; a term
#' that appears only in an interaction; rows dropped after centring; constants
#' such as a shard's median, maximum or ranks; `bs()` of heavily tied
#' values; and factors whose levels differ while their columns' names do not, as
#' with `as.integer()`, sum contrasts or another first level. Beside `X`, the
#' outcome, weights and offset are not checked.
#'
#' @section With a cluster:
#' The shards are dealt to the workers in turn. Each loads its own once, and
#' keeps them until the fit ends. Only parameters and sums travel. `load` runs
#' on the workers, so it must name its packages, as in `utils::read.csv()`, and
#' needs [parallel::clusterExport()] for any global variables.
#'
#' `device`, `device_share`, `precision`, `threads` and the heat limits apply on
#' each worker. Workers on one machine divide its cores, unless `threads` is
#' given, and take its GPUs in turn.
#'
#' The independence sampler needs a few dozen round trips, or a few hundred
#' where it must search for several modes. The other samplers need thousands, so
#' make the cluster as `vignette("large-data")` shows, or TCP can add 40 ms to
#' each. If a worker dies, the same call resumes from its `checkpoint` on a new
#' cluster. Ctrl-C waits for the workers' answer, which keeps the cluster
#' usable.
#'
#' @section With no cluster:
#' The shards are loaded one at a time, and again for each pass, so memory need
#' only hold one of them. Only the independence sampler can run. A fit that
#' needs another is an error, as are group-level terms, smooths and maps outside
#' a linear model.
#'
#' @section Linear models:
#' For the gaussian family with the identity link, three passes reduce the
#' shards to their sufficient statistics. Any sampler then runs on this
#' machine's CPU, with or without a cluster. That needs more rows than columns,
#' and at most 3,000 columns, or fewer if they are very sparse: about 200 levels
#' of a grouping factor.
#'
#' @section The fit:
#' It holds no rows, as with `keep_data = FALSE`. So it predicts on `newdata`,
#' and has no [extend_fit()]. [loo()][loo.bayesgpu_fit] and
#' [average_prediction()] read the shards again, one at a time. A saved fit must
#' be given them anew.
#' @examples
#' folder <- tempfile()
#' dir.create(folder)
#' for (part in 1:3) {
#'   x <- rnorm(1000)
#'   rows <- data.frame(x = x, y = rbinom(1000, 1, plogis(x)))
#'   write.csv(rows, file.path(folder, paste0(part, ".csv")), row.names = FALSE)
#' }
#'
#' shards <- sharded_data(dir(folder, full.names = TRUE), utils::read.csv)
#' fit_glm_gpu(y ~ x, shards, binomial(), device = "cpu")
#' unlink(folder, recursive = TRUE)
#' @export
sharded_data <- function(shards, load, cluster = NULL, as_is = NULL) {
  if (missing(shards) || missing(load)) {
    abort_input("Give the `shards`, and a function to `load` one.")
  }
  check_shards(shards)
  if (!is.function(load)) {
    abort_argument("load", "a function of one shard", load)
  }
  if (!is.null(as_is) && !is.character(as_is) && !is.numeric(as_is)) {
    abort_argument("as_is", "the names or numbers of columns", as_is)
  }
  cluster <- check_cluster(cluster)
  structure(
    list(shards = shards, load = load, cluster = cluster, as_is = as_is),
    class = "bayesgpu_shards"
  )
}

#' @export
print.bayesgpu_shards <- function(x, ...) {
  check_dots_empty(...length(), ...names(), "x")
  where <- if (is.null(x$cluster)) "read one at a time" else "on {k} worker{?s}"
  writeLines(compose(
    paste("{count_text(n)} {cli::qty(n)}shard{?s} of data,", where),
    n = length(x$shards),
    k = length(x$cluster)
  ))
  invisible(x)
}

is_sharded <- function(x) inherits(x, "bayesgpu_shards")

check_shards <- function(shards) {
  if (length(dim(shards)) > 1) {
    abort_input(
      "`shards` is a table, and must have one element for each shard.",
      "Give its row numbers, and look each up in `load`."
    )
  }
  if (length(shards) == 0) {
    abort_input(
      "`shards` is empty.",
      "If it came from `list.files()`, check the folder and the pattern."
    )
  }
  if (!is.atomic(shards) && !is.list(shards)) {
    abort_argument("shards", "a vector or a list", shards)
  }
  if (is.atomic(shards) && anyDuplicated(shards)) {
    warn(
      "shard",
      "`shards` repeats {value_text(twins)}, whose rows will count each time.",
      twins = unique(shards[duplicated(shards)])
    )
  }
}

# For messages.
shard_labels <- function(shards) {
  labels <- paste("shard", seq_along(shards))
  plain <- is.atomic(shards) || all(vapply(shards, is_string, NA))
  names <- if (plain) as.character(shards) else names(shards)
  shown <- which(nzchar(names) & names != seq_along(shards))
  quoted <- encodeString(as.character(names[shown]), quote = '"')
  replace(labels, shown, sprintf("%s (%s)", labels[shown], quoted))
}

# For `X` and `y`, which each shard reads without knowing of the others.
check_sharded_arguments <- function(given, family) {
  extra <- names(Filter(Negate(is.null), given))
  if ("se" %in% extra || family$composite) {
    abort_needs_formula(
      if (family$composite) sprintf("The %s family", family$name) else "`se`"
    )
  }
  if (length(extra) > 0) {
    abort_input(
      "With `sharded_data()`, `{name}` comes from `load`.",
      "Leave it out, and name the arguments after `X`.",
      name = extra[[1]]
    )
  }
}

abort_needs_formula <- function(what) {
  abort_input(
    "{what} needs a formula to be used with `sharded_data()`.",
    "Make `load` return a data frame, and call `fit_glm_gpu()`.",
    what = what
  )
}

# Before the shards are read. A linear model may yet be reduced to a triangle.
check_passes <- function(x, settings, family, design = NULL) {
  if (is.null(x$cluster) && !settings$prior_only && !is_linear_model(family)) {
    refuse_reloading(settings$algorithm, settings$arguments[["prior"]], design)
  }
}

# `parts` is a design or a model.
refuse_reloading <- function(algorithm, prior, parts) {
  why <- c(
    "group-level terms" = length(parts$groupings) > 0,
    "smooths" = length(parts[["smooths"]]) > 0,
    "a `car()` term" = length(parts$maps) > 0,
    "a horseshoe prior" = inherits(prior, "bayesgpu_prior") &&
      is_horseshoe(prior)
  )
  if (any(why)) {
    abort_reloading(paste("many passes, as it has", names(which(why))[[1]]))
  }
  if (algorithm %in% c("nuts", "gibbs", "joint")) {
    abort_reloading(sprintf('many passes, as `algorithm` is "%s"', algorithm))
  }
}

abort_reloading <- function(what) {
  abort_input(
    "This fit needs {what}. With no cluster, that would load every shard
     thousands of times.",
    "Give `sharded_data()` a `cluster`, whose workers keep their shards in
     memory. If one machine can hold them, `parallel::makeCluster(1)` will do.",
    what = what
  )
}
