data <- simulate_logit()

for (algorithm in c("nuts", "independence")) {
  fit <- function(...) quick_fit(..., algorithm = algorithm)

  test_that(paste(algorithm, "gives the same draws at any thread count"), {
    large <- simulate_logit(20000, 12)
    serial <- fit(large$x, large$y, threads = 1)
    expect_same_draws(fit(large$x, large$y, threads = 2), serial)
    skip_on_cran()
    expect_same_draws(fit(large$x, large$y, threads = 7), serial)
  })

  test_back_ends(
    paste("a chain of", algorithm, "depends on the seed, not on other chains"),
    \(at) {
      draws <- function(...) {
        fit(
          data$x,
          data$y,
          ...,
          device = at$device,
          precision = at$precision
        )$draws
      }
      many <- draws(chains = 9, threads = 2)
      expect_identical(draws(chains = 2, threads = 1), many[, 1:2, ])
      expect_length(unique(many[30, , "alpha"]), 9)
      expect_false(any(draws(chains = 9, seed = 2) == many))
    }
  )
}

test_that("`seed = NULL` follows set.seed(), and a seed leaves R's alone", {
  first <- withr::with_seed(3, quick_fit(data$x, data$y, seed = NULL))
  withr::local_seed(3)
  expect_same_draws(quick_fit(data$x, data$y, seed = NULL), first)
  before <- .Random.seed
  expect_same_draws(
    quick_fit(data$x, data$y, seed = fit_info(first)$seed),
    first
  )
  expect_identical(.Random.seed, before)
})

test_that("`thin` keeps every so many draws, starting with the first", {
  all <- quick_fit(data$x, data$y, iter_sampling = 31)
  thinned <- quick_fit(data$x, data$y, iter_sampling = 31, thin = 3)
  expect_identical(thinned$draws, all$draws[seq(1, 31, 3), , ])
})

test_that("warm-up is short near a Gaussian and long far from one", {
  warmup <- function(...) {
    fit_info(quick_fit(..., algorithm = "nuts", adapt_delta = 0.99))$iter_warmup
  }
  large <- simulate_logit(20000)
  expect_identical(warmup(large$x, large$y), 100L)
  vague <- prior_normal(0, 10)
  expect_identical(warmup(NULL, rep(1, 40), prior_intercept = vague), 1000L)
  expect_identical(warmup(large$x, large$y, iter_warmup = 7), 7L)
})

test_that("a higher `adapt_delta` gives smaller steps", {
  step <- function(delta) {
    fit <- quick_fit(data$x, data$y, algorithm = "nuts", adapt_delta = delta)
    fit$sampler_diagnostics[1, , "stepsize__"]
  }
  expect_lt(max(step(0.98)), min(step(0.7)))
})

test_that("chains start where `init` says", {
  # From so far out, one leapfrog step stays in the neighbourhood.
  first_draws <- function(init) {
    fit <- suppressWarnings(quick_fit(
      data$x,
      data$y,
      chains = 2,
      algorithm = "nuts",
      init = init,
      iter_warmup = 0,
      iter_sampling = 1,
      max_treedepth = 1
    ))
    unname(as.matrix(fit))
  }
  far <- list(list(alpha = 500, beta = c(-300, 200)), list(alpha = -500))
  wanted <- rbind(c(500, -300, 200), c(-500, 0, 0))
  expect_lt(max(abs(first_draws(far) - wanted)), 15)
  expect_identical(first_draws(\(chain_id) far[[chain_id]]), first_draws(far))
  expect_gt(max(abs(first_draws(1000))), 100)
  expect_lt(max(abs(first_draws(0))), 3)
})

test_that("chains that start far away still find the posterior", {
  near <- summary(long_fit(data$x, data$y, back_ends$native))
  far <- long_fit(data$x, data$y, back_ends$native, init = 50)
  expect_posterior(far, near$mean, near$sd, 5000)
})

test_that("a call pasted from cmdstanr works", {
  pasted <- quick_fit(
    data$x,
    data$y,
    parallel_chains = 4,
    adapt_delta = NULL,
    max_treedepth = NULL,
    thin = NULL
  )
  expect_same_draws(pasted, quick_fit(data$x, data$y))
})

