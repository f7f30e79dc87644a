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

# The libraries that the .icd files name, under the files' paths.
registered_icds <- function(source = icd_source()) {
  files <- c(
    list.files(source, "\\.icd$", full.names = TRUE),
    source[grepl("\\.icd$", source)]
  )
  files <- files[file.access(files, 4) == 0 & !dir.exists(files)]
  vapply(files, function(file) {
    trimws(c(readLines(file, 1, warn = FALSE), "")[[1]])
  }, "")
}

library_loads <- function(name) nzchar(name) && cpp_library_load_error(name) == ""

# Containers, WSL and NixOS put the driver where the linker may not look.
nvidia_libraries <- c(
  "libnvidia-opencl.so.1",
  file.path(
    c("/usr/local/nvidia/lib64", "/usr/lib/wsl/lib", "/run/opengl-driver/lib"),
    "libnvidia-opencl.so.1"
  )
)

# NVIDIA's driver if it is installed and no working .icd file names it, or NULL.
unregistered_nvidia <- function(registered) {
  theirs <- grep("libnvidia-opencl", registered, value = TRUE)
  if (is.null(Find(library_loads, theirs))) Find(library_loads, nvidia_libraries)
}

# The variables to set while the loader starts. Every loader honours a folder
# with a trailing slash in OCL_ICD_VENDORS; they agree on nothing else.
loader_environment <- function() {
  if (!uses_icd_files()) {
    return(character())
  }
  scratch <- file.path(tempdir(check = TRUE), "bayesgpu")
  variables <- character()
  if (!nzchar(Sys.getenv("POCL_CACHE_DIR"))) {
    # By default it is under the home folder, which may be read-only or unset.
    variables[["POCL_CACHE_DIR"]] <- file.path(scratch, "pocl")
  }
  source <- icd_source()
  if (!all(dir.exists(source))) {
    # The user has picked one driver by name.
    return(variables)
  }
  registered <- registered_icds(source)
  libraries <- unique(c(unregistered_nvidia(registered), registered))
  vendors <- tempfile("vendors", scratch)
  dir.create(vendors, recursive = TRUE)
  for (i in seq_along(libraries)) {
    writeLines(libraries[[i]], file.path(vendors, sprintf("%03d.icd", i)))
  }
  c(variables, OCL_ICD_VENDORS = paste0(vendors, "/"))
}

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
