// A back end gives every linear predictor a coefficient for every column. In a composite family
// each column belongs to one, so the model has only some of those, and the rest are zero.
#pragma once

#include <memory>
#include <vector>

#include "likelihood/data.h"

namespace bayesgpu {

constexpr size_t kNoSource = ~size_t{0};

// For each place in a back end's point, the place in the model's that it copies, or kNoSource.
std::vector<size_t> embedding(const Data& data);

// The likelihood in the model's parameters, from one in a back end's.
std::unique_ptr<Likelihood> embedded(std::unique_ptr<Likelihood> stored, const Data& data);

}  // namespace bayesgpu
