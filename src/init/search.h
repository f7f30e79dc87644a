// The search for a posterior's modes, before any chain starts.
#pragma once

#include <cstdint>
#include <vector>

#include "init/approximation.h"
#include "init/modes.h"
#include "init/subsample.h"
#include "likelihood/rows.h"

namespace bayesgpu {

struct Survey {
  Approximation gaussian;   // at the first peak
  std::vector<Peak> peaks;  // by falling share
  std::vector<Wall> walls;  // whitened
  bool log_concave;         // the likelihood and the priors, in the coefficients
};

struct SurveySettings {
  uint32_t seed;
  uint32_t chains;
  Vector init;  // on the user's scale, with NaN where not given; or empty
  Subsample* subsample = nullptr;
};

// The point, with the values that `init` gives. Throws ModelError if the link rules it out.
Vector feasible_by_init(Posterior& posterior, Vector point, const Vector& init);

// Throws ImproperError, or ModelError if it finds no point that the link allows.
Survey survey(Likelihood& likelihood, const Model& model, Rows& rows, const Guess& guess,
              const SurveySettings& settings, Workers& workers);

}  // namespace bayesgpu
