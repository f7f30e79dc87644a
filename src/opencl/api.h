// OpenCL 1.2 through Khronos's C++ bindings, and its failures as DriverError.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_SILENCE_DEPRECATION
#include <CL/opencl.hpp>
#include <string>

#include "opencl/devices.h"
#include "support/errors.h"

namespace bayesgpu::opencl {

// "clFinish failed with CL_OUT_OF_RESOURCES (-5): ...", with the likely cause where one is known.
std::string describe(const cl::Error& error);

// No cl::Error leaves this folder: each entry point runs inside this.
template <class Action>
auto translating_errors(Action action) {
  try {
    return action();
  } catch (const cl::Error& error) {
    throw DriverError(describe(error));
  }
}

// Drivers do not survive fork(): their threads are gone, and calls hang. The second throws instead.
bool is_forked();
void refuse_if_forked();

cl::Device find_device(const DeviceInfo& device);

}  // namespace bayesgpu::opencl
