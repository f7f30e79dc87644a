// The machine and its devices, for R.
#include <Rcpp/Light>
#include <csignal>
#include <string>

#include "native/kernels.h"
#include "opencl/devices.h"
#include "support/machine.h"

using Rcpp::_;

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_machine() {
  return Rcpp::List::create(
      _["cores"] = bayesgpu::schedulable_cores(), _["memory"] = bayesgpu::physical_memory(),
      _["instructions"] = bayesgpu::native::usable_instruction_sets().back().name,
      _["opencl"] = bayesgpu::opencl::is_built());
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_devices() {
  constexpr const char* kTypes[] = {"gpu", "cpu", "other"};
  const bayesgpu::opencl::DeviceList list = bayesgpu::opencl::list_devices();
  Rcpp::List devices;
  for (const bayesgpu::opencl::DeviceInfo& device : list.devices) {
    devices.push_back(Rcpp::List::create(
        _["opencl_ids"] = Rcpp::IntegerVector::create(device.platform, device.index),
        _["name"] = device.name, _["vendor"] = device.vendor, _["driver"] = device.driver,
        _["type"] = kTypes[static_cast<size_t>(device.type)],
        _["integrated"] = device.shares_host_memory, _["memory"] = device.memory,
        _["max_allocation"] = device.max_allocation, _["has_double"] = device.has_double,
        _["fast_double"] = bayesgpu::opencl::has_fast_double(device)));
  }
  return Rcpp::List::create(_["devices"] = devices, _["problems"] = list.problems);
}

// [[Rcpp::export(rng = false)]]
std::string cpp_library_load_error(const std::string& name) {
  return bayesgpu::library_load_error(name);
}

// [[Rcpp::export(rng = false)]]
std::string cpp_loader_path() { return bayesgpu::opencl::loader_path(); }

// R only notes SIGINT for later, which never comes for a process that is stuck inside a driver.
// [[Rcpp::export(rng = false)]]
void cpp_die_on_interrupt() { std::signal(SIGINT, SIG_DFL); }
