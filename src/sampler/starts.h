// Where each chain starts.
#pragma once

#include "init/modes.h"
#include "sampler/sampler.h"

namespace bayesgpu {

// A start twice as dispersed as the standard normal.
Vector dispersed_start(size_t dimension, uint32_t seed, uint32_t id);

// Whitened points, one in each column. Chains take turns at the modes that hold any mass.
Matrix chain_starts(const FitSettings& settings, const Posterior& posterior, Whitened& whitened,
                    const std::vector<WeightedMode>& modes);

// The same, as the model's own points.
std::vector<Vector> dispersed_points(const Sampling& sampling);

}  // namespace bayesgpu
