// Which devices are quick at doubles. OpenCL has no query for it, so this goes by the chip.
#include <algorithm>
#include <initializer_list>

#include "opencl/devices.h"

namespace bayesgpu::opencl {

bool has_fast_double(const DeviceInfo& device) {
  const auto named = [&](std::initializer_list<const char*> parts) {
    return std::any_of(parts.begin(), parts.end(), [&](const char* part) {
      return device.name.find(part) != std::string::npos;
    });
  };
  if (!device.has_double) return false;
  if (device.type != DeviceType::kGpu) return true;
  switch (device.nvidia_capability) {
    case 0:  // AMD's compute chips, which its drivers name by code, and Intel's
      return named({"gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "Instinct", "GPU Max"});
    case 35:  // GeForce cards have this chip too, with most of its double units switched off
      return !named({"GeForce"});
    case 90:  // H100 and H200, and the H20, which has few double units
      return named({"H200"}) || !named({"H20"});
    case 37:   // K80
    case 60:   // P100
    case 70:   // V100, Titan V
    case 80:   // A100, A30
    case 100:  // B200
      return true;
    default:
      return false;
  }
}

}  // namespace bayesgpu::opencl
