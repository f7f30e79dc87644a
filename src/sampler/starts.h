// Where each chain starts.
#pragma once

#include "init/search.h"
#include "run/fit.h"

namespace bayesgpu {

// Whitened points, one in each column. Chains take turns at the modes that hold any mass.
Matrix chain_starts(const FitSettings& settings, const Posterior& posterior, Whitened& whitened,
                    const std::vector<WeightedMode>& modes);

}  // namespace bayesgpu
