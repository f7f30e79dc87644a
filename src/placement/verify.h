// Checks of a device's arithmetic against the host's.
#pragma once

#include "likelihood/rows.h"
#include "opencl/opencl_likelihood.h"

namespace bayesgpu {

// Runs the kernels that this data needs on made-up rows, and compares value, gradient and
// curvature with the native back end's. Throws DeviceError if they differ. A program that has
// passed is not run again.
void self_test(const Data& data, const opencl::Target& target, Workers& workers);

// The sd, over the question's points, of the likelihood's error against the host's double
// precision. A constant error cancels in every acceptance ratio; this is the part that does not.
// Points that the host rules out are left out.
double rounding_noise(Likelihood& likelihood, Rows& rows, Evaluation question);

double error_spread(const Vector& given, const Vector& wanted);

}  // namespace bayesgpu
