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
  expect_match(check_icds(FALSE)$detail, "not registered, so bayesgpu adds it")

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
