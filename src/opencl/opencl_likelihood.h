// The likelihood on an OpenCL device.
#pragma once

#include <memory>
#include <string>

#include "likelihood/data.h"
#include "likelihood/likelihood.h"
#include "opencl/devices.h"
#include "support/timeline.h"
#include "support/workers.h"

namespace bayesgpu::opencl {

struct Target {
  DeviceInfo device;
  bool single = false;
  std::string kernel_folder;
};

// Uploads the rows, in as many shards as the device needs, and builds the kernels if this process
// has not yet. `data` may go afterwards; `workers` and `timeline` may not.
std::unique_ptr<Likelihood> make_likelihood(const Data& data, const Target& target,
                                            Workers& workers, Timeline& timeline);

}  // namespace bayesgpu::opencl
