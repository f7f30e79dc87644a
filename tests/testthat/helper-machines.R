# Made-up drivers and machines, on Linux.

skip_without_icds <- function() {
  skip_without_opencl()
  testthat::skip_on_os(c("windows", "mac"))
  testthat::skip_if(is.na(pocl_library()), "PoCL is not registered")
  testthat::skip_if(
    any(gpu_devices()$type == "gpu"),
    "a real GPU would be found"
  )
}

pocl_library <- function() grep("pocl", registered_icds(), value = TRUE)[1]

# A folder with an .icd file for each named library.
local_vendors <- function(..., frame = parent.frame()) {
  folder <- file.path(withr::local_tempdir(.local_envir = frame), "my vendors")
  dir.create(folder)
  libraries <- list(...)
  for (name in names(libraries)) {
    writeLines(libraries[[name]], file.path(folder, paste0(name, ".icd")))
  }
  folder
}

# A shared library that runs this C statement as it is loaded.
local_driver <- function(statement, frame = parent.frame(), links = NULL) {
  source <- withr::local_tempfile(fileext = ".c", .local_envir = frame)
  library <- withr::local_tempfile(fileext = ".so", .local_envir = frame)
  writeLines(
    c(
      "#include <stdlib.h>",
      "#include <unistd.h>",
      sprintf(
        "__attribute__((constructor)) void start(void) { %s; }",
        statement
      )
    ),
    source
  )
  flags <- "-shared -fPIC -Wl,--no-as-needed -o"
  stopifnot(system2("cc", c(flags, shQuote(c(library, source, links)))) == 0)
  library
}

# Files under a new root, from a named list of their contents.
local_machine <- function(files, frame = parent.frame()) {
  root <- withr::local_tempdir(.local_envir = frame)
  for (name in names(files)) {
    path <- file.path(root, name)
    dir.create(dirname(path), recursive = TRUE, showWarnings = FALSE)
    writeLines(files[[name]], path)
  }
  local_state("root", root, frame)
  withr::local_envvar(
    CUDA_PATH = NA,
    CUDA_HOME = NA,
    CONDA_PREFIX = NA,
    .local_envir = frame
  )
  root
}

# What a new process with these variables finds, and where it then fits.
fit_in_process <- function(env, device = "auto") {
  in_new_process(
    function(device) {
      # Fewer rows would not look for a GPU.
      x <- seq(-3, 3, length.out = if (device == "auto") 21000 else 7)
      y <- rep_len(c(0, 1, 0, 0, 1, 0, 1), length(x))
      options(warn = 1)
      said <- utils::capture.output(type = "message", {
        fit <- bayesgpu::fit_logit_gpu(x, y, device = device)
      })
      list(
        devices = bayesgpu::gpu_devices(),
        said = said,
        backend = bayesgpu::fit_info(fit)$backend,
        vendors = Sys.getenv("OCL_ICD_VENDORS")
      )
    },
    list(device),
    env
  )
}

row_of <- function(report, check) as.list(report[report$check == check, ])
