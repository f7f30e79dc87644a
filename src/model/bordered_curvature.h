// A factor for a posterior with too many coefficients for a dense one.
#pragma once

#include "model/curvature_inputs.h"

namespace bayesgpu {

// Keeps the curvature's whole columns for the hubs, which every coefficient is tied to: intercepts
// and auxiliary parameters. Of the rest it keeps the diagonal. So it centres sparse columns without
// filling them in.
SharedFactor bordered_factor(const CurvatureInputs& inputs);

SharedFactor diagonal_factor(const Vector& diagonal, const Workers& workers);

}  // namespace bayesgpu
