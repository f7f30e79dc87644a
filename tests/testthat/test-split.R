# Rows that are shared among devices and the CPU.

logit <- simulate_logit(300, 3)

# The best device, with the memory for so many of those rows.
local_small_device <- function(rows, frame = parent.frame()) {
  skip_without_opencl()
  device <- best_device()
  device$memory <- rows * 5 * 8 / 0.8
  local_state("opencl", list(devices = device), frame)
}

test_that("rows past a device's memory stay on the CPU, and the fit says so", {
  whole <- quick_shards(logit$x, logit$y, "binomial")
  local_small_device(110)
  fit <- function(...) {
    quick_shards(
      ...,
      family = "binomial",
      device = "opencl",
      precision = "double"
    )
  }
  expect_message(
    mixed <- fit(logit$x, logit$y, refresh = 1),
    "190 of the 300 rows do not fit"
  )
  split <- fit_info(mixed)$split
  expect_identical(split$backend, c("opencl", "native"))
  expect_identical(split$rows, c(110, 190))
  expect_identical(fit_info(mixed)$backend, "opencl")
  expect_output(print(mixed), "110 rows on device \\d+, 190 rows on the CPU")
  expect_same_posterior(mixed, whole)

  streamed <- fit(as_shards(
    list(X = logit$x, y = logit$y),
    rep(1:2, 1:2 * 100)
  ))
  expect_identical(fit_info(streamed)$split$rows, c(210, 90))
  expect_same_posterior(streamed, whole)

  skip_if_not_installed("loo")
  elpd <- \(fit) {
    suppressWarnings(suppressMessages(loo::kfold(
      fit,
      folds = rep(1:2, 150)
    )))$pointwise
  }
  expect_equal(elpd(mixed), elpd(whole), tolerance = 1e-5)
})

test_that("a dispersion's own terms are counted once over all the parts", {
  case <- family_cases[["Gamma log"]]
  data <- withr::with_seed(1, simulate_case(case, 600, 3))
  fit <- \(...) fit_case(case, data, algorithm = "independence", ...)
  whole <- fit()
  local_small_device(200)
  expect_same_posterior(fit(device = "opencl", precision = "double"), whole)
})

test_that("two devices share the rows, and the split repeats and resumes", {
  skip_without_icds()
  seen <- with_helpers(env = c(POCL_DEVICES = "pthread pthread"), function() {
    data <- simulate_logit(300, 3)
    fit <- \(...) quick_xy(data$x, data$y, "binomial", ...)
    nuts <- \(...) fit(algorithm = "nuts", iter_warmup = 20, ...)
    uneven <- \(...) nuts(device = 2:1, device_share = c(0.9, 0.1), ...)
    path <- tempfile()
    first <- uneven(checkpoint = path, checkpoint_every = 0)
    cut_file(path, 0.6 * file.size(path))
    split <- fit_info(first)$split
    list(
      whole = fit(algorithm = "independence"),
      all = fit(algorithm = "independence", device = "all"),
      one = nuts(device = 1:2, device_share = 0:1),
      first = first,
      resumed = uneven(checkpoint = path),
      repeated = nuts(device = split$id, device_share = split$rows),
      updated = suppressWarnings(update(first)),
      extended = suppressWarnings(extend_fit(first, 10)),
      longer = uneven(iter_sampling = 40),
      means = posterior_epred(first, device = "all")
    )
  })
  split <- \(name) as.list(fit_info(seen[[name]])$split[c("id", "rows")])
  expect_identical(split("all"), list(id = 1:2, rows = c(150, 150)))
  expect_identical(split("first"), list(id = 2:1, rows = c(270, 30)))
  expect_identical(split("one"), list(id = 2L, rows = 300))
  expect_same_posterior(seen$all, seen$whole)
  expect_true(fit_info(seen$resumed)$resumed_at %in% 1:49)
  for (name in c("resumed", "repeated", "updated")) {
    expect_same_draws(seen[[name]], seen$first)
  }
  expect_same_draws(seen$extended, seen$longer)
  expect_equal(seen$means, posterior_epred(seen$first, device = "cpu"))
})

test_that("bad devices and shares are refused", {
  fit <- \(...) quick_fit(logit$x, logit$y, ...)
  expect_input_error(fit(device = c(1, 1)), "ids that all differ")
  expect_input_error(fit(device = c(1, NA)), "or ids from")
  expect_input_error(fit(device = c("gpu", "cpu")), "or ids from")
  expect_input_error(fit(device_share = 1), "goes with")
  expect_input_error(fit(device = 1:2, device_share = 1:3), "3 numbers for 2")
  expect_input_error(fit(device = 1:2, device_share = c(0, 0)), "a sum above 0")
  expect_input_error(fit(device = "all", opencl_ids = c(0, 0)), "not both")
})
