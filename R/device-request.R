# The devices that the user asks for.

# Checks the arguments without touching a driver.
check_placement <- function(device, opencl_ids, precision, shares = NULL) {
  check_choice(precision, "precision", c("auto", "double", "single"))
  words <- c("auto", "gpu", "cpu", "opencl", "all")
  ids <- is.numeric(device) && length(device) > 0 && all(is.finite(device))
  if (!ids && !(is_string(device) && device %in% words)) {
    allowed <- paste(value_text(words), "or ids from `gpu_devices()`")
    abort_argument("device", allowed, device)
  }
  if (anyDuplicated(device)) {
    abort_argument("device", "ids that all differ", device)
  }
  if (!is.null(opencl_ids)) {
    check_opencl_ids(opencl_ids, device)
  }
  list(
    device = as.vector(device),
    opencl_ids = opencl_ids,
    precision = precision,
    shares = check_shares(shares, device)
  )
}

check_opencl_ids <- function(ids, device) {
  if (!is.numeric(ids) || length(ids) != 2 || anyNA(ids)) {
    abort_argument("opencl_ids", "a zero-based `c(platform, device)`", ids)
  }
  if (is.numeric(device) || device %in% c("cpu", "all")) {
    abort_input("Give `device` or `opencl_ids`, not both.")
  }
}

check_shares <- function(shares, device) {
  if (is.null(shares)) {
    return(NULL)
  }
  if (!is.numeric(device) && device != "all") {
    abort_input("`device_share` goes with `device = \"all\"`, or with ids.")
  }
  usable <- is.numeric(shares) && all(is.finite(shares) & shares >= 0)
  if (!usable || !any(shares > 0)) {
    abort_argument(
      "device_share",
      "numbers from 0 up with a sum above 0",
      shares
    )
  }
  if (is.numeric(device)) {
    check_share_count(shares, length(device))
  }
  as.double(shares / max(shares))
}

check_share_count <- function(shares, count) {
  if (!is.null(shares) && length(shares) != count) {
    abort_input(
      "`device_share` has {has} number{?s} for {count} device{?s}.",
      "Give one for each, in the order of their ids in `device` or, for
       \"all\", in `gpu_devices()`.",
      has = length(shares),
      count = count
    )
  }
}

asks_for <- function(request, word) identical(request$device, word)

is_automatic <- function(request) {
  asks_for(request, "auto") && is.null(request$opencl_ids)
}

# What a request allows, best first. Each is the rows of the device table that
# would work together.
requested_sets <- function(request) {
  devices <- opencl_state()$devices
  if (is.numeric(request$device)) {
    rows <- match(request$device, devices$id)
    return(if (!anyNA(rows)) list(distinct_cards(devices[rows, ])))
  }
  devices <- devices[order(devices$rank), ]
  if (!is.null(request$opencl_ids)) {
    wanted <- vapply(devices$opencl_ids, \(x) all(x == request$opencl_ids), NA)
    devices <- devices[wanted, ]
  }
  devices <- devices[!duplicated(devices$card), ]
  if (asks_for(request, "all")) {
    return(if (nrow(devices) > 0) list(devices[order(devices$id), ]))
  }
  if (asks_for(request, "gpu") || is_automatic(request)) {
    devices <- devices[devices$type == "gpu", ]
  }
  lapply(seq_len(nrow(devices)), \(i) devices[i, ])
}

distinct_cards <- function(devices) {
  twice <- devices$card == devices$card[anyDuplicated(devices$card)]
  if (any(twice)) {
    abort_input(
      "The ids {enumerate(ids)} in `device` are one card, with two drivers.",
      "Give only one of them.",
      ids = devices$id[twice]
    )
  }
  devices
}

# The workers of a cluster that share a machine take its best devices in turn,
# and those that share a device share its memory. A `local_rank` is a worker's
# `number` among `count` of them.
for_local_rank <- function(sets, local_rank) {
  if (is.null(local_rank) || length(sets) == 0) {
    return(sets)
  }
  names <- vapply(sets, set_name, "")
  equals <- which(names == names[[1]])
  own <- equals[[(local_rank$number - 1) %% length(equals) + 1]]
  lapply(sets[union(own, seq_along(sets))], function(devices) {
    sharing <- ceiling(local_rank$count / length(equals))
    devices$memory <- devices$memory / sharing
    devices
  })
}

set_name <- function(devices) paste(devices$name, collapse = " + ")

abort_no_device <- function(request) {
  named <- is.numeric(request$device) || !is.null(request$opencl_ids)
  abort(
    "device",
    if (named && nrow(gpu_devices()) > 0) {
      "No {kind} has that id. `gpu_devices()` lists the devices."
    } else {
      "There is no {kind} to use: {no_device_reason()}."
    },
    "Run `check_gpu_toolchain()`, or use `device = \"cpu\"`.",
    kind = if (asks_for(request, "gpu")) "GPU" else "OpenCL device"
  )
}
