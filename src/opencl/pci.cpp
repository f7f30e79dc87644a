#include "opencl/pci.h"

#include <array>
#include <iomanip>
#include <optional>
#include <sstream>

namespace bayesgpu::opencl {
namespace {

// From cl_khr_pci_bus_info, and NVIDIA's and AMD's attribute queries, which not all headers
// declare.
constexpr cl_device_info kBusInfo = 0x410F;
constexpr cl_device_info kNvidiaBus = 0x4008;
constexpr cl_device_info kNvidiaSlot = 0x4009;  // the device times 8, plus the function
constexpr cl_device_info kNvidiaDomain = 0x400A;
constexpr cl_device_info kAmdTopology = 0x4037;

struct AmdTopology {
  cl_uint type;  // 1 for PCI Express
  std::array<cl_uchar, 17> unused;
  cl_uchar bus;
  cl_uchar device;
  cl_uchar function;
};

template <class T>
std::optional<T> optional_info(const cl::Device& device, cl_device_info name) {
  T value{};
  if (clGetDeviceInfo(device(), name, sizeof value, &value, nullptr) != CL_SUCCESS)
    return std::nullopt;
  return value;
}

std::string address_text(std::optional<cl_uint> domain, cl_uint bus, cl_uint device,
                         cl_uint function) {
  std::ostringstream text;
  text << std::hex << std::setfill('0');
  domain ? text << std::setw(4) << *domain : text << '*';
  text << ':' << std::setw(2) << bus << ':' << std::setw(2) << device << '.' << function;
  return text.str();
}

}  // namespace

std::string pci_address(const cl::Device& device, const std::string& extensions) {
  const auto has = [&](const char* name) { return extensions.find(name) != std::string::npos; };
  if (has("cl_khr_pci_bus_info")) {
    if (const auto parts = optional_info<std::array<cl_uint, 4>>(device, kBusInfo)) {
      return address_text((*parts)[0], (*parts)[1], (*parts)[2], (*parts)[3]);
    }
  }
  if (has("cl_nv_device_attribute_query")) {
    const auto bus = optional_info<cl_uint>(device, kNvidiaBus);
    const auto slot = optional_info<cl_uint>(device, kNvidiaSlot);
    if (bus && slot) {
      return address_text(optional_info<cl_uint>(device, kNvidiaDomain), *bus, *slot / 8,
                          *slot % 8);
    }
  }
  if (has("cl_amd_device_attribute_query")) {
    const auto place = optional_info<AmdTopology>(device, kAmdTopology);
    if (place && place->type == 1) {
      return address_text(std::nullopt, place->bus, place->device, place->function);
    }
  }
  return "";
}

}  // namespace bayesgpu::opencl
