# Checks of OpenCL's drivers and devices.

check_settings_hiding <- function(fix) {
  value <- Sys.getenv(
    c("OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "CUDA_VISIBLE_DEVICES"),
    NA
  )
  names_nothing <- function(path) {
    !is.na(path) &&
      nzchar(path) &&
      !is_one_driver(path) &&
      length(registered_icds(path)) == 0
  }
  hiding <- names(value)[c(
    vapply(value[1:2], names_nothing, NA),
    hides_nvidia_gpus()
  )]
  if (length(hiding) == 0) {
    return(NULL)
  }
  detail <- sprintf(
    "%s is %s, which hides %s",
    hiding,
    encodeString(value[hiding], quote = '"'),
    ifelse(
      hiding == "CUDA_VISIBLE_DEVICES",
      "NVIDIA GPUs",
      "registered drivers"
    )
  )
  if (!fix) {
    remedy <- "Unless that is meant, unset it, or run with `fix = TRUE`."
    return(finding("Environment", "note", detail, remedy))
  }
  Sys.unsetenv(hiding)
  fixed(paste0(detail, "; it is now unset"), "unset it where it is set")
}

fixed <- function(detail, lasting) {
  finding(
    "Fix",
    "ok",
    paste(detail, "for this session"),
    paste0(
      if (!is.null(the$opencl)) {
        "This session has started OpenCL already: restart R and fix first. "
      },
      "To make it last, ",
      lasting,
      "."
    )
  )
}

install_driver_remedy <- function() {
  if (is_wsl()) {
    return(wsl_remedy)
  }
  paste(
    "For a GPU, install its vendor's OpenCL driver: NVIDIA's own driver,",
    "AMD's ROCm OpenCL runtime, or intel-opencl-icd."
  )
}

check_icds <- function() {
  if (!uses_icd_files()) {
    return(check_registry())
  }
  source <- icd_source()
  if (is_one_driver(source)) {
    return(finding("ICD", "note", paste("OCL_ICD_VENDORS picks only", source)))
  }
  icds <- registered_icds(source)
  nvidia <- probe_nvidia(icds)
  rows <- c(
    Map(
      check_icd,
      sprintf("ICD %s", basename(names(icds))),
      icds,
      names(icds)
    ),
    if (!is.null(nvidia)) list(check_icd("ICD for NVIDIA", nvidia, NULL))
  )
  if (length(rows) > 0) {
    return(do.call(rbind, unname(rows)))
  }
  where <- c(source, "/etc/OpenCL/vendors")[[1]]
  cause <- if (dir.exists(where)) "holds no .icd file" else "is not a folder"
  detail <- paste("no driver is registered:", where, cause)
  finding("ICD", "note", detail, install_driver_remedy())
}

# Even loading a driver runs its code, so the search is made in a child too.
probe_nvidia <- function(icds) {
  asked <- probe("nvidia", icds)
  if (asked$died) nvidia_libraries[[1]] else asked$results$library
}

# `file` is NULL for a driver that is not registered.
check_icd <- function(check, library, file) {
  asked <- probe("driver", library)
  found <- asked$results$devices
  undo <- paste0(
    "reinstall that driver",
    if (!is.null(file)) {
      paste(", or delete", file)
    }
  )
  if (NROW(found) > 0) {
    return(finding(
      check,
      "ok",
      paste0(
        library,
        " gives ",
        enumerate(found$name),
        if (is.null(file)) {
          "; it is not registered, so bayesgpu adds it by itself"
        }
      )
    ))
  }
  if (is.null(asked$failure)) {
    why <- c(asked$results$problems, "it offers no platform")[[1]]
    return(finding(
      check,
      "note",
      paste0(library, " loads, and has no device (", why, ")"),
      "This is harmless unless that vendor's GPU is the one you want."
    ))
  }
  if (asked$died) {
    the$skipped_icds <- c(the$skipped_icds, library)
  }
  finding(
    check,
    "fail",
    paste0(value_text(library), " is broken: ", asked$failure),
    paste0(
      "Have an administrator ",
      undo,
      ".",
      if (asked$died) " Until then, fits leave it out."
    )
  )
}

# Current Windows drivers register with their display adapter instead, so this
# list may be short while every device is found.
check_registry <- function() {
  if (.Platform$OS.type != "windows") {
    return(NULL)
  }
  libraries <- registry_drivers()
  if (length(libraries) == 0) {
    return(finding("ICD", "ok", "drivers come with the display adapters"))
  }
  gone <- grepl("\\", libraries, fixed = TRUE) & !file.exists(libraries)
  finding(
    paste("ICD", basename(libraries)),
    ifelse(gone, "fail", "ok"),
    paste0(libraries, ifelse(gone, " is registered, and is gone", "")),
    ifelse(gone, "Reinstall that graphics driver.", "")
  )
}

check_listing <- function(listing) {
  if (!is.null(listing$failure)) {
    return(finding(
      "Devices",
      "fail",
      paste("they cannot be listed:", listing$failure),
      "Reinstall the graphics driver. Until then, fits run on the CPU."
    ))
  }
  count <- nrow(listing$results$devices)
  if (count == 0) {
    return(finding("Devices", "note", "OpenCL lists none"))
  }
  # Only a process that has started OpenCL can disagree with a fresh one.
  if (!is.null(the$opencl) && nrow(the$opencl$devices) < count) {
    finding(
      "Devices",
      "fail",
      "this session sees fewer than a new one would",
      "Restart R, and fit before using any other package that calls OpenCL."
    )
  }
}

check_device <- function(device) {
  described <- finding(
    paste("Device", device$id),
    "ok",
    sprintf(
      "%s (%s, %s GB, double precision: %s)",
      device$name,
      device$type,
      device$memory_gb,
      device$double_precision
    )
  )
  asked <- probe("kernels", device$id)
  results <- asked$results
  steps <- list(
    "Kernel build" = if (!is.null(results$built)) {
      sprintf("%s precision, in %.1f s", results$precision, results$built)
    },
    "Self-test" = if (!is.null(results$tested)) {
      "value, gradient and curvature agree with the host's"
    },
    "Timing" = if (!is.null(results$pass)) timing_text(results, device)
  )
  checks <- paste(names(steps), "on device", device$id)
  passed <- unlist(steps)
  rbind(
    described,
    if (length(passed) > 0) finding(checks[seq_along(passed)], "ok", passed),
    if (length(passed) < length(steps)) {
      finding(
        checks[[length(passed) + 1]],
        "fail",
        asked$failure,
        "Update this device's driver. If it still fails, report this output."
      )
    }
  )
}

timing_text <- function(results, device) {
  seconds <- results$pass
  ratio <- seconds[["cpu"]] / seconds[["device"]]
  least <- if (device$type == "gpu") paying_rows(device) else NA
  sprintf(
    "%s ms a pass over %s x 20, %.1f times %s than the CPU back end; %s",
    with_decimal_point(format(signif(1000 * seconds[["device"]], 3))),
    count_text(results$rows),
    max(ratio, 1 / ratio),
    if (ratio >= 1) "faster" else "slower",
    if (is.na(least)) {
      "`device = \"auto\"` prefers the CPU at any size"
    } else {
      paste("it pays from about", count_text(least), "rows of 20 predictors")
    }
  )
}
