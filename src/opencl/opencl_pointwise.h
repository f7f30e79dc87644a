// What follows a fit, on an OpenCL device. It is always in double precision.
#pragma once

#include <memory>

#include "likelihood/pointwise.h"
#include "opencl/opencl_likelihood.h"

namespace bayesgpu::opencl {

// Takes the family and the columns of `data`, and uploads the draws. `workers` must outlive it.
std::unique_ptr<Pointwise> make_pointwise(const Data& data, const Draws& draws,
                                          const Target& target, Workers& workers);

}  // namespace bayesgpu::opencl
