# Checks of the graphics cards themselves, as the operating system sees them.

# Tests replace "/" with a made-up machine.
system_path <- function(...) file.path(the$root %||% "", ...)

# By PCI vendor id. `opencl` matches the vendor's name in OpenCL; `files` are
# the device files that a process needs.
gpu_vendors <- list(
  "0x10de" = list(
    name = "NVIDIA",
    opencl = "NVIDIA",
    files = "nvidia[0-9c]*",
    runtime = "NVIDIA's own driver, with its OpenCL library"
  ),
  "0x1002" = list(
    name = "AMD",
    opencl = "AMD|Advanced Micro",
    files = c("kfd", "dri/renderD*"),
    runtime = "AMD's ROCm OpenCL runtime (rocm-opencl-icd on Debian and Ubuntu)"
  ),
  "0x8086" = list(
    name = "Intel",
    opencl = "Intel",
    files = "dri/renderD*",
    runtime = "Intel's compute runtime (intel-opencl-icd on Debian and Ubuntu)"
  )
)

# The display controllers on the PCI bus that can compute, on Linux.
pci_cards <- function() {
  folders <- list.files(system_path("sys/bus/pci/devices"), full.names = TRUE)
  field <- function(name) vapply(file.path(folders, name), read_first_line, "")
  cards <- data.frame(
    folder = folders,
    address = basename(folders),
    vendor = field("vendor"),
    driver = basename(Sys.readlink(file.path(folders, "driver"))),
    row.names = NULL
  )
  cards[grepl("^0x03", field("class")) & cards$vendor %in% names(gpu_vendors), ]
}

check_cards <- function(cards, devices) {
  gpus <- devices[devices$type == "gpu", ]
  unseen <- Filter(
    function(i) {
      !any(grepl(gpu_vendors[[cards$vendor[[i]]]]$opencl, gpus$vendor))
    },
    seq_len(nrow(cards))
  )
  if (nrow(gpus) == 0 && length(unseen) == 0) {
    return(check_unlisted_nvidia())
  }
  # Beside a GPU that works, an idle integrated one is no failure.
  status <- if (nrow(gpus) > 0) "note" else "fail"
  do.call(
    rbind,
    lapply(unseen, function(i) {
      vendor <- gpu_vendors[[cards$vendor[[i]]]]
      why <- why_unusable(cards[i, ], vendor)
      finding(
        "GPU",
        status,
        sprintf(
          "the %s GPU at %s is present but unusable: %s",
          vendor$name,
          cards$address[[i]],
          why[[1]]
        ),
        why[[2]]
      )
    })
  )
}

# Windows and WSL show no PCI bus, but NVIDIA's own tool still sees its cards.
check_unlisted_nvidia <- function() {
  names <- nvidia_smi("name")[[1]]
  if (length(names) == 0) {
    return(finding("GPU", "note", "none was found, so fits run on the CPU"))
  }
  why <- why_not_offered(gpu_vendors[["0x10de"]])
  detail <- paste(names, "is present but unusable:", why[[1]])
  finding("GPU", "fail", detail, why[[2]])
}

can_use_file <- function(paths) file.access(paths, 6) == 0

# The cause and the remedy.
why_unusable <- function(card, vendor) {
  files <- Sys.glob(system_path("dev", vendor$files))
  locked <- files[!can_use_file(files)]
  if (card$driver %in% c(NA, "", "nouveau", "vfio-pci")) {
    c(
      sprintf("%s's kernel driver is not bound to it", vendor$name),
      sprintf("Install %s's driver, and restart the machine.", vendor$name)
    )
  } else if (length(files) == 0) {
    c(
      "it has no device file under /dev",
      "Give the container the GPU, as with `--gpus all` or `--device`."
    )
  } else if (length(locked) > 0) {
    c(
      paste("you have no permission to use", enumerate(locked)),
      sprintf(
        "Run `sudo usermod -aG %s $USER`, then log in again.",
        file.info(locked[[1]])$grname
      )
    )
  } else {
    why_not_offered(vendor)
  }
}