test_that("bad arguments say what is allowed", {
  bad <- function(text, ...) {
    expect_input_error(fit_logit_gpu(data$x, data$y, ...), text)
  }
  bad("`chains` must be a whole number from 1 to 1,024, not 0", chains = 0)
  bad("not 2.5", chains = 2.5)
  bad('not "4"', chains = "4")
  bad("`seed` must be NULL or a whole number from 0", seed = NA)
  bad("`adapt_delta` must be a number between 0 and 1", adapt_delta = 1)
  bad("`iter_warmup` must", iter_warmup = -1)
  bad("`threads` must", threads = 0)
  bad('`algorithm` must be one of "auto", "nuts"', algorithm = "vb")
  bad("`device` must", device = "cuda")
  bad("`precision` must", precision = "half")
  bad("`opencl_ids` must", opencl_ids = 0)
  bad("not both", opencl_ids = c(0, 0), device = "cpu")
  bad("`center` must be TRUE or FALSE", center = NA)
  bad("`init` must", init = list(list(alpha = 0)))
  bad('not "gamma"', init = \() list(gamma = 1))
  bad("3 values for 2 coefficients", init = \() list(beta = 1:3))
  bad("too many unnamed arguments", 4, 1000)
  expect_input_error(fit_logit_gpu(data$x), "the outcome as `y`")
})

test_that("an unknown argument gets the nearest real one", {
  nearest <- c(
    iters = "iter_sampling",
    iter_samples = "iter_sampling",
    sed = "seed",
    warmup = "iter_warmup",
    priors = "prior",
    cores = "threads",
    max_depth = "max_treedepth",
    weight = "weights",
    centre = "center"
  )
  for (name in names(nearest)) {
    arguments <- c(list(data$x, data$y), setNames(list(1), name))
    expect_input_error(
      do.call(fit_logit_gpu, arguments),
      sprintf("no argument `%s`. Did you mean `%s`?", name, nearest[[name]])
    )
  }
})

test_that("a request past memory or a limit is refused with its size", {
  fit <- \(...) fit_logit_gpu(data$x, data$y, ...)
  expect_input_error(fit(chains = 1025), "from 1 to 1,024")
  expect_input_error(fit(iter_sampling = 3e8), "keep 1,200,000,000 draws")
  expect_input_error(fit_logit_gpu(matrix(0, 2, 10001), 0:1), "limit is 10,000")
  expect_input_error(fit_logit_gpu(1:3e9, 0:1), "3,000,000,000 rows, and the")
  local_replacement("machine_memory", \() 64e9)
  expect_error(
    fit(iter_sampling = 1e7, chains = 100),
    "1,000,000,000 draws of 4 variables would need [0-9.]+ GB.*`thin`",
    class = "bayesgpu_memory_error"
  )
})

test_that("a start with no density is an error that names the chain", {
  expect_error(
    quick_fit(data$x, data$y, init = \(chain_id) {
      list(alpha = 1e300^(chain_id > 1))
    }),
    "chain 2",
    class = "bayesgpu_model_error"
  )
})

test_that("priors take a value for each coefficient, by position or by name", {
  x <- `colnames<-`(data$x, c("a", "b"))
  fit <- function(...) {
    suppressWarnings(
      quick_fit(x, data$y, prior = prior_normal(...)),
      classes = "bayesgpu_prior_warning"
    )
  }
  by_position <- fit(c(5, 0), c(0.001, 1))
  expect_equal(coef(by_position)[["beta[a]"]], 5, tolerance = 0.001)
  expect_same_draws(fit(c(b = 0, a = 5), c(b = 1, a = 0.001)), by_position)
  expect_input_error(fit(scale = c(a = 1)), "Name every column once")
  expect_input_error(fit(1:3), "3 values for 2 coefficients")
  expect_input_error(prior_normal(0, -1), "`scale` must be positive")
  expect_input_error(prior_normal(NA), "`location` must")
  expect_input_error(quick_fit(x, data$y, prior = 1), "`prior_normal()`")
  expect_output(
    print(prior_normal(0, 2.5, TRUE)),
    "normal\\(0, 2.5 / sd\\(x\\)\\)"
  )
})

test_that("named values are refused where the columns have no names to match", {
  named <- prior_normal(scale = c(b = 0.001, a = 1))
  expect_input_error(
    quick_fit(data$x, data$y, prior = named),
    "no distinct ones"
  )
})

test_that("an argument like none of ours gets the list, not a wild guess", {
  expect_input_error(quick_fit(data$x, data$y, family = 1), "The arguments are")
})
