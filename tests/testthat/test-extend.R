fits <- resumable_fits()
data <- simulate_logit()
results <- c("draws", "sampler_diagnostics", "convergence")

extend <- function(...) suppressWarnings(extend_fit(...))

for (name in names(fits)) {
  test_that(paste("an extended fit is the longer run:", name), {
    fit <- function(iterations) {
      suppressWarnings(fits[[name]](
        iter_sampling = iterations,
        iter_warmup = 25,
        thin = 3,
        max_treedepth = 6,
        device = "cpu"
      ))
    }
    longer <- extend(extend(fit(100), 7), 13)
    expect_identical(longer[results], fit(120)[results])
    expect_identical(fit_info(longer)$iter_sampling, 120L)
    expect_identical(fit_info(longer)$iter_warmup, 25L)
  })
}

test_back_ends("a saved fit extends in another process", \(where) {
  fit <- function(...) {
    quick_fit(
      data$x,
      data$y,
      ...,
      weights = rep(0:3, 50),
      algorithm = "nuts",
      device = where$device,
      precision = where$precision
    )
  }
  longer <- in_new_process(\(fit) bayesgpu::extend_fit(fit), list(fit()))
  expect_same_draws(longer, fit(iter_sampling = 60))
  expect_identical(fit_info(longer)$precision, where$precision)
  expect_identical(nrow(suppressWarnings(update(longer))$draws), 60L)
})

test_that("draws from the prior extend too", {
  fit <- \(...) {
    quick_fit(data$x, data$y, prior_only = TRUE, algorithm = "nuts", ...)
  }
  expect_same_draws(extend(fit()), fit(iter_sampling = 60))
})

test_that("an extension has a checkpoint of its own", {
  path <- withr::local_tempfile()
  fit <- quick_fit(data$x, data$y, algorithm = "nuts")
  before <- fit_info(fit)$iter_warmup + 30
  whole <- extend(fit, checkpoint = path, checkpoint_every = 0)
  cut_file(path, file.size(path) / 2)
  resumed <- extend(fit, checkpoint = path)
  expect_same_draws(resumed, whole)
  expect_true(fit_info(resumed)$resumed_at %in% (before + 1:29))
  expect_error(
    quick_fit(
      data$x,
      data$y,
      algorithm = "nuts",
      iter_sampling = 60,
      checkpoint = path
    ),
    "differs in the fit that it extends."
  )
})

test_that("a fit that cannot go on says why", {
  fit <- quick_fit(data$x, data$y)
  expect_input_error(extend_fit(fit, 0), "`iter_sampling` must be")
  expect_input_error(extend_fit(fit, chains = 2), "no argument `chains`")
  expect_input_error(
    extend_fit(quick_fit(data$x, data$y, keep_data = FALSE)),
    "keep_data = FALSE"
  )
  fit$draws <- fit$draws[1:10, , ]
  expect_input_error(extend_fit(fit), "was changed after")
})

# The core then reports at its first step, and again after a tenth of a second.
stop_when <- function(ready, frame = parent.frame()) {
  local_replacement(
    "progress_bar",
    function(...) {
      function(done, warmup, total) {
        if (ready(done, warmup)) stop("stopped")
      }
    },
    frame
  )
}

for (algorithm in c("nuts", "independence")) {
  test_that(paste("a stopped run gives its draws so far:", algorithm), {
    fit <- \(...) {
      quick_fit(data$x, data$y, ..., thin = 100, algorithm = algorithm)
    }
    local({
      stop_when(\(done, warmup) done > warmup + 200)
      expect_message(
        expect_error(fit(iter_sampling = 1e8, refresh = NULL), "stopped"),
        "`interrupted_fit()` returns the draws so far",
        fixed = TRUE
      )
    })
    part <- suppressWarnings(interrupted_fit())
    info <- fit_info(part)
    expect_false(info$complete)
    expect_output(print(part), "Incomplete")
    expect_identical(nrow(predict(part)), 200L)
    expect_identical(extended_length(part, NULL), 100000000L)

    longer <- extend(part, 3000)
    whole <- fit(iter_sampling = info$iter_sampling + 3000)
    expect_identical(longer[results], whole[results])
    expect_identical(
      part$draws,
      whole$draws[seq_len(nrow(part$draws)), , , drop = FALSE]
    )
    expect_true(fit_info(longer)$complete)
    expect_input_error(interrupted_fit(), "no such draws")
  })
}

stop_in_sampling <- function(...) {
  stop_when(\(done, warmup) done > warmup + 50)
  expect_error(
    quick_fit(data$x, data$y, ..., iter_sampling = 1e6, algorithm = "nuts"),
    "stopped"
  )
}

test_that("a call that is refused does not lose a stopped run's draws", {
  stop_in_sampling()
  part <- suppressWarnings(interrupted_fit())
  expect_input_error(quick_fit(data$x, data$y, iters = 5), "iter_sampling")
  expect_input_error(quick_fit(data$x, data$y[-1]), "must match")
  expect_input_error(quick_glm(mpg ~ wtt, mtcars), "wtt")
  expect_error(quick_fit(data$x, data$y, device = 99), class = "bayesgpu_error")
  expect_same_draws(suppressWarnings(interrupted_fit()), part)
})

test_that("a stopped run's draws are compared with the host", {
  skip_without_opencl()
  stop_in_sampling(device = "opencl", precision = "double")
  expect_gt(nrow(suppressWarnings(interrupted_fit())$draws), 50)
  # The host now has other outcomes than the device had.
  stop_in_sampling(device = "opencl", precision = "double")
  stopped <- the$interrupted$run
  stopped$data$response <- 1 - stopped$data$response
  expect_error(interrupted_fit(), "no draws to trust")
})

test_that("a run that was stopped in warm-up has no draws to give", {
  stop_in_sampling()
  stop_when(\(...) TRUE)
  expect_error(quick_fit(data$x, data$y, algorithm = "nuts"), "stopped")
  expect_input_error(interrupted_fit(), "no such draws")
})
