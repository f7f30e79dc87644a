# Names the machine and settles the device, for bench/compare.R.

cpu_name <- function() {
  models <- grep("^model name", readLines("/proc/cpuinfo"), value = TRUE)
  model <- c(sub("^[^:]*: *", "", models), Sys.info()[["machine"]])[[1]]
  cores <- length(parallel::mcaffinity())
  sprintf(ngettext(cores, "%s, %d core", "%s, %d cores"), model, cores)
}

# `opencl` is the row of gpu_devices() that other OpenCL programs should use:
# bayesgpu's GPU, or with device "cpu" an OpenCL CPU. It may have no rows.
describe <- function(device) {
  # In a process that ends, lest a driver held open shorten a first call.
  devices <- callr::r(\() bayesgpu::gpu_devices())
  gpu <- devices[devices$auto, ]
  if (is.null(device)) {
    device <- if (nrow(gpu) > 0) "gpu" else "cpu"
  }
  on_gpu <- device == "gpu"
  if (on_gpu && nrow(gpu) == 0) {
    stop("There is no GPU. check_gpu_toolchain() says why.", call. = FALSE)
  }
  list(
    machine = paste(c(gpu$name, cpu_name()), collapse = "; "),
    device = device,
    device_name = if (on_gpu) gpu$name else cpu_name(),
    opencl = if (on_gpu) gpu else head(devices[devices$type == "cpu", ], 1)
  )
}
