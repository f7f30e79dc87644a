// The machine and its devices, for R.
#include <Rcpp/Light>
#include <string>

#include "native/kernels.h"
#include "opencl/devices.h"
#include "placement/split.h"
#include "support/machine.h"
#include "support/nvml.h"

using Rcpp::Named;

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_machine() {
  return Rcpp::List::create(
      Named("cores") = bayesgpu::schedulable_cores(), Named("memory") = bayesgpu::physical_memory(),
      Named("instructions") = bayesgpu::native::usable_instruction_sets().back().name,
      Named("opencl") = bayesgpu::opencl::is_built());
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_devices() {
  constexpr const char* kTypes[] = {"gpu", "cpu", "other"};
  const bayesgpu::opencl::DeviceList list = bayesgpu::opencl::list_devices();
  Rcpp::List devices;
  for (const bayesgpu::opencl::DeviceInfo& device : list.devices) {
    const auto cost = [&](bool single) {
      return bayesgpu::multiply_add_cost({device, single, ""});
    };
    devices.push_back(Rcpp::List::create(
        Named("opencl_ids") = Rcpp::IntegerVector::create(device.platform, device.index),
        Named("name") = device.name, Named("vendor") = device.vendor,
        Named("driver") = device.driver, Named("pci") = device.pci_address,
        Named("type") = kTypes[static_cast<size_t>(device.type)],
        Named("integrated") = device.shares_host_memory, Named("memory") = device.memory,
        Named("max_allocation") = device.max_allocation, Named("has_double") = device.has_double,
        Named("fast_double") = bayesgpu::opencl::has_fast_double(device),
        Named("vendor_id") = device.vendor_id, Named("layered") = device.layered,
        Named("single_cost") = cost(true), Named("double_cost") = cost(false)));
  }
  return Rcpp::List::create(Named("devices") = devices, Named("problems") = list.problems);
}

// [[Rcpp::export(rng = false)]]
void cpp_forget_context(size_t platform, size_t index) {
  bayesgpu::opencl::forget_context(platform, index);
}

// [[Rcpp::export(rng = false)]]
double cpp_nvml_temperature(const std::string& address) {
  return bayesgpu::nvml::temperature(address).value_or(NA_REAL);
}

// [[Rcpp::export(rng = false)]]
double cpp_nvml_slowdown(const std::string& address) {
  return bayesgpu::nvml::slowdown_temperature(address).value_or(NA_REAL);
}

// [[Rcpp::export(rng = false)]]
std::string cpp_library_load_error(const std::string& name) {
  return bayesgpu::library_load_error(name);
}

// [[Rcpp::export(rng = false)]]
std::string cpp_loader_path() { return bayesgpu::opencl::loader_path(); }
