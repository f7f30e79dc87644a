local_store <- function(frame = parent.frame()) {
  folder <- withr::local_tempdir("a cache {*}", .local_envir = frame)
  withr::local_envvar(R_USER_CACHE_DIR = folder, .local_envir = frame)
  folder
}

binary <- as.raw(0:255)

test_that("a program comes back whole, and only under its own key", {
  local_store()
  expect_identical(load_program("key"), raw())
  save_program("key", binary)
  expect_identical(load_program("key"), binary)
  file.copy(program_path("key"), program_path("other"))
  expect_identical(load_program("other"), raw())
})

test_that("a file that is cut short or changed is not used", {
  local_store()
  save_program("key", binary)
  whole <- readBin(program_path("key"), "raw", 1000)
  for (place in c(1, 30, 64, 65, 200, length(whole))) {
    writeBin(whole[seq_len(place - 1)], program_path("key"))
    expect_identical(load_program("key"), raw())
    writeBin(replace(whole, place, !whole[[place]]), program_path("key"))
    expect_identical(load_program("key"), raw())
  }
})

test_that("the least recently used programs go, and other files stay", {
  local_store()
  local_replacement("max_cached_files", 2)
  save_program("old", binary)
  save_program("used", binary)
  notes <- file.path(cache_folder("programs"), "notes.txt")
  file.create(notes)
  Sys.setFileTime(c(notes, program_path("used")), Sys.time() - 200)
  Sys.setFileTime(program_path("old"), Sys.time() - 100)
  load_program("used")
  save_program("new", binary)
  expect_setequal(
    list.files(cache_folder("programs")),
    basename(c(notes, program_path("used"), program_path("new")))
  )
})

test_that("a folder that cannot be made costs only the cache", {
  file.create(file.path(local_store(), "R"))
  expect_silent(save_program("key", binary))
  expect_identical(load_program("key"), raw())
})

test_that("nothing is stored under R CMD check, or on request", {
  withr::local_envvar(`_R_CHECK_PACKAGE_NAME_` = "")
  withr::local_options(bayesgpu.cache = NULL)
  expect_named(program_store(), c("load", "save"))
  withr::with_options(
    list(bayesgpu.cache = FALSE),
    expect_null(program_store())
  )
  withr::local_envvar(`_R_CHECK_PACKAGE_NAME_` = "bayesgpu")
  withr::local_envvar(R_USER_CACHE_DIR = NA)
  expect_null(program_store())
})

test_that("a new process uses the stored program, and replaces a bad one", {
  skip_without_opencl()
  folder <- local_store()
  # Returns the draws, and how many programs were built.
  fit_anew <- function(junk = FALSE) {
    in_new_process(
      function(junk) {
        options(bayesgpu.cache = TRUE)
        built <- 0
        save <- bayesgpu:::save_program
        counting <- function(...) {
          built <<- built + 1
          save(...)
        }
        utils::assignInNamespace("save_program", counting, "bayesgpu")
        if (junk) {
          refused <- function(key) as.raw(1:200)
          utils::assignInNamespace("load_program", refused, "bayesgpu")
        }
        fit <- bayesgpu::fit_logit_gpu(
          cbind(sin(1:60), cos(1:60)),
          1:60 %% 2,
          seed = 1,
          device = "opencl"
        )
        list(draws = fit$draws, built = built)
      },
      list(junk),
      c(R_USER_CACHE_DIR = folder)
    )
  }
  first <- fit_anew()
  expect_identical(first$built, 1)
  expect_length(list.files(cache_folder("programs")), 1)
  expect_identical(fit_anew(), list(draws = first$draws, built = 0))
  expect_identical(fit_anew(junk = TRUE), first)
})
