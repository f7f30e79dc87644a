fits <- resumable_fits()
data <- simulate_logit()

small <- function(..., x = data$x, y = data$y, iter_warmup = 100) {
  quick_fit(
    x,
    y,
    ...,
    chains = 2,
    iter_warmup = iter_warmup,
    algorithm = "nuts"
  )
}

bytes_of <- function(path) readBin(path, "raw", file.size(path))

expect_refused <- function(code, path, text) {
  before <- bytes_of(path)
  expect_error(code, text, fixed = TRUE, class = "bayesgpu_checkpoint_error")
  expect_identical(bytes_of(path), before)
}

for (name in names(fits)) {
  test_that(paste("a run resumes to the same fit:", name), {
    path <- withr::local_tempfile()
    fit <- function(...) {
      fits[[name]](
        ...,
        chains = 2,
        iter_warmup = 25,
        iter_sampling = 15,
        thin = 2,
        max_treedepth = 6,
        device = "cpu"
      )
    }
    timeless <- function(fit) {
      fit$info[c("seconds", "resumed_at", "passes")] <- NULL
      fit[c("draws", "sampler_diagnostics", "info", "modes", "convergence")]
    }
    whole <- suppressWarnings(fit())
    saved <- suppressWarnings(fit(checkpoint = path, checkpoint_every = 0))
    expect_identical(timeless(saved), timeless(whole))
    for (share in c(1, 0.9, 0.6)) {
      cut_file(path, share * file.size(path))
      resumed <- suppressWarnings(fit(checkpoint = path))
      expect_identical(timeless(resumed), timeless(whole))
    }
  })
}

test_that("a resumed run says so, and needs no seed", {
  path <- file.path(withr::local_tempdir(), "a {run} \u00e9")
  first <- small(checkpoint = path, checkpoint_every = 0, seed = NULL)
  expect_identical(fit_info(first)$resumed_at, NA_integer_)
  cut_file(path, file.size(path) / 2)
  expect_message(
    second <- small(checkpoint = path, seed = NULL, refresh = NULL),
    "Resuming from .*[{]run[}].* of 130 iterations"
  )
  expect_same_draws(second, first)
  expect_identical(fit_info(second)$seed, fit_info(first)$seed)
  expect_true(fit_info(second)$resumed_at %in% 20:100)
})

test_that("a run resumes on another device, and keeps its draws", {
  skip_without_opencl()
  path <- withr::local_tempfile()
  fit <- \(...) {
    small(..., checkpoint = path, iter_warmup = 20, iter_sampling = 60)
  }
  first <- fit(checkpoint_every = 0)
  cut_file(path, 0.8 * file.size(path))
  second <- fit(device = "opencl", precision = "single")
  expect_identical(fit_info(second)$backend, "opencl")
  expect_identical(second$draws[1:20, , ], first$draws[1:20, , ])
  expect_false(identical(second$draws, first$draws))
  expect_equal(coef(second), coef(first), tolerance = 0.1)
})

test_that("another run's checkpoint is refused with what differs", {
  path <- withr::local_tempfile()
  small(checkpoint = path)
  refused <- \(text, ...) {
    expect_refused(small(checkpoint = path, ...), path, text)
  }
  refused("differs in predictors.", x = replace(data$x, 400, 0))
  refused("differs in outcome.", y = rev(data$y))
  refused("differs in weights, trials or se.", weights = rep(1:2, 100))
  refused("rows (200 there, 199 here)", x = data$x[-1, ], y = data$y[-1])
  refused("differs in priors.", prior = prior_normal(0, 2))
  refused("differs in init.", init = 1)
  refused(
    "seed (1 there, 2 here), adapt_delta (0.8 there, 0.9 here)",
    seed = 2,
    adapt_delta = 0.9
  )
  refused("use `extend_fit()`", iter_sampling = 31)
  expect_refused(
    fit_glm_gpu_xy(data$x, data$y, binomial("probit"), checkpoint = path),
    path,
    "link (logit there, probit here)"
  )
  expect_identical(
    fit_info(small(checkpoint = path, threads = 1))$resumed_at,
    130L
  )
})

