// Each device's context and built programs, kept for the life of the process.
#pragma once

#include <string>

#include "opencl/api.h"
#include "opencl/opencl_likelihood.h"
#include "opencl/plan.h"

namespace bayesgpu::opencl {

// The kernel files in `folder`, joined into the program of a plan.
std::string read_source(const std::string& folder, const Plan& plan);

// Throws DeviceError, with the compiler's log, if it does not build.
cl::Program program_for(const DeviceInfo& device, const std::string& source, const Plan& plan,
                        const std::optional<ProgramStore>& store = {});

// The largest work-group that every kernel of the program can run with.
size_t largest_group(cl::Program program, const DeviceInfo& device);

}  // namespace bayesgpu::opencl
