// The search for a posterior's modes, before any chain starts.
#pragma once

#include <cstdint>
#include <vector>

#include "init/approximation.h"
#include "init/modes.h"
#include "init/subsample.h"
#include "likelihood/rows.h"

namespace bayesgpu {

struct ModeSearch {
  Approximation gaussian;               // at the first mode
  std::vector<WeightedMode> modes;      // by falling share
  std::vector<Constraint> constraints;  // whitened

  // Whether the factor still needs model/low_rank.h, which costs much and serves only NUTS.
  bool has_rough_factor = false;
};

struct SearchSettings {
  uint32_t seed;
  uint32_t chains;
  Vector init;  // on the user's scale, with NaN where not given; or empty
  Subsample* subsample = nullptr;
};

// The point, with the values that `init` gives. Throws ModelError if the link rules it out.
Vector feasible_by_init(Posterior& posterior, Vector point, const Vector& init);

// Throws ImproperError, or ModelError if it finds no point that the link allows.
ModeSearch search_modes(Likelihood& likelihood, const Model& model, Rows& rows, const Guess& guess,
                        const SearchSettings& settings, Workers& workers);

}  // namespace bayesgpu