test_that("frequencies are not taken for trials", {
  path <- withr::local_tempfile()
  counts <- rep(1:2, 100)
  small(checkpoint = path, weights = counts, center = TRUE)
  trials <- counts * cbind(data$y, 1 - data$y)
  expect_refused(
    small(checkpoint = path, y = trials, center = TRUE),
    path,
    "differs in weights"
  )
})

test_that("a run does not resume in a precision that is too coarse", {
  skip_without_opencl()
  path <- withr::local_tempfile()
  fit <- \(...) {
    small(..., weights = rep(1e7, 200), iter_warmup = 20, checkpoint = path)
  }
  whole <- fit(device = "opencl", precision = "double", checkpoint_every = 0)
  cut_file(path, 0.7 * file.size(path))
  expect_warning(
    moved <- fit(device = "opencl", precision = "single"),
    "Using double precision"
  )
  expect_same_draws(moved, whole)
})

test_that("a path that holds something else is refused", {
  path <- withr::local_tempfile()
  for (write in list(\() saveRDS(mtcars, path), \() cat("x", file = path))) {
    write()
    expect_refused(small(checkpoint = path), path, "holds something else")
  }
  unlink(path)
  small(checkpoint = path)
  writeBin(replace(bytes_of(path), 17, as.raw(3)), path)
  expect_refused(small(checkpoint = path), path, "a newer bayesgpu")
  writeBin(replace(bytes_of(path), 17, as.raw(1)), path)
  expect_refused(small(checkpoint = path), path, "damaged from the start")
  expect_input_error(small(checkpoint = tempdir()), "cannot be written")
  expect_input_error(small(checkpoint = TRUE), "a file's path")
  expect_input_error(small(checkpoint = path, trace = path), "different files")
  expect_input_error(small(checkpoint_every = -1), "seconds, from 0 up")
  skip_on_os("windows")
  expect_error(small(checkpoint = "/dev/null"), "not an ordinary file")
})

test_that("a checkpoint that is cut or changed recovers or is refused", {
  withr::local_seed(1)
  path <- withr::local_tempfile()
  fit <- \(...) {
    suppressWarnings(small(..., iter_warmup = 10, iter_sampling = 10))
  }
  whole <- fit(checkpoint = path, checkpoint_every = 0)
  bytes <- bytes_of(path)
  cut <- lapply(c(0, 5, 24, 60, sample(length(bytes), 10)), \(n) head(bytes, n))
  expect_setequal(
    vapply(cut, fit_from_bytes, "", fit = fit, whole = whole),
    "same"
  )
  changed <- c(
    lapply(1:15, change_bytes, bytes = bytes),
    list(c(change_bytes(head(bytes, 200), 1), tail(bytes, -200)))
  )
  expect_setequal(
    vapply(changed, fit_from_bytes, "", fit = fit, whole = whole),
    c("same", "refused")
  )
})

test_that("damage is reported, and mended", {
  path <- withr::local_tempfile()
  whole <- small(checkpoint = path, checkpoint_every = 0)
  bytes <- bytes_of(path)
  middle <- length(bytes) %/% 2
  writeBin(replace(bytes, middle, !bytes[middle]), path)
  expect_warning(
    again <- small(checkpoint = path),
    "was damaged",
    class = "bayesgpu_checkpoint_warning"
  )
  expect_same_draws(again, whole)
  expect_gt(fit_info(again)$resumed_at, 0)
  expect_silent(small(checkpoint = path))
})

