// Families that inst/kernels/composite.cl puts together.
#pragma once

#include <cstddef>
#include <string>

namespace bayesgpu {

#include "composition.cl"

// Takes Family::function(). Throws if it is no base family's.
int base_number(const std::string& function);

// OpenCL C that defines COMPOSITION, an initialiser, and BASE.
std::string composition_macros(const Composition& composition);

// Whether a row can have curvature between linear predictors a and b, beyond their auxiliary
// parameters'. A hurdle's two parts have none.
bool are_coupled(const Composition& composition, size_t a, size_t b);

}  // namespace bayesgpu
