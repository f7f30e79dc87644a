// What follows a fit, on an OpenCL device.
#pragma once

#include <memory>

#include "likelihood/pointwise.h"
#include "opencl/opencl_likelihood.h"

namespace bayesgpu::opencl {

// Takes the family and the columns of `data`, and uploads the draws. They and `workers` must
// outlive it. In single precision, a row whose figures are not all finite needs doubles.
std::unique_ptr<Pointwise> make_pointwise(const Data& data, const Draws& draws,
                                          const Target& target, Workers& workers);

}  // namespace bayesgpu::opencl