test_that("a full disk warns, and the run goes on", {
  skip_on_cran()
  skip_on_os(c("windows", "mac"))
  path <- withr::local_tempfile()
  script <- withr::local_tempfile(
    lines = c(
      "fit <- function(...) bayesgpu::fit_logit_gpu(",
      "  mtcars$wt, mtcars$am, seed = 1, device = 'cpu',",
      "  algorithm = 'nuts', ...",
      ")$draws",
      "saved <- fit(checkpoint = commandArgs(TRUE), checkpoint_every = 0)",
      "cat('same:', identical(saved, fit()))"
    )
  )
  # A limit on the size of files fails a write as a full disk does.
  command <- shQuote(c(file.path(R.home("bin"), "Rscript"), script, path))
  said <- system(
    paste(
      "trap '' XFSZ; ulimit -f 100;",
      paste(command, collapse = " "),
      "2>&1"
    ),
    intern = TRUE
  )
  expect_match(said, "could not always be saved", all = FALSE)
  expect_match(said, "same: TRUE", all = FALSE)
  resumed <- quick_fit(
    mtcars$wt,
    mtcars$am,
    algorithm = "nuts",
    iter_sampling = 1000,
    checkpoint = path
  )
  expect_gt(fit_info(resumed)$resumed_at, 0)
})

test_that("two processes cannot share a checkpoint, and Ctrl-C saves it", {
  skip_on_cran()
  skip_on_os("windows")
  path <- withr::local_tempfile()
  arguments <- list(
    data$x,
    data$y,
    iter_sampling = 1e9,
    thin = 1e6,
    device = "cpu",
    checkpoint = path,
    checkpoint_every = 1e6
  )
  process <- callr::r_bg(
    function(arguments) {
      tryCatch(do.call(bayesgpu::fit_logit_gpu, arguments), interrupt = \(e) {
        NULL
      })
      Sys.sleep(240)
    },
    list(arguments)
  )
  withr::defer(process$kill())
  wait_for <- function(done) {
    deadline <- Sys.time() + 120
    while (!done() && Sys.time() < deadline) {
      Sys.sleep(0.1)
    }
  }
  # The identity takes under 2,000 bytes, and the run's start follows it later.
  wait_for(function() {
    size <- file.size(path)
    Sys.sleep(0.5)
    isTRUE(size > 5000 && size == file.size(path))
  })
  expect_refused(
    do.call(fit_logit_gpu, arguments),
    path,
    "another fit is using"
  )
  Sys.sleep(0.5)
  process$interrupt()
  # The other process lives on, and has let go of the file.
  said <- ""
  wait_for(function() {
    said <<- tryCatch(
      do.call(fit_logit_gpu, arguments),
      condition = conditionMessage
    )
    !grepl("another fit", said)
  })
  expect_match(said, "Resuming from .* where [1-9]")
})

for (device in c("cpu", "opencl")) {
  test_that(sprintf("killed runs resume to the same draws (%s)", device), {
    skip_on_cran()
    skip_on_os(c("windows", "mac"))
    if (device == "opencl") {
      skip_without_opencl()
    }
    runs <- with_helpers(
      function(device) {
        set.seed(1)
        fits <- resumable_fits()
        long <- if (device == "cpu") 10 else 1
        rbind(
          kill_and_resume(
            fits$nuts,
            2,
            iter_sampling = 500 * long,
            device = device
          ),
          kill_and_resume(
            fits$independence,
            2,
            iter_sampling = 2e4,
            device = device
          )
        )
      },
      device
    )
    expect_identical(runs$same, rep(TRUE, 4))
    expect_true(any(runs$done > 0 & runs$done < 1, na.rm = TRUE))
  })
}

test_that("a checkpoint that is deleted in mid-run is written again", {
  skip_on_os("windows")
  path <- withr::local_tempfile()
  fit <- \() small(checkpoint = path, checkpoint_every = 0)
  whole <- local({
    local_replacement("progress_bar", \(...) \(...) unlink(path))
    fit()
  })
  again <- fit()
  expect_identical(
    fit_info(again)$resumed_at,
    fit_info(whole)$iter_warmup + fit_info(whole)$iter_sampling
  )
  expect_same_draws(again, whole)

  # What has taken its place is left alone.
  unlink(path)
  local_replacement("progress_bar", function(...) {
    \(...) if (unlink(path) == 0) writeLines("notes", path)
  })
  expect_warning(fit(), "could not always be saved")
  expect_identical(readLines(path), "notes")
})
