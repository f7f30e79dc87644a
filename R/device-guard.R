# A driver may crash or hang as it loads. So a child process tries each new set
# of drivers before this one does, and the cache remembers the answer.

# Leaves out the broken drivers where the loader allows it. Returns NULL if
# OpenCL may then be started, or else why not.
guard_against_drivers <- function() {
  if (isTRUE(the$is_probe)) {
    return(NULL)
  }
  path <- driver_verdict_path()
  verdict <- if (uses_cache()) attempt(readRDS(path))
  if (is.null(verdict)) {
    verdict <- try_drivers()
    if (uses_cache() && !is.null(verdict)) {
      write_to_cache(path, serialize(verdict, NULL))
    }
  }
  the$skipped_icds <- union(the$skipped_icds, verdict$skipped)
  if (length(verdict$skipped) > 0) {
    warn(
      "device",
      "Leaving out {value_text(skipped)}: an OpenCL driver that crashes or
       hangs.",
      "Run `check_gpu_toolchain()`, which also tries it again.",
      skipped = verdict$skipped
    )
  }
  if (!is.null(verdict$failure)) {
    paste("an OpenCL driver is broken:", verdict$failure)
  }
}

# The drivers that must be `skipped`, and any `failure` that is left without
# them. NULL if no child could be started, which says nothing of the drivers.
try_drivers <- function() {
  all <- probe("devices")
  if (!isTRUE(all$results$started)) {
    return(NULL)
  }
  if (all$died && uses_icd_files() && !is_one_driver(icd_source())) {
    icds <- registered_icds()
    kills <- \(library) probe("driver", library)$died
    broken <- Filter(kills, unique(c(icds, probe_nvidia(icds))))
    the$skipped_icds <- union(the$skipped_icds, broken)
    all <- probe("devices")
  }
  list(skipped = the$skipped_icds, failure = if (all$died) all$failure)
}

# Its name changes when a driver is installed, updated or chosen. Finding that
# out must load none.
driver_verdict_path <- function() {
  windows <- file.path(Sys.getenv("SYSTEMROOT"), "System32")
  libraries <- if (uses_icd_files()) {
    source <- icd_source()
    unname(if (is_one_driver(source)) source else registered_icds(source))
  } else {
    registry_drivers()
  }
  files <- c(
    libraries,
    nvidia_libraries,
    cpp_loader_path(),
    "/etc/ld.so.cache",
    file.path(windows, c("DriverStore/FileRepository", "OpenCL.dll"))
  )
  identity <- c(
    files,
    as.double(file.mtime(files)),
    Sys.info()[c("nodename", "release")],
    read_first_line("/proc/driver/nvidia/version"),
    Sys.getenv(c("OCL_ICD_FILENAMES", "CUDA_VISIBLE_DEVICES")),
    unique(strsplit(Sys.getenv("LD_LIBRARY_PATH"), ":")[[1]])
  )
  file.path(cache_folder("drivers"), cli::hash_sha256(toString(identity)))
}

forget_driver_verdicts <- function() {
  if (uses_cache()) {
    unlink(cache_folder("drivers"), recursive = TRUE, expand = FALSE)
  }
}
