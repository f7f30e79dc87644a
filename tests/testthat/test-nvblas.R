skip_on_cran()
skip_if_not(Sys.info()[["sysname"]] == "Linux")

# A toolkit whose NVBLAS is an empty library.
local_toolkit <- function(frame = parent.frame()) {
  root <- local_machine(list("my cuda/lib64/x" = ""), frame)
  library <- file.path(root, "my cuda/lib64/libnvblas.so.13")
  file.copy(local_driver("", frame), library)
  withr::local_envvar(
    CUDA_HOME = file.path(root, "my cuda"),
    .local_envir = frame
  )
}

test_that("the launcher starts R with NVBLAS over R's own BLAS", {
  local_toolkit()
  parent <- withr::local_tempdir()
  dir <- file.path(parent, "it's $HOME `id`")
  expect_message(paths <- use_nvblas(dir), "Start R as")
  expect_setequal(
    list.files(parent, recursive = TRUE, all.files = TRUE),
    file.path(basename(dir), c("nvblas.conf", "R", "Rscript"))
  )
  blas <- normalizePath(extSoftVersion()[["BLAS"]])
  expect_true(
    paste("NVBLAS_CPU_BLAS_LIB", blas) %in% readLines(paths[["config"]])
  )

  script <- withr::local_tempfile(
    lines = c(
      'writeLines(Sys.getenv("NVBLAS_CONFIG_FILE"))',
      "writeLines(bayesgpu:::check_blas()$detail)"
    )
  )
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "")
  expect_identical(
    system2(paths[["Rscript"]], shQuote(script), stdout = TRUE),
    c(paths[["config"]], paste("NVBLAS is active, over", blas))
  )
  expect_match(check_blas()$detail, "NVBLAS is not active")
  expect_message(use_nvblas(dir), "Start R as")
})

test_that("a file of the user's is never overwritten", {
  local_toolkit()
  dir <- withr::local_tempdir()
  writeLines("mine", file.path(dir, "R"))
  expect_input_error(use_nvblas(dir), "did not write it")
  expect_identical(list.files(dir), "R")
  expect_identical(readLines(file.path(dir, "R")), "mine")
  expect_input_error(use_nvblas(file.path(dir, "R")), "`dir` must be")
})

test_that("without NVBLAS, it says what to install and writes nothing", {
  local_machine(list())
  withr::local_envvar(LD_LIBRARY_PATH = NA)
  dir <- tempfile()
  expect_error(use_nvblas(dir), "CUDA toolkit", class = "bayesgpu_nvblas_error")
  expect_false(dir.exists(dir))
})
