test_that("a fault at any call is survived, and leaks nothing", {
  sweeps <- with_fault_layer(function() {
    set.seed(1)
    fits <- resumable_fits()
    sweep <- function(name, kind) {
      sweep_faults(
        \() {
          fits[[name]](
            device = "opencl",
            iter_sampling = 20,
            iter_warmup = 20
          )$draws
        },
        kind,
        \(count) sample(count, 3)
      )
    }
    list(
      once = sweep("independence", "once"),
      lost = rbind(sweep("nuts", "lost"), sweep("independence", "lost")),
      dead = sweep("nuts", "dead")
    )
  })
  expect_true(all(sweeps$once$same, sweeps$lost$same, sweeps$lost$told))
  expect_true(all(sweeps$dead$refused, sweeps$dead$told))
  all <- do.call(rbind, sweeps)
  expect_identical(all$leaked, integer(12))
  expect_true(all(all$next_one))
})

test_that("a device that fails midway costs no good draw, adds no bad one", {
  seen <- with_fault_layer(function() {
    the$opencl <- list(devices = best_device())
    the$opencl$devices$type <- "gpu"
    utils::assignInNamespace("device_pays", \(...) TRUE, "bayesgpu")
    fit <- function(device, ...) {
      resumable_fits()$nuts(
        device = device,
        iter_sampling = 200,
        precision = "double",
        ...
      )
    }
    fit("gpu")
    clean <- with_fault(0, "dead", fit("gpu"))
    late <- round(0.8 * clean$calls)
    path <- tempfile()
    list(
      clean = clean$value,
      native = fit("cpu"),
      moved = with_fault(late, "dead", fit("auto")),
      failed = with_fault(late, "dead", fit("gpu", checkpoint = path)),
      part = suppressWarnings(interrupted_fit()),
      resumed = fit("gpu", checkpoint = path),
      caught = with_fault(
        late,
        "wrong",
        fit("gpu", checkpoint = paste0(path, 2))
      ),
      redone = fit("gpu", checkpoint = paste0(path, 2)),
      replaced = with_fault(late, "wrong", fit("auto"))
    )
  })
  expect_match(
    seen$moved$warnings,
    "Using the CPU.*CL_OUT_OF_RESOURCES.*reset the device"
  )
  expect_identical(fit_info(seen$moved$value)$backend, "native")
  expect_identical(seen$moved$value$draws[1:50, , ], seen$clean$draws[1:50, , ])

  expect_match(seen$failed$error, "CL_OUT_OF_RESOURCES")
  expect_identical(seen$part$draws[1:50, , ], seen$clean$draws[1:50, , ])
  expect_gt(fit_info(seen$resumed)$resumed_at, 150)
  expect_same_draws(seen$resumed, seen$clean)

  expect_match(seen$caught$error, "log density .* where the host gives")
  expect_same_draws(seen$redone, seen$clean)
  expect_match(seen$replaced$warnings, "Using the CPU.*the host gives")
  expect_same_draws(seen$replaced$value, seen$native)
})

test_that("100 fits hold no more memory than a few", {
  held <- with_fault_layer(function() {
    data <- simulate_logit(8000, 12)
    after <- function(fits) {
      for (i in seq_len(fits)) {
        quick_fit(
          data$x,
          data$y,
          chains = 1,
          iter_sampling = 5,
          iter_warmup = 5,
          algorithm = "nuts",
          device = c("cpu", "opencl")[[i %% 2 + 1]]
        )
        if (i %% 10 == 0) gc()
      }
      status <- readLines("/proc/self/status")
      field <- \(name) {
        as.numeric(gsub("\\D", "", grep(name, status, value = TRUE)))
      }
      c(
        kb = field("^VmRSS"),
        threads = field("^Threads"),
        files = length(dir("/proc/self/fd")),
        references = with_fault(0, "once", NULL)$references
      )
    }
    rbind(after(20), after(80))
  })
  expect_gt(held[1, "references"], 0)
  expect_identical(held[2, -1], held[1, -1])
  # A copy of X kept from each fit of either back end would be 32,000.
  expect_lt(held[2, "kb"] - held[1, "kb"], 12000)
})
