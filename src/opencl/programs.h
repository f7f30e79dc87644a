// Each device's context and built programs, kept until a fault or the end of the process.
#pragma once

#include <string>
#include <vector>

#include "opencl/api.h"
#include "opencl/opencl_likelihood.h"
#include "opencl/pinned.h"

namespace bayesgpu::opencl {

// Kernel files in `folder`, named without their extension, joined into one program.
std::string read_source(const std::string& folder, const std::vector<std::string>& names);

std::shared_ptr<PinnedPool> pinned_pool(const DeviceInfo& device);

struct BuiltProgram {  // NOLINT(bugprone-exception-escape): releasing an OpenCL object can throw
  cl::Program program;
  size_t largest_group;  // that every one of its kernels can run with
  bool tested = false;
};

// It lasts as long as the context. Throws DeviceError, with the compiler's log, if it does not
// build.
BuiltProgram& program_for(const DeviceInfo& device, const std::string& source,
                          const std::string& options,
                          const std::optional<ProgramStore>& store = {});

}  // namespace bayesgpu::opencl
