// The factor of a posterior's whole curvature.
#pragma once

#include "model/curvature_inputs.h"

namespace bayesgpu {

// Where the curvature is not positive definite, each row counts with the size of its own, and the
// auxiliary parameters are tied to nothing.
SharedFactor dense_factor(const CurvatureInputs& inputs);

}  // namespace bayesgpu
