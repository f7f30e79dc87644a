data <- simulate_logit()

card <- function(
  name,
  memory = 8e9,
  double = "fast",
  integrated = FALSE,
  type = "gpu",
  ...
) {
  usual <- list(
    opencl_ids = c(0L, nchar(name)),
    name = name,
    vendor = "V",
    driver = "1",
    pci = "",
    type = type,
    integrated = integrated,
    memory = memory,
    max_allocation = memory / 4,
    has_double = double != "none",
    fast_double = double == "fast",
    vendor_id = 0x10de,
    layered = FALSE,
    single_cost = 1e-3,
    double_cost = if (double == "fast") 1e-3 else 2e-2
  )
  modifyList(usual, list(...))
}

local_cards <- function(..., frame = parent.frame()) {
  local_state("opencl", list(devices = device_table(list(...))), frame)
}

# Where a fit ends up, if the places named in `failing` raise those errors.
placed <- function(
  device = "auto",
  precision = "auto",
  ids = NULL,
  failing = character(),
  work = NULL
) {
  request <- c(check_placement(device, ids, precision), list(work = work))
  run_somewhere(request, 1, function(place) {
    where <- toString(paste(
      place$devices$name %||% "native",
      place$devices$precision %||% "double"
    ))
    if (where %in% names(failing)) {
      stop(errorCondition(
        "why",
        class = paste0("bayesgpu::", failing[[where]])
      ))
    }
    where
  })
}

test_that("auto picks a separate card, then fast doubles, then memory", {
  local_cards(
    card("a", 64e9, integrated = TRUE),
    card("bb", 24e9, "slow"),
    card("ccc", 12e9),
    card("dddd", 16e9),
    card("eeeee", 99e9, type = "cpu")
  )
  expect_identical(gpu_devices()$auto, 1:5 == 4)
  expect_identical(placed(), "dddd double")
  expect_identical(placed("opencl"), "dddd double")
  expect_identical(placed(5), "eeeee double")
  expect_identical(placed(ids = c(0, 3)), "ccc double")
  expect_identical(placed("cpu"), "native double")
  expect_error(placed(6), "has that id", class = "bayesgpu_device_error")
  expect_error(placed(ids = c(7, 0)), "has that id")
  expect_error(placed("gpu", ids = c(0, 5)), "No GPU has that id")
})

test_that("several devices work together, each in its own precision", {
  twin <- \(name) card(name, pci = "0000:01:00.0")
  local_cards(twin("a"), card("bb", double = "slow"), twin("ccc"))
  expect_identical(placed(3:2), "ccc double, bb single")
  expect_identical(placed("all"), "a double, bb single")
  expect_error(placed(c(1, 4)), "has that id", class = "bayesgpu_device_error")
  coarse <- c("a double, bb single" = "PrecisionError")
  expect_warning(
    expect_identical(placed(1:2, failing = coarse), "a double, bb double"),
    "Using double precision"
  )
  failing <- c("a double, bb single" = "DeviceError")
  expect_error(placed(1:2, failing = failing), "a . bb could not do the work")
  expect_input_error(
    quick_fit(data$x, data$y, device = "all", device_share = 1:3),
    "3 numbers for 2 devices"
  )
})

test_that("a card's own driver comes before OpenCLOn12, and it works once", {
  local_cards(
    card("a", 32e9, "none", layered = TRUE, vendor_id = 0x8086),
    card("bb", 9e9, "none", layered = TRUE),
    card("ccc", 6e9, "none", integrated = TRUE, vendor_id = 0x8086),
    card("dddd", 8e9, "slow", pci = "*:01:00.0"),
    card("eeeee", 7e9, "slow", pci = "0000:01:00.0"),
    card("ffffff", 64e9, "none", layered = TRUE, vendor_id = 0x5143)
  )
  expect_identical(placed(), "dddd single")
  expect_identical(placed("all"), "ccc single, dddd single, ffffff single")
  failing <- c("dddd single" = "DeviceError")
  expect_warning(expect_identical(placed(failing = failing), "ccc single"))
  expect_identical(placed(2), "bb single")
  expect_identical(placed(ids = c(0, 2)), "bb single")
  for (ids in list(c(2, 4), 4:5, c(1, 3, 6))) {
    expect_input_error(placed(ids), "are one card")
  }
})

test_that("cards of one make, at other addresses, all work", {
  local_cards(
    card("a", pci = "0000:01:00.0"),
    card("bb", pci = "0000:02:00.0"),
    card("ccc", pci = "0001:01:00.0")
  )
  expect_identical(placed("all"), "a double, bb double, ccc double")
})

