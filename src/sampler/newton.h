// The mode of a density and the curvature there, by Newton's method.
#pragma once

#include "model/density.h"
#include "model/whitened.h"

namespace bayesgpu {

// Returns the highest point it reached, converged or not. Throws ModelError if the density is not
// finite at `start`.
Mode find_mode(CurvedDensity& density, Vector start);

}  // namespace bayesgpu
