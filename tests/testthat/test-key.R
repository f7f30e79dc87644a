slope <- \(...) as.matrix(quick_glm(..., iter_sampling = 500))[, 2]

test_that("fits with one seed do not share their noise", {
  north <- quakes[1:500, ]
  plain <- slope(mag ~ depth, north)
  nudged <- transform(north, depth = replace(depth, 7, depth[[7]] + 1))
  others <- list(
    slope(mag ~ depth, quakes[501:1000, ]),
    slope(mag ~ depth, nudged),
    slope(mag ~ depth, transform(north, mag = rev(mag))),
    slope(mag ~ lat, north),
    slope(mag ~ depth, north, weights = rep(1:2, 250)),
    slope(mag ~ depth, north, offset = lat / 1e3),
    slope(mag ~ depth, north, gaussian("log")),
    slope(mag ~ depth, north, prior = prior_normal())
  )
  correlations <- cor(do.call(cbind, c(list(plain), others)))
  expect_lt(max(abs(correlations[upper.tri(correlations)])), 0.1)
  # The check can fail.
  local_shared_key()
  expect_gt(cor(slope(mag ~ depth, north), slope(mag ~ depth, nudged)), 0.9)
})

test_that("the key does not depend on how the same rows are written", {
  withr::local_seed(1)
  x <- matrix(rbinom(600, 3, 0.1), 200)
  y <- rbinom(200, 1, 0.5)
  key <- \(...) quick_fit(..., iter_sampling = 2)$key
  plain <- key(x, y)
  expect_identical(key(Matrix::Matrix(x, sparse = TRUE), y == 1), plain)
  expect_identical(key(as.data.frame(-1 * -x), y, threads = 1), plain)
  expect_identical(key(x[200:1, ], y[200:1]), plain)
  expect_identical(key(as_shards(list(X = x, y = y), rep(1:4, 50))), plain)
  expect_identical(
    key(x, y, weights = rep(0:3, 50)),
    key(x[rep(1:200, rep(0:3, 50)), ], rep(y, rep(0:3, 50)))
  )
  expect_false(key(x, y, seed = 2) == plain)
})

test_that("a fit and a checkpoint keep their key and their default priors", {
  path <- withr::local_tempfile()
  fit <- \(...) quick_glm(mpg ~ wt, mtcars, algorithm = "nuts", ...)
  whole <- fit(iter_sampling = 60, checkpoint = path, checkpoint_every = 0)
  half <- fit()
  cut_file(path, 0.8 * file.size(path))
  local_replacement("random_key", \(...) stop("computed again"))
  local_replacement("default_priors", \(...) stop("computed again"))
  expect_same_draws(fit(iter_sampling = 60, checkpoint = path), whole)
  expect_same_draws(suppressWarnings(extend_fit(reopened(half))), whole)
})
