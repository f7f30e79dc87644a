#include "opencl/devices.h"

#include "opencl/api.h"
#include "opencl/pci.h"
#include "support/machine.h"

namespace bayesgpu::opencl {
namespace {

// From the extensions cl_khr_icd and cl_nv_device_attribute_query, which not all headers declare.
constexpr cl_int kNoPlatform = -1001;
constexpr cl_device_info kNvidiaMajor = 0x4000;
constexpr cl_device_info kNvidiaMinor = 0x4001;

std::vector<cl::Platform> all_platforms() {
  refuse_if_forked();
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error& error) {
    if (error.err() != kNoPlatform) throw;
  }
  return platforms;
}

std::vector<cl::Device> devices_of(const cl::Platform& platform) {
  std::vector<cl::Device> devices;
  platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  return devices;
}

DeviceInfo query(const cl::Device& device) {
  DeviceInfo info;
  info.name = device.getInfo<CL_DEVICE_NAME>();
  info.vendor = device.getInfo<CL_DEVICE_VENDOR>();
  info.vendor_id = device.getInfo<CL_DEVICE_VENDOR_ID>();
  info.driver = device.getInfo<CL_DRIVER_VERSION>();
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  // A simulator claims every type at once, and must not pass for a GPU.
  if ((type & CL_DEVICE_TYPE_CPU) != 0) {
    info.type = DeviceType::kCpu;
  } else if ((type & CL_DEVICE_TYPE_GPU) != 0) {
    info.type = DeviceType::kGpu;
  }
  info.shares_host_memory = device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() != 0;
  info.memory = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  info.max_allocation = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  info.local_memory = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  info.max_group = device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>();
  info.compute_units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  info.clock_mhz = device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>();

  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  info.pci_address = pci_address(device, extensions);
  info.has_double = extensions.find("cl_khr_fp64") != std::string::npos;
  if (extensions.find("cl_nv_device_attribute_query") != std::string::npos) {
    cl_uint major = 0;
    cl_uint minor = 0;
    device.getInfo(kNvidiaMajor, &major);
    device.getInfo(kNvidiaMinor, &minor);
    info.nvidia_capability = size_t{10} * major + minor;
  }
  return info;
}

}  // namespace

bool is_built() { return true; }

std::string loader_path() {
#ifdef _WIN32
  return module_path("OpenCL.dll");
#else
  return module_path(reinterpret_cast<void*>(&clGetPlatformIDs));
#endif
}

DeviceList list_devices() {
  DeviceList list;
  const std::vector<cl::Platform> platforms = translating_errors(all_platforms);
  for (size_t p = 0; p < platforms.size(); ++p) {
    // One vendor's broken driver must not hide another's devices.
    std::string name = "Platform " + std::to_string(p);
    try {
      name = platforms[p].getInfo<CL_PLATFORM_NAME>();
      const std::vector<cl::Device> devices = devices_of(platforms[p]);
      if (devices.empty()) throw cl::Error(CL_DEVICE_NOT_FOUND, "clGetDeviceIDs");
      for (size_t d = 0; d < devices.size(); ++d) {
        DeviceInfo info = query(devices[d]);
        info.platform = p;
        info.index = d;
        info.layered = name == "OpenCLOn12";
        list.devices.push_back(info);
      }
    } catch (const cl::Error& error) {
      list.problems.push_back(name + ": " + describe(error));
    }
  }
  return list;
}

cl::Device find_device(const DeviceInfo& device) {
  return devices_of(all_platforms().at(device.platform)).at(device.index);
}

}  // namespace bayesgpu::opencl
