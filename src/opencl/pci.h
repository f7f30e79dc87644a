// Where a device is plugged in, which is how its temperature sensor is found.
#pragma once

#include <string>

#include "opencl/api.h"

namespace bayesgpu::opencl {

// As DeviceInfo holds it.
std::string pci_address(const cl::Device& device, const std::string& extensions);

}  // namespace bayesgpu::opencl
