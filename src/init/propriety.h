// Whether a density under flat priors has a finite integral.
#pragma once

#include "model/model.h"
#include "model/whitened.h"

namespace bayesgpu {

// Whether, from this result of find_mode(), there is a direction in which the density never falls.
bool is_endless(CurvedDensity& density, Mode mode);

// Whether no prior tells these stored columns apart. Rounding can hide that from `is_endless`.
bool is_flat_along(const std::vector<size_t>& collinear, const Model& model);

}  // namespace bayesgpu
