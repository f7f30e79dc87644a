# OpenCL drivers (ICDs): which are registered, and reaching one that is not.

uses_icd_files <- function() {
  .Platform$OS.type == "unix" && Sys.info()[["sysname"]] != "Darwin"
}

# The folder, or the one file, in which the loader would look for drivers.
icd_source <- function() {
  chosen <- Sys.getenv(c("OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"))
  if (any(nzchar(chosen))) {
    return(unname(chosen[nzchar(chosen)][[1]]))
  }
  # conda's loader looks under its own prefix, and misses the system's drivers.
  prefix <- normalizePath(dirname(dirname(cpp_loader_path())), mustWork = FALSE)
  folders <- unique(paste0(c(sub("/$", "", prefix), ""), "/etc/OpenCL/vendors"))
  folders[dir.exists(folders)]
}

# ocl-icd also takes the name of one driver, and that choice is left alone.
is_one_driver <- function(source) any(grepl("\\.(icd|so[.0-9]*)$", source))

# NA for a file that is empty or cannot be read.
read_first_line <- function(path) {
  if (file.access(path, 4) != 0) {
    return(NA_character_)
  }
  trimws(readLines(path, 1, warn = FALSE)[1])
}

# The libraries that the .icd files name, under the files' paths.
registered_icds <- function(source = icd_source()) {
  files <- list.files(source, "\\.icd$", full.names = TRUE)
  files <- files[file.access(files, 4) == 0 & !dir.exists(files)]
  libraries <- vapply(files, read_first_line, "")
  replace(libraries, is.na(libraries), "")
}

# On Windows, the drivers that do not come with a display adapter.
registry_drivers <- function() {
  if (.Platform$OS.type == "windows") {
    key <- "SOFTWARE\\Khronos\\OpenCL\\Vendors"
    names(attempt(utils::readRegistry(key, "HLM")))
  }
}

library_loads <- function(name) {
  nzchar(name) && cpp_library_load_error(name) == ""
}

# Containers and NixOS put the driver where the linker may not look.
nvidia_libraries <- c(
  "libnvidia-opencl.so.1",
  file.path(
    c("/usr/local/nvidia/lib64", "/run/opengl-driver/lib"),
    "libnvidia-opencl.so.1"
  )
)

# NVIDIA's driver if it is installed and no working .icd file names it, or NULL.
unregistered_nvidia <- function(registered) {
  theirs <- grep("libnvidia-opencl", registered, value = TRUE)
  if (is.null(Find(library_loads, theirs))) {
    Find(library_loads, nvidia_libraries)
  }
}

scratch_folder <- function() file.path(tempdir(check = TRUE), "bayesgpu")

# PoCL's own cache is in the home folder, which may be read-only or unset.
pocl_cache <- function() {
  if (!nzchar(Sys.getenv("POCL_CACHE_DIR"))) {
    c(POCL_CACHE_DIR = file.path(scratch_folder(), "pocl"))
  }
}

# The variable that makes a loader use these drivers. Every loader honours a
# folder with a trailing slash in OCL_ICD_VENDORS; they agree on nothing else.
only_drivers <- function(libraries) {
  vendors <- tempfile("vendors", scratch_folder())
  dir.create(vendors, recursive = TRUE)
  for (i in seq_along(libraries)) {
    writeLines(libraries[[i]], file.path(vendors, sprintf("%03d.icd", i)))
  }
  c(OCL_ICD_VENDORS = paste0(vendors, "/"))
}

# The variables to set while the loader starts. They leave it alone if its own
# search will do, so that `opencl_ids` mean what they mean in other programs.
loader_environment <- function() {
  if (!uses_icd_files()) {
    return(NULL)
  }
  source <- icd_source()
  if (is_one_driver(source)) {
    return(pocl_cache())
  }
  registered <- registered_icds(source)
  skipped <- the$skipped_icds
  nvidia <- if (!any(grepl("libnvidia-opencl", skipped))) {
    unregistered_nvidia(registered)
  }
  libraries <- setdiff(c(nvidia, registered), skipped)
  as_it_is <- identical(source, "/etc/OpenCL/vendors") &&
    is_system_loader() &&
    identical(libraries, unname(registered))
  c(pocl_cache(), if (!as_it_is) only_drivers(libraries))
}

is_system_loader <- function() grepl("^(/usr)?/lib", cpp_loader_path())

with_environment <- function(variables, code) {
  if (length(variables) > 0) {
    old <- Sys.getenv(names(variables), unset = NA, names = TRUE)
    on.exit({
      Sys.unsetenv(names(old))
      if (!all(is.na(old))) do.call(Sys.setenv, as.list(old[!is.na(old)]))
    })
    do.call(Sys.setenv, as.list(variables))
  }
  code
}