logit_work <- function(rows, ...) {
  run <- list(sparse = FALSE, passes = 8, independent = TRUE)
  run <- modifyList(c(run, chains = 4, draws = 1000), list(...))
  expected_work(rows, 21 * rows, 22, 45, run)
}

test_that("auto takes the quicker place, without a word", {
  for (cores in c(1, 8, 256)) {
    local_replacement("usable_cores", \() cores)
    local_cards(card("a", double = "slow"))
    expect_silent(small <- placed(work = logit_work(1000)))
    expect_identical(small, "native double")
    expect_identical(placed(work = logit_work(250000)), "a single")
    expect_identical(placed("gpu", work = logit_work(30)), "a single")
  }
  # Each pass of NUTS waits for a round trip.
  expect_identical(placed(work = logit_work(2e4)), "a single")
  nuts <- \(rows) placed(work = logit_work(rows, independent = FALSE))
  expect_identical(c(nuts(1e4), nuts(1e6)), c("native double", "a single"))
  large <- logit_work(1e6)
  expect_identical(placed(precision = "double", work = large), "native double")
})

test_that("the toolchain check's size is where auto changes its place", {
  local_cards(card("a"), card("bb", single_cost = 1, double_cost = 1))
  devices <- opencl_state()$devices
  rows <- paying_rows(devices[1, ])
  expect_identical(placed(work = logit_work(rows)), "a double")
  expect_identical(placed(work = logit_work(0.9 * rows)), "native double")
  timing <- list(pass = c(device = 1e-4, cpu = 8e-4), rows = 250000)
  expect_match(
    timing_text(timing, devices[1, ]),
    paste("8.0 times faster.*pays from about", count_text(rows), "rows")
  )
  expect_match(timing_text(timing, devices[2, ]), "prefers the CPU at any size")
})

test_that("a small fit and what follows it start no driver, and say nothing", {
  local_replacement("opencl_state", \() stop("A driver was started"))
  expect_silent({
    fit <- fit_glm_gpu(mpg ~ wt, mtcars, "student", seed = 1)
    predict(fit)
    update(fit, . ~ . + hp)
    fit_glm_gpu(weight ~ Time + (1 | Chick), ChickWeight, seed = 1)
  })
  expect_identical(fit_info(fit)$backend, "native")
})

test_that("a linear model is worth a device only with many pairs of levels", {
  withr::local_seed(1)
  work <- function(rows, levels, formula = y ~ (1 | X1) + (1 | X2)) {
    seen <- NULL
    local_replacement("run_sampler", function(run, request) {
      seen <<- request$work
      stop("enough")
    })
    data <- data.frame(
      y = rnorm(rows),
      replicate(2, sample(levels, rows, TRUE))
    )
    expect_error(quick_glm(formula, data), "enough")
    seen
  }
  expect_true(device_pays(work(6e4, 1000)))
  expect_false(device_pays(work(6e4, 100)))
  expect_false(device_pays(work(3e4, 1000)))
  expect_false(device_pays(work(6e4, 1000, y ~ (1 | X1) + (1 | I(X1 %/% 2)))))
})

test_that("`threads` has no say in where auto runs", {
  seen <- NULL
  local_replacement("device_pays", function(work, ...) {
    seen <<- c(seen, list(work))
    FALSE
  })
  for (threads in 1:2) {
    quick_fit(data$x, data$y, device = "auto", threads = threads)
  }
  expect_identical(seen[[1]], seen[[2]])
})

test_that("an integrated device's memory is the host's", {
  skip_without_opencl()
  rows <- plain_data(as_predictors(matrix(0, 1e4, 100)))
  device <- replace(best_device(), "integrated", TRUE)
  place <- opencl_place(device, "double", NULL, 1)
  local_replacement("machine_memory", \() 20e6)
  expect_identical(split_rows(place, rows)$split$rows, 1e4)
  local_replacement("machine_memory", \() 12e6)
  expect_error(split_rows(place, rows), class = "bayesgpu_memory_error")
  place$devices$integrated <- FALSE
  expect_identical(split_rows(place, rows)$split$rows, 1e4)
})

test_that("auto takes single precision where doubles are slow or missing", {
  local_cards(card("a", double = "slow"), card("bb", double = "none"))
  expect_identical(placed(1), "a single")
  expect_identical(placed(1, "double"), "a double")
  expect_identical(placed(2), "bb single")
  expect_message(placed("cpu", "single"), "always uses double")
})

