// The likelihood on an OpenCL device.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "likelihood/data.h"
#include "likelihood/likelihood.h"
#include "opencl/devices.h"
#include "support/timeline.h"
#include "support/workers.h"

namespace bayesgpu::opencl {

// Built programs that outlast the process. A key names everything that a binary depends on.
struct ProgramStore {
  using Binary = std::vector<unsigned char>;
  std::function<Binary(const std::string& key)> load;  // empty, or exactly what was saved
  std::function<void(const std::string& key, const Binary&)> save;
};

struct Target {
  DeviceInfo device;
  bool single = false;
  std::string kernel_folder;
  std::optional<ProgramStore> store = {};
};

// Calls `test` unless the program that this data needs has passed it in the device's context.
void test_program_once(const Data& data, const Target& target, const std::function<void()>& test);

// Uploads the rows, in as many slices as the device needs, and builds the kernels if this process
// has not yet. `data` may go afterwards; `workers` and `timeline` may not.
std::unique_ptr<Likelihood> make_likelihood(const Data& data, const Target& target,
                                            Workers& workers, Timeline& timeline);

}  // namespace bayesgpu::opencl
