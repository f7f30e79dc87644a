data <- simulate_logit()
card <- list(devices = data.frame(name = "Card", type = "gpu", pci = "0:1:0"))

# A sensor that gives these readings, and then the last for ever. Returns an
# environment that counts the `reads`.
local_sensor <- function(readings, slowdown = NA, frame = parent.frame()) {
  sensor <- list2env(list(reads = 0, slowdown = slowdown))
  sensor$read <- function() {
    sensor$reads <- sensor$reads + 1
    readings[[min(sensor$reads, length(readings))]]
  }
  local_replacement("find_sensor", \(address) sensor, frame)
  sensor
}

# Does `steps` tenths of a second of work by a made-up clock. Returns the log.
paced <- function(steps, ..., place = card) {
  now <- 0
  local_replacement("clock", \() now)
  local_replacement("rest", \(seconds) now <<- now + seconds)
  log <- new_heat_log()
  with_pauses(place, check_heat_limits(list(...)), log, function(pace) {
    for (step in seq_len(steps)) {
      now <<- now + 0.1
      if (!is.null(pace)) pace()
    }
  })
  log
}

test_that("a cool card is read once a second, and never waits", {
  sensor <- local_sensor(c(60, 85, 70))
  expect_silent(log <- paced(100))
  expect_identical(mget(c("peak", "paused"), log), list(peak = 85, paused = 0))
  expect_equal(sensor$reads, 10)
})

test_that("a hot card waits until it has cooled, and says so once", {
  local_sensor(c(70, 86, 88, 84, 81, 80, 83, 90, 79))
  said <- capture_messages(log <- paced(100))
  expect_length(said, 1)
  expect_match(said, "Card is at 86 degrees C.* above 85")
  expect_identical(mget(c("peak", "paused"), log), list(peak = 90, paused = 5))
})

test_that("the limit is the user's, or else below the card's own", {
  paused <- function(slowdown, ...) {
    local_sensor(c(78, 40), slowdown)
    suppressMessages(paced(5, ...))$paused
  }
  expect_identical(paused(82), 1)
  expect_identical(paused(83), 0)
  expect_identical(paused(0), 0)
  expect_identical(paused(100, max_temperature = 77), 1)
  expect_identical(paused(82, max_temperature = Inf), 0)
})

test_that("no pause lasts for ever", {
  paused <- function(readings) {
    local_sensor(readings)
    suppressMessages(paced(5))$paused
  }
  expect_identical(paused(c(90, 84)), 11)
  expect_identical(paused(c(90, 89, NA)), 2)
  expect_error(paused(90), "120 s of rest", class = "bayesgpu::DeviceError")
})

test_that("max_load rests in proportion, with or without a sensor", {
  local_replacement("find_sensor", \(address) NULL)
  expect_equal(paced(100, max_load = 0.5)$paused, 10)
  expect_equal(paced(100, max_load = 0.2, place = native_place(1))$paused, 40)
  expect_silent(paced(10))
  expect_warning(
    paced(10, max_temperature = 80),
    "no sensor of Card",
    class = "bayesgpu_heat_warning"
  )
})

test_that("pauses change no draw, and are recorded", {
  skip_without_opencl()
  devices <- best_device()
  devices$type <- "gpu"
  local_state("opencl", list(devices = devices))
  fit <- \(...) quick_fit(data$x, data$y, device = "gpu", ...)
  free <- fit(max_temperature = Inf)

  local_replacement("rest", \(seconds) NULL)
  local_sensor(c(91, 92, 70))
  guarded <- fit(max_load = 0.5)
  expect_same_draws(guarded, free)
  expect_identical(fit_info(guarded)$peak_temperature, 92)
  expect_gt(fit_info(guarded)$seconds_paused, 2)
  expect_output(print(guarded), "Pauses: .* reached 92 degrees C")

  sensor <- local_sensor(60)
  predict(guarded, device = "gpu")
  expect_gt(sensor$reads, 0)

  local_sensor(95)
  expect_error(fit(), "with no cooling", class = "bayesgpu_device_error")
  local_replacement("device_pays", \(...) TRUE)
  expect_warning(
    moved <- quick_fit(data$x, data$y, device = "auto"),
    "Using the CPU"
  )
  expect_identical(fit_info(moved)$backend, "native")
  expect_identical(fit_info(moved)$peak_temperature, 95)
})

test_that("the CPU rests too", {
  fit <- quick_fit(data$x, data$y, max_load = 0.5)
  expect_same_draws(fit, quick_fit(data$x, data$y))
  expect_gt(fit_info(fit)$seconds_paused, 0)
  expect_identical(fit_info(fit)$peak_temperature, NA_real_)
})

test_that("limits that make no sense are refused", {
  expect_input_error(
    quick_fit(data$x, data$y, max_temperature = 185),
    "Celsius"
  )
  expect_input_error(quick_fit(data$x, data$y, max_load = 50), "0.01 to 1")
})

test_that("hwmon is matched by PCI address", {
  skip_on_os("windows")
  files <- c(
    "0000:03:00.0/hwmon/hwmon4/temp1_input" = "71500",
    "0000:03:00.0/hwmon/hwmon4/temp1_crit" = "100000",
    "0000:03:00.0/hwmon/hwmon4/temp2_input" = "90000",
    "0001:0a:00.0/hwmon/hwmon2/temp2_input" = "55000",
    "0001:0a:00.0/hwmon/hwmon2/temp10_input" = "60000"
  )
  names(files) <- file.path("sys/bus/pci/devices", names(files))
  root <- local_machine(as.list(files))
  read <- \(sensor) c(sensor$read(), sensor$slowdown)
  sensor <- find_sensor("0000:03:00.0")
  expect_identical(read(sensor), c(71.5, 100))
  expect_identical(read(find_sensor("*:0a:00.0")), c(55, NA))
  expect_null(find_sensor("0000:ff:1f.7"))
  expect_null(find_sensor(""))
  writeLines(character(), file.path(root, names(files)[[1]]))
  expect_identical(sensor$read(), NA_real_)
})

test_that("NVML is loaded at run time, and matched by PCI address", {
  skip_on_cran()
  skip_on_os(c("windows", "mac"))
  folder <- withr::local_tempdir()
  source <- withr::local_tempfile(
    fileext = ".c",
    lines = c(
      "#include <string.h>",
      "static unsigned card = 67;",
      "int nvmlInit_v2(void) { return 0; }",
      "int nvmlDeviceGetHandleByPciBusId_v2(const char* id, void** found) {",
      "  *found = &card; return strcmp(id, \"0000:41:00.0\") ? 6 : 0; }",
      "int nvmlDeviceGetTemperature(unsigned* d, int sensor, unsigned* t) {",
      "  *t = *d; return sensor == 0 ? 0 : 2; }",
      "int nvmlDeviceGetTemperatureThreshold(void* d, int kind, unsigned* t) {",
      "  *t = kind == 1 ? 88 : 93; return 0; }"
    )
  )
  library <- file.path(folder, "libnvidia-ml.so.1")
  system2("cc", c("-shared -fPIC -o", shQuote(c(library, source))))
  found <- with_helpers(
    function() {
      sensor <- nvml_sensor("*:41:00.0")
      list(sensor$read(), sensor$slowdown, nvml_sensor("0000:42:00.0"))
    },
    env = c(
      LD_LIBRARY_PATH = paste0(folder, ":", Sys.getenv("LD_LIBRARY_PATH"))
    )
  )
  expect_identical(found, list(67, 88, NULL))
})