test_that("without a GPU, auto says why in one line and gpu is an error", {
  skip_if_not(cpp_machine()$opencl)
  local_cards(card("a", type = "cpu"))
  expect_message(
    expect_identical(placed(), "native double"),
    "^Using the CPU: OpenCL lists no GPU[^\n]*\n$"
  )
  expect_error(placed("gpu"), "no GPU to use", class = "bayesgpu_device_error")
  local_replacement("device_pays", \(...) TRUE)
  expect_silent(quick_fit(data$x, data$y, device = "auto", refresh = 0))
})

test_that("a failing GPU gives way, with a warning, only where allowed", {
  local_cards(card("a", 9e9), card("bb"))
  failing <- c("a double" = "DeviceError")
  expect_warning(
    expect_identical(placed("gpu", failing = failing), "bb double"),
    "in place of a: why",
    class = "bayesgpu_device_warning"
  )
  expect_error(placed(1, failing = failing), "a could not do the work: why")
  local_cards(card("a"))
  expect_warning(
    expect_identical(placed(failing = failing), "native double"),
    "Using the CPU"
  )
  expect_error(
    placed("gpu", failing = failing),
    class = "bayesgpu_device_error"
  )
})

test_that("too little precision goes to the CPU from a card with no doubles", {
  local_cards(card("a", double = "none"))
  failing <- c("a single" = "PrecisionError")
  expect_warning(
    expect_identical(placed(1, failing = failing), "native double"),
    class = "bayesgpu_precision_warning"
  )
  expect_error(
    placed("gpu", failing = failing),
    class = "bayesgpu_device_error"
  )
})

test_that("a worker with no doubles leaves its card once they are needed", {
  local_cards(card("a", double = "none"))
  request <- c(check_placement(1, NULL, "double"), needs_double = TRUE)
  expect_warning(
    expect_length(run_somewhere(request, 1, \(place) place$targets), 0),
    "Using the CPU in place of a"
  )
})

test_that("gpu_devices() has its columns, with or without devices", {
  local_cards()
  expect_named(
    gpu_devices(),
    c(
      "id",
      "opencl_ids",
      "name",
      "vendor",
      "type",
      "driver",
      "memory_gb",
      "max_allocation_gb",
      "double_precision",
      "auto"
    )
  )
  expect_identical(nrow(gpu_devices()), 0L)
})

test_that("a real device is reached by id and by opencl_ids", {
  skip_without_opencl()
  device <- best_device()
  by_id <- quick_fit(data$x, data$y, device = device$id)
  expect_identical(fit_info(by_id)$device, device$name)
  expect_identical(fit_info(by_id)$backend, "opencl")
  expect_same_draws(
    quick_fit(
      data$x,
      data$y,
      device = "auto",
      opencl_ids = device$opencl_ids[[1]]
    ),
    by_id
  )
})

test_that("single precision measures its error, and yields when it is large", {
  skip_without_opencl()
  single <- function(...) {
    quick_fit(data$x, data$y, ..., device = "opencl", precision = "single")
  }
  noise <- fit_info(single())$rounding_noise
  expect_gt(noise, 0)
  expect_lt(noise, 1e-4)
  expect_warning(
    fit <- single(weights = rep(1e7, 200)),
    "single precision put errors",
    class = "bayesgpu_precision_warning"
  )
  expect_identical(fit_info(fit)$precision, "double")
})

test_that("a device that returns wrong numbers is an error, not a posterior", {
  skip_without_opencl()
  folder <- withr::local_tempdir()
  file.copy(
    list.files(kernel_folder(), full.names = TRUE),
    folder,
    recursive = TRUE
  )
  family <- file.path(folder, "families", "binomial.cl")
  writeLines(
    sub("1 + odds", "2 + odds", readLines(family), fixed = TRUE),
    family
  )
  local_replacement("kernel_folder", function() folder)
  expect_error(
    quick_fit(data$x, data$y, device = best_device()$id),
    "failed its self-test",
    class = "bayesgpu_device_error"
  )
})

test_back_ends(
  "2,000 predictors are fitted",
  \(where) {
    skip_on_cran()
    wide <- simulate_logit(20, 2000)
    fit <- suppressWarnings(unit_fit(
      wide$x / 50,
      wide$y,
      chains = 1,
      iter_warmup = 15,
      iter_sampling = 5,
      device = where$device,
      precision = where$precision
    ))
    # Twenty rows leave nearly every coefficient at its normal(0, 1) prior.
    expect_equal(sd(fit$draws[5, 1, 2:2001]), 1, tolerance = 0.1)
  },
  which = c("native", "OpenCL, double")
)
