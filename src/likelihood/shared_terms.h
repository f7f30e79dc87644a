// The part of a log likelihood that is the same for every row.
#pragma once

#include <memory>
#include <vector>

#include "likelihood/data.h"
#include "likelihood/likelihood.h"
#include "likelihood/pointwise.h"

namespace bayesgpu {

// The whole likelihood of `data`: the slices that read its rows, plus the terms that only auxiliary
// parameters enter, which the host computes once, in double precision.
std::unique_ptr<Likelihood> with_shared_terms(std::vector<std::unique_ptr<Likelihood>> slices,
                                              const Data& data);

// Those terms for one row, at each draw.
Vector shared_values(const Data& data, const Draws& draws);

}  // namespace bayesgpu
