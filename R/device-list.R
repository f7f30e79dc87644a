#' List the OpenCL devices
#'
#' Shows the devices that a fit can use through OpenCL. The native CPU back end,
#' `device = "cpu"`, is always there and is not listed. If a GPU is missing,
#' [check_gpu_toolchain()] says why.
#'
#' @return A data frame with a row for each device, and none if there are none:
#'   \describe{
#'     \item{`id`}{The number to give as `device`, alone or with others.}
#'     \item{`opencl_ids`}{A list of zero-based `c(platform, device)` pairs, to
#'       give as `opencl_ids`. Their order depends on the OpenCL loader.}
#'     \item{`name`, `vendor`, `driver`}{As the driver reports them.}
#'     \item{`type`}{`"gpu"`, `"cpu"` or `"other"`.}
#'     \item{`memory_gb`, `max_allocation_gb`}{All its memory, and the largest
#'       buffer, in units of 10^9 bytes.}
#'     \item{`double_precision`}{`"fast"`, `"slow"` or `"none"`. With the last
#'       two, `precision = "auto"` means single precision.}
#'     \item{`auto`}{`TRUE` for the GPU that `device = "auto"` tries first: a
#'       card's own driver before Microsoft's OpenCLOn12, a separate card
#'       before an integrated one, then fast doubles, then the most memory.}
#'   }
#' @examples
#' gpu_devices()
#' @export
gpu_devices <- function() {
  devices <- opencl_state()$devices
  devices[seq_len(match("auto", names(devices)))]
}

# The `devices` and the loader's `problems`. A loader reads its settings and
# drivers once, at a process's first OpenCL call, so this is asked once too.
opencl_state <- function() {
  if (is.null(the$opencl)) {
    found <- find_devices()
    the$opencl <- list(
      devices = device_table(found$devices),
      problems = found$problems
    )
  }
  the$opencl
}

find_devices <- function() {
  variables <- NULL
  if (cpp_machine()$opencl) {
    broken <- guard_against_drivers()
    if (!is.null(broken)) {
      return(list(problems = broken))
    }
    variables <- loader_environment()
  }
  found <- catch_failure(with_environment(variables, cpp_devices()))
  if (inherits(found, "error")) {
    return(list(problems = conditionMessage(found)))
  }
  found
}

# Users see the columns up to `auto`. Rows with the same `card` are one piece of
# hardware, under several drivers.
device_table <- function(devices) {
  field <- function(name, type) vapply(devices, `[[`, type, name)
  table <- data.frame(
    id = seq_along(devices),
    opencl_ids = I(lapply(devices, `[[`, "opencl_ids")),
    name = trimws(field("name", "")),
    vendor = field("vendor", ""),
    type = field("type", ""),
    driver = field("driver", ""),
    memory_gb = round(field("memory", 0) / 1e9, 2),
    max_allocation_gb = round(field("max_allocation", 0) / 1e9, 2),
    double_precision = c("none", "slow", "fast")[
      1 + field("has_double", NA) + field("fast_double", NA)
    ]
  )
  layered <- field("layered", NA)
  pci <- field("pci", "")
  rank <- order(order(
    table$type != "gpu",
    layered,
    field("integrated", NA),
    !field("fast_double", NA),
    -table$memory_gb
  ))
  cbind(
    table,
    auto = rank == 1 & table$type == "gpu",
    rank = rank,
    pci = pci,
    card = card_numbers(table, pci, field("vendor_id", 0), layered),
    memory = field("memory", 0),
    integrated = field("integrated", NA),
    single_cost = field("single_cost", 0),
    double_cost = field("double_cost", 0)
  )
}

# OpenCLOn12 gives no PCI address, and may name a card otherwise than its own
# driver does. So it counts as that of any GPU from the same vendor.
card_numbers <- function(table, pci, vendor_id, layered) {
  slot <- sub("^[^:]*:", "", pci)
  domain <- sub(":.*", "", pci)
  first_alike <- function(i) {
    alike <- if (layered[[i]]) {
      !layered & table$type == "gpu" & vendor_id == vendor_id[[i]]
    } else {
      either <- domain == "*" | domain[[i]] == "*"
      nzchar(slot) & slot == slot[[i]] & (either | domain == domain[[i]])
    }
    namesake <- layered[[i]] & table$name == table$name[[i]]
    c(which(alike & namesake), which(alike), i)[[1]]
  }
  first <- vapply(table$id, first_alike, 0L)
  first[first]
}

# What src/from_r.cpp needs to reach one row of the device table.
opencl_target <- function(device, precision) {
  list(
    opencl_ids = device$opencl_ids[[1]],
    single = precision == "single",
    memory = device$memory,
    kernel_folder = enc2native(kernel_folder()),
    store = program_store()
  )
}

kernel_folder <- function() system.file("kernels", package = "bayesgpu")

# How the package was built, as configure recorded it.
build_record <- function() {
  as.list(read.dcf(system.file("build.dcf", package = "bayesgpu"))[1, ])
}

no_device_reason <- function() {
  state <- opencl_state()
  if (!cpp_machine()$opencl) {
    "bayesgpu was built without OpenCL"
  } else if (length(state$problems) > 0) {
    state$problems[[1]]
  } else if (is_wsl()) {
    "NVIDIA offers no OpenCL under WSL, so use R for Windows"
  } else if (nrow(state$devices) == 0) {
    "no OpenCL driver was found"
  } else {
    "OpenCL lists no GPU"
  }
}
