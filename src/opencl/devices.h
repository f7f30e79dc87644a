// The OpenCL devices of this machine, described without OpenCL's own types.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "support/matrix.h"

namespace bayesgpu::opencl {

enum class DeviceType : uint8_t { kGpu, kCpu, kOther };

struct DeviceInfo {
  size_t platform = 0;  // zero-based, in the loader's order
  size_t index = 0;     // zero-based, within the platform
  std::string name;
  std::string vendor;
  std::string driver;
  std::string pci_address;  // "0000:3b:00.0"; "*:3b:00.0" if the domain is unknown; or ""
  DeviceType type = DeviceType::kOther;
  size_t vendor_id = 0;  // on the PCI bus
  bool layered = false;  // it is Microsoft's OpenCLOn12, which translates to Direct3D
  bool shares_host_memory = false;
  bool has_double = false;
  size_t memory = 0;  // sizes are in bytes
  size_t max_allocation = 0;
  size_t local_memory = 0;
  size_t max_group = 0;
  size_t compute_units = 0;
  size_t clock_mhz = 0;
  size_t nvidia_capability = 0;  // 90 for compute capability 9.0; 0 for other vendors

  // Some drivers report a clock of zero.
  size_t plausible_mhz() const { return std::max<size_t>(clock_mhz, 500); }
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::vector<std::string> problems;  // platforms and devices that answered with an error
};

// False in a CPU-only build, which lists no devices.
bool is_built();

// The file that this process loaded as its ICD loader. It makes no OpenCL call.
std::string loader_path();

DeviceList list_devices();

// After a fault: the device's next use opens a new context, and builds its programs again.
void forget_context(size_t platform, size_t index);

// Whether doubles run at a quarter of the speed of floats or better.
bool has_fast_double(const DeviceInfo& device);

}  // namespace bayesgpu::opencl
