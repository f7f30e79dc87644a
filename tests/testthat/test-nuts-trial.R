skip_on_cran()

# Factors of few levels, one of which may explain what the other does.
funnel <- withr::with_seed(1, {
  rows <- data.frame(lapply(c(a = 4, b = 2, c = 3), sample, 2000, TRUE))
  link <- with(rows, 0.6 * c(-1, 0, 0.5, 1)[a] + b / 2)
  cells <- 0.3 * rnorm(8)[2 * rows$a - rows$b + 1]
  transform(rows, y = rbinom(2000, 1, plogis(link + cells)))
})

# A warm-up under 500 iterations has no trial.
without_trial <- 499

test_that("a trial takes smaller steps where a default fit would diverge", {
  divergences <- function(iter_warmup) {
    count <- function(seed) {
      fit_info(quick_groups(
        y ~ b + (1 | a) + (1 | a:b) + (1 | c),
        funnel,
        "binomial",
        iter_sampling = 1000,
        iter_warmup = iter_warmup,
        seed = seed
      ))$divergences
    }
    sum(vapply(1:5, count, 0))
  }
  before <- divergences(without_trial)
  expect_gt(before, 10)
  expect_lt(divergences(NULL), before / 4)
})

# With one or two rows a level, the sd moves slowly.
slow <- function(..., iter_warmup = NULL, iter_sampling = 1000) {
  withr::local_seed(1)
  rows <- data.frame(g = c(1:200, 1:60))
  rows$y <- rbinom(260, 1, plogis(3 * rnorm(200)[rows$g]))
  suppressWarnings(
    quick_groups(
      y ~ (1 | g),
      rows,
      "binomial",
      algorithm = "nuts",
      iter_warmup = iter_warmup,
      iter_sampling = iter_sampling,
      ...
    ),
    classes = "bayesgpu_ebfmi_warning"
  )
}

test_that("it takes more trajectories for each draw where the ESS needs them", {
  fit <- slow()
  steps <- fit_info(fit)$steps_per_draw
  expect_true(steps %in% 2:8)
  expect_output(print(fit), paste(steps, "trajectories for each draw"))
  expect_gt(min(fit$convergence$ess_bulk), 400)
  plain <- slow(iter_warmup = without_trial)
  expect_identical(fit_info(plain)$steps_per_draw, NA_integer_)
  expect_lt(2 * min(plain$convergence$ess_bulk), min(fit$convergence$ess_bulk))
  expect_lt(largest_difference(fit, plain), 5)
})

test_that("a run resumes from within the trial or after it, and extends", {
  path <- withr::local_tempfile()
  short <- \(...) slow(..., chains = 2, iter_warmup = 500, iter_sampling = 40)
  whole <- short(checkpoint = path, checkpoint_every = 0.01)
  expect_gt(fit_info(whole)$steps_per_draw, 1)
  places <- NULL
  while (min(places, Inf) > 300) {
    cut_file(path, 0.8 * file.size(path))
    copy <- withr::local_tempfile()
    file.copy(path, copy)
    resumed <- short(checkpoint = copy)
    expect_same_draws(resumed, whole)
    places <- c(places, max(fit_info(resumed)$resumed_at, 0, na.rm = TRUE))
  }
  expect_true(any(places > 300 & places < 500))
  longer <- suppressWarnings(extend_fit(whole, 10))
  expect_same_draws(
    longer,
    slow(chains = 2, iter_warmup = 500, iter_sampling = 50)
  )
})
