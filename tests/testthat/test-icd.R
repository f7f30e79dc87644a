test_that("with no working ICD, the package fits on the CPU and says why", {
  skip_without_icds()
  folders <- list(
    local_vendors(),
    local_vendors(gone = "libgone.so"),
    tempfile()
  )
  for (folder in folders) {
    seen <- fit_in_process(c(OCL_ICD_VENDORS = folder))
    expect_identical(seen$backend, "native")
    expect_match(seen$said, "Using the CPU: no OpenCL driver was found")
  }
})

test_that("an unregistered NVIDIA driver is found, and the setting put back", {
  skip_without_icds()
  # PoCL stands in for it, under its name.
  libraries <- withr::local_tempdir()
  pocl <- grep("libpocl\\.so", mapped_files(), value = TRUE)
  stand_in <- local_driver("", links = pocl)
  file.copy(stand_in, file.path(libraries, "libnvidia-opencl.so.1"))
  vendors <- local_vendors()
  env <- c(OCL_ICD_VENDORS = vendors, LD_LIBRARY_PATH = libraries)
  seen <- fit_in_process(env, "opencl")
  expect_identical(seen$devices$name, gpu_devices()$name)
  expect_identical(seen$vendors, vendors)
  expect_length(list.files(vendors), 0)

  withr::local_envvar(env)
  expect_match(check_icds()$detail, "not registered, so bayesgpu adds it")

  writeLines("libnvidia-opencl.so.1", file.path(vendors, "nvidia.icd"))
  expect_identical(fit_in_process(env)$devices$name, gpu_devices()$name)
})

test_that("a driver that is registered twice gives its devices once", {
  skip_without_icds()
  vendors <- local_vendors(a = pocl_library(), b = pocl_library())
  seen <- fit_in_process(c(OCL_ICD_VENDORS = vendors))
  expect_identical(seen$devices$name, gpu_devices()$name)
})

test_that("a device works with a home folder that is unwritable or unset", {
  skip_without_icds()
  # Not even root can make a folder inside a file.
  blocked <- withr::local_tempfile(lines = "")
  for (home in c(file.path(blocked, "home"), NA)) {
    env <- c(
      HOME = home,
      XDG_CACHE_HOME = NA,
      POCL_CACHE_DIR = NA
    )
    expect_identical(fit_in_process(env, "opencl")$backend, "opencl")
  }
})

test_that("a driver writes nothing to the home folder", {
  skip_without_icds()
  home <- withr::local_tempdir()
  fit_in_process(
    c(
      HOME = home,
      XDG_CACHE_HOME = NA,
      POCL_CACHE_DIR = NA,
      R_USER_CACHE_DIR = withr::local_tempdir()
    ),
    "opencl"
  )
  expect_length(list.files(home, all.files = TRUE, no.. = TRUE), 0)
})

test_that("a driver that aborts is left out, and is tried only once", {
  skip_without_icds()
  loads <- withr::local_tempfile(lines = character())
  crash <- sprintf('system("echo >> %s"); abort()', loads)
  vendors <- local_vendors(crash = local_driver(crash), pocl = pocl_library())
  env <- c(OCL_ICD_VENDORS = vendors, R_USER_CACHE_DIR = withr::local_tempdir())
  counts <- NULL
  for (session in 1:2) {
    seen <- fit_in_process(env, "opencl")
    expect_identical(seen$devices$name, gpu_devices()$name)
    expect_match(toString(seen$said), "Leaving out .* crashes")
    counts <- c(counts, length(readLines(loads)))
  }
  expect_gt(counts[[1]], 0)
  expect_identical(counts[[2]], counts[[1]])
})

test_that("a new or updated driver is tried again", {
  skip_without_icds()
  library <- local_driver("")
  withr::local_envvar(OCL_ICD_VENDORS = local_vendors(one = library))
  before <- driver_verdict_path()
  expect_identical(driver_verdict_path(), before)
  Sys.setFileTime(library, Sys.time() + 60)
  updated <- driver_verdict_path()
  withr::local_envvar(OCL_ICD_VENDORS = local_vendors(one = "libother.so"))
  expect_length(unique(c(before, updated, driver_verdict_path())), 3)
})

test_that("where a crashing driver cannot be left out, fits use the CPU", {
  skip_without_icds()
  vendors <- local_vendors(crash = local_driver("abort()"))
  seen <- fit_in_process(c(OCL_ICD_VENDORS = file.path(vendors, "crash.icd")))
  expect_identical(seen$backend, "native")
  expect_match(toString(seen$said), "Using the CPU: an OpenCL driver is broken")
})
