// Whether a density under flat priors has a finite integral.
#pragma once

#include "model/whitened.h"

namespace bayesgpu {

// Whether, from this result of find_mode(), there is a direction in which the density never falls.
bool is_endless(CurvedDensity& density, Mode mode);

}  // namespace bayesgpu
