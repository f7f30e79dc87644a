# Sharded data, and clusters on this machine.

# `load` is sent to workers, so its environment must hold no more than it needs.
portable_function <- function(f, ...) {
  `environment<-`(f, list2env(list(...), parent = globalenv()))
}

# `parts` holds `X`, `y` and the like, and `shard` each row's number.
shard_rows <- function(parts, shard, count = max(shard)) {
  lapply(seq_len(count), \(i) lapply(parts, take_rows, which(shard == i)))
}

as_shards <- function(parts, shard, cluster = NULL, count = max(shard)) {
  sharded_data(shard_rows(parts, shard, count), identity, cluster)
}

# Rows in any order, in shards of very different sizes, one of them empty.
random_shards <- function(parts, cluster = NULL) {
  count <- sample(3:6, 1)
  chances <- replace(rexp(count)^2, sample(count, 1), 0)
  shard <- sample(count, NROW(parts$y), TRUE, chances)
  as_shards(parts, shard, cluster, count)
}

# A data frame in runs of rows, and one shard without any.
table_shards <- function(rows, cluster = NULL, count = 3) {
  parts <- split(rows, ceiling(seq_len(nrow(rows)) * count / nrow(rows)))
  sharded_data(c(unname(parts), list(rows[0, ])), identity, cluster)
}

quick_shards <- function(shards, ...) {
  quick_xy(shards, ..., algorithm = "independence")
}

# The farthest that a draw is from its twin, in posterior sds.
distance_between <- function(fit, other) {
  draws <- as.matrix(other)
  max(sweep(abs(as.matrix(fit) - draws), 2, apply(draws, 2, stats::sd), "/"))
}

# The independence sampler's proposals follow the mode, so the same posterior
# gives the same draws but for rounding.
expect_same_posterior <- function(fit, whole, sds = 1e-4) {
  testthat::expect_identical(fit_info(fit)$algorithm, "independence")
  testthat::expect_equal(prior_summary(fit), prior_summary(whole))
  testthat::expect_identical(dimnames(fit$draws), dimnames(whole$draws))
  testthat::expect_lt(distance_between(fit, whole), sds)
}

# Shards give only a rough median. Where it sets a start or the coordinates, the
# same posterior has other draws, so this puts the mean in its place.
local_without_medians <- function(frame = parent.frame()) {
  plain <- function(real) {
    force(real)
    function(...) {
      x <- real(...)
      replace(x, c("middle", "typical_distance"), x[c("mean", "sd")])
    }
  }
  local_replacement("summarise_predictors", plain(summarise_predictors), frame)
  local_replacement("join_summaries", plain(join_summaries), frame)
}

local_cluster <- function(size, frame = parent.frame()) {
  testthat::skip_on_cran()
  withr::local_options(socketOptions = "no-delay")
  cluster <- parallel::makePSOCKcluster(
    size,
    master = "127.0.0.1",
    rscript_args = c("-e", shQuote('options(socketOptions = "no-delay")'))
  )
  withr::defer(
    for (i in seq_len(size)) {
      tryCatch(parallel::stopCluster(cluster[i]), error = function(e) {
        try(close(cluster[[i]]$con), silent = TRUE)
      })
    },
    frame
  )
  cluster
}

# Runs `code` on each worker, with the package's own functions at hand.
on_workers <- function(cluster, code, ...) {
  environment(code) <- asNamespace("bayesgpu")
  parallel::clusterCall(cluster, code, ...)
}

# These workers pass each question, and its number, through `alter()`.
intercept_questions <- function(cluster, alter, ...) {
  on_workers(
    cluster,
    function(alter, extra) {
      original <- the$original_task <- the$original_task %||% ask_shards
      asked <- 0
      altered <- function(worker, question) {
        asked <<- asked + 1
        original(worker, do.call(alter, c(list(question, asked), extra)))
      }
      utils::assignInNamespace("ask_shards", altered, "bayesgpu")
      NULL
    },
    portable_function(alter),
    list(...)
  )
}

# `act(...)` runs on these workers just before their question number `at`.
before_question <- function(cluster, at, act, ...) {
  intercept_questions(
    cluster,
    function(question, asked, at, act, ...) {
      if (asked == at) {
        act(...)
      }
      question
    },
    at,
    portable_function(act),
    ...
  )
}
