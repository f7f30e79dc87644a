# Which rows each device has, and the record of that.

# Gives each of the place's `targets` its `rows`, drops those that get none, and
# adds the `split`. These rows may take a `part` of each device's memory.
split_rows <- function(place, data, part = 1) {
  # An integrated device's memory is the host's, which holds R's copy too.
  integrated <- as.logical(place$devices$integrated)
  room <- rep(Inf, length(integrated))
  if (any(integrated)) {
    free <- max(machine_memory() - held_bytes(data), 0)
    room[integrated] <- free / sum(integrated)
  }
  with_room <- function(target, room) {
    replace(target, "memory", floor(min(target$memory, room) * part))
  }
  targets <- Map(with_room, place$targets, room)
  rows <- cpp_share_rows(data, targets, as.double(place$shares))
  used <- rows > 0
  left <- fitted_rows(data) - sum(rows)
  doubles <- ifelse(place$devices$precision == "single", 0.5, 1)
  if (left > 0) {
    check_native_memory(data, left + sum((rows * doubles)[integrated]))
  }
  place$targets <- Map(\(x, n) c(x, rows = n), targets[used], rows[used])
  place$devices <- place$devices[used, ]
  place$split <- rbind(
    if (any(used)) device_split(place$devices, rows[used]),
    if (left > 0 || !any(used)) native_split(place$threads, left)
  )
  place
}

device_split <- function(devices, rows) {
  list2DF(list(
    worker = rep(NA_integer_, length(rows)),
    id = devices$id,
    device = devices$name,
    device_type = ifelse(devices$type == "cpu", "cpu", "gpu"),
    backend = rep("opencl", length(rows)),
    precision = devices$precision,
    rows = rows
  ))
}

native_split <- function(threads, rows) {
  name <- sprintf(
    ngettext(threads, "CPU, %d thread, %s", "CPU, %d threads, %s"),
    threads,
    cpp_machine()$instructions
  )
  list2DF(list(
    worker = NA_integer_,
    id = NA_integer_,
    device = name,
    device_type = "cpu",
    backend = "native",
    precision = "double",
    rows = as.double(rows)
  ))
}

# One row for each device, from the splits of one process's shards.
join_splits <- function(splits) {
  split <- do.call(rbind, splits)
  rows <- rowsum(split$rows, paste(split$id), reorder = FALSE)
  split <- split[!duplicated(split$id), ]
  split$rows <- as.vector(rows)
  split[order(split$id), ]
}

# For a split of rows that were meant for devices.
note_overflow <- function(split) {
  left <- sum(split$rows[split$backend == "native"])
  if (left > 0) {
    inform(
      "device",
      "{count_text(left)} of the {count_text(rows)} rows do not fit in the
       device's memory, so the CPU works on them at the same time.",
      left = left,
      rows = sum(split$rows)
    )
  }
}

# The fields of fit_info() that say where a fit ran.
describe_split <- function(split) {
  first_of <- \(field, choices) intersect(choices, split[[field]])[[1]]
  list(
    device = paste(unique(split$device), collapse = " + "),
    device_type = first_of("device_type", c("gpu", "cpu")),
    backend = first_of("backend", c("opencl", "native")),
    precision = first_of("precision", c("single", "double")),
    split = `rownames<-`(split, NULL)
  )
}

# The device that had most of the fit's rows, or else this machine's best GPU,
# or the CPU. A fit from the CPU stays there, unless it may take `any_gpu`.
fit_device <- function(fit, needs_double = FALSE, any_gpu = FALSE) {
  split <- fit$info$split[fit$info$split$backend == "opencl", ]
  if (nrow(split) == 0 && !any_gpu) {
    return("cpu")
  }
  main <- split[which.max(split$rows), ]
  devices <- opencl_state()$devices
  same <- devices$name %in% main$device
  usable <- (same | devices$type == "gpu") &
    (!needs_double | devices$double_precision != "none")
  best <- order(!same, !(same & devices$id %in% main$id), devices$rank)
  c(as.list(devices$id[best][usable[best]]), "cpu")[[1]]
}

# For workers, each of which has its own devices.
device_kind <- function(fit) {
  if (fit$info$backend == "native") {
    return("cpu")
  }
  if (fit$info$device_type == "gpu") "auto" else "opencl"
}

# The arguments that repeat the fit's split, if this machine has its devices.
fit_placement <- function(fit) {
  if (!anyNA(fit$info$split$worker)) {
    return(list(device = device_kind(fit)))
  }
  split <- fit$info$split[fit$info$split$backend == "opencl", ]
  repeatable <- nrow(split) > 1 &&
    identical(opencl_state()$devices$name[split$id], split$device)
  if (repeatable) {
    list(device = split$id, device_share = split$rows)
  } else {
    list(device = fit_device(fit))
  }
}