hides_nvidia_gpus <- function() {
  Sys.getenv("CUDA_VISIBLE_DEVICES", NA) %in% c("", "-1")
}

is_wsl <- function() {
  release <- read_first_line(system_path("proc/sys/kernel/osrelease"))
  grepl("microsoft", release, ignore.case = TRUE)
}

wsl_remedy <- paste(
  "To use an NVIDIA card, run R on Windows itself. Do not install NVIDIA's",
  "Linux driver in WSL: it would break the card's other uses there."
)

why_not_offered <- function(vendor) {
  if (vendor$name == "NVIDIA" && is_wsl()) {
    c("NVIDIA offers no OpenCL under WSL", wsl_remedy)
  } else if (!cpp_machine()$opencl) {
    c(
      "bayesgpu was built without OpenCL",
      paste("For it,", build_record()$Remedy)
    )
  } else if (vendor$name == "NVIDIA" && hides_nvidia_gpus()) {
    c("CUDA_VISIBLE_DEVICES hides it", "Unset that, or run with `fix = TRUE`.")
  } else {
    c(
      "no OpenCL driver (ICD) offers it",
      paste0("Install ", vendor$runtime, ".")
    )
  }
}

# A column for each of `fields`, and a row for each NVIDIA GPU; or NULL.
nvidia_smi <- function(fields) {
  output <- run_program(
    "nvidia-smi",
    c(
      paste0("--query-gpu=", paste(fields, collapse = ",")),
      "--format=csv,noheader,nounits"
    )
  )
  if (length(output) > 0) {
    utils::read.csv(
      text = output,
      header = FALSE,
      col.names = fields,
      strip.white = TRUE,
      colClasses = "character"
    )
  }
}

# The folders of the CUDA toolkits, newest first after any that the user chose.
cuda_toolkits <- function() {
  versioned <- Sys.glob(c(
    system_path("usr/local/cuda-[0-9]*"),
    file.path(
      Sys.getenv("PROGRAMFILES"),
      "NVIDIA GPU Computing Toolkit/CUDA/v*"
    )
  ))
  versions <- numeric_version(gsub("[^0-9.]", "", basename(versioned)), FALSE)
  folders <- c(
    Sys.getenv(c("CUDA_PATH", "CUDA_HOME")),
    versioned[order(versions, decreasing = TRUE)],
    system_path(c("usr/local/cuda", "opt/cuda"))
  )
  unique(normalizePath(folders[dir.exists(folders)]))
}

check_driver <- function(devices) {
  gpus <- devices[devices$type == "gpu", ]
  drivers <- unique(paste(gpus$vendor, gpus$driver))
  if (length(drivers) == 0) {
    drivers <- sprintf("NVIDIA %s", unique(nvidia_smi("driver_version")[[1]]))
  }
  toolkits <- cuda_toolkits()
  beside <- if (length(toolkits) > 0) {
    paste0(
      "; CUDA toolkit in ",
      enumerate(toolkits),
      " (only the driver matters when a fit runs)"
    )
  }
  if (length(drivers) == 0) {
    return(finding("GPU driver", "note", paste0("none was found", beside)))
  }
  finding("GPU driver", "ok", paste0(toString(drivers), beside))
}

check_temperature <- function(cards) {
  nvidia <- nvidia_smi(c("name", "temperature.gpu"))
  sensors <- as.character(unlist(lapply(cards$folder, hwmon_input)))
  names <- c(nvidia[[1]], basename(dirname(dirname(dirname(sensors)))))
  celsius <- c(
    suppressWarnings(as.numeric(nvidia[[2]])),
    vapply(sensors, read_millidegrees, 0, USE.NAMES = FALSE)
  )
  read <- !is.na(celsius)
  if (!any(read)) {
    return(finding("Temperature", "note", "no GPU sensor could be read"))
  }
  hot <- celsius[read] >= hot_celsius
  finding(
    "Temperature",
    ifelse(hot, "fail", "ok"),
    sprintf("%s is at %.0f degrees C", names[read], celsius[read]),
    ifelse(hot, "Improve its cooling; a fanless card needs forced air.", "")
  )
}
