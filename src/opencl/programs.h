// Each device's context and built programs, kept until a fault or the end of the process.
#pragma once

#include <string>
#include <vector>

#include "opencl/api.h"
#include "opencl/opencl_likelihood.h"

namespace bayesgpu::opencl {

// Kernel files in `folder`, named without their extension, joined into one program.
std::string read_source(const std::string& folder, const std::vector<std::string>& names);

// Throws DeviceError, with the compiler's log, if it does not build.
cl::Program program_for(const DeviceInfo& device, const std::string& source,
                        const std::string& options, const std::optional<ProgramStore>& store = {});

// The largest work-group that every kernel of the program can run with.
size_t largest_group(cl::Program program, const DeviceInfo& device);

}  // namespace bayesgpu::opencl
