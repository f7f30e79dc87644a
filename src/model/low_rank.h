// A correction to a factor in the few directions where it is far off.
#pragma once

#include "model/whitened.h"

namespace bayesgpu {

// Finds the whitened curvature's extreme eigenvalues by Lanczos's method, and returns the mode's
// factor with those set right. A factor with many levels gives a tiny one, as its columns add up to
// the intercept; columns that rise and fall together give large ones.
SharedFactor with_extreme_directions(Whitened& whitened);

}  // namespace bayesgpu
