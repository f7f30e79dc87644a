# The temperature sensor of the card at a PCI address. Nothing is ever set.

# Returns `read()`, which gives degrees Celsius or NA, and the card's `slowdown`
# point or NA; or NULL. `address` has "*" for a domain that the driver withheld.
find_sensor <- function(address) {
  if (nzchar(address)) hwmon_sensor(address) %||% nvml_sensor(address)
}

# The first channel is the chip's own, on AMD's and Intel's drivers alike.
hwmon_input <- function(folder) {
  inputs <- Sys.glob(file.path(folder, "hwmon/hwmon*/temp*_input"))
  inputs[which.min(as.integer(gsub("[^0-9]", "", basename(inputs))))]
}

# A card that is asleep or resetting fails the read.
read_millidegrees <- function(path) {
  (attempt(as.numeric(read_first_line(path))) %||% NA) / 1000
}

hwmon_sensor <- function(address) {
  input <- hwmon_input(system_path("sys/bus/pci/devices", address))
  if (length(input) > 0) {
    list(
      read = \() read_millidegrees(input),
      slowdown = read_millidegrees(sub("input$", "crit", input))
    )
  }
}

nvml_sensor <- function(address) {
  address <- sub("*", "0000", address, fixed = TRUE)
  if (!is.na(cpp_nvml_temperature(address))) {
    list(
      read = \() cpp_nvml_temperature(address),
      slowdown = cpp_nvml_slowdown(address)
    )
  }
}
