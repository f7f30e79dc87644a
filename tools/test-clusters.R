# Fits shards and cross-validates on a kind of cluster that the tests do not
# start, and compares with the same work in one process:
#   Rscript tools/test-clusters.R mirai
#   mpirun -n 1 Rscript tools/test-clusters.R MPI   # with Rmpi and snow
library(bayesgpu)

kind <- commandArgs(TRUE)[[1]]
cluster <- if (kind == "mirai") {
  mirai::make_cluster(2)
} else {
  parallel::makeCluster(2, type = kind)
}

load <- function(number) {
  set.seed(number, "Mersenne-Twister")
  x <- matrix(stats::rnorm(3000 * (number - 1)), ncol = 3)
  list(x, stats::rbinom(nrow(x), 1, stats::plogis(x[, 1])))
}
fit <- function(..., algorithm = "independence") {
  fit_logit_gpu(..., algorithm = algorithm, device = "cpu", seed = 1)
}
nuts <- function(...) {
  short <- list(algorithm = "nuts", iter_warmup = 10, iter_sampling = 10)
  suppressWarnings(do.call(fit, c(list(...), short)))
}
parts <- lapply(1:5, load)
x <- do.call(rbind, lapply(parts, `[[`, 1))
y <- unlist(lapply(parts, `[[`, 2))
whole <- fit(x, y)
sharded <- fit(sharded_data(1:5, load, cluster))
print(sharded)

folds <- rep_len(1:3, nrow(x))
stopifnot(
  all.equal(as.matrix(sharded), as.matrix(whole), tolerance = 1e-6),
  all.equal(
    as.matrix(nuts(sharded_data(1:5, load, cluster))),
    as.matrix(nuts(x, y)),
    tolerance = 1e-6
  ),
  identical(
    loo::kfold(whole, folds = folds, cluster = cluster),
    loo::kfold(whole, folds = folds)
  )
)
cat(kind, "agrees with one process\n")

# With Open MPI 4, stopping any such cluster never returns.
if (kind == "MPI") {
  Rmpi::mpi.abort()
} else {
  parallel::stopCluster(cluster)
}
