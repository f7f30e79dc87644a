// The search for a posterior's modes, before any chain starts.
#pragma once

#include <cstdint>
#include <vector>

#include "likelihood/data.h"
#include "model/posterior.h"
#include "sampler/approximation.h"

namespace bayesgpu {

// What the outcome says about where to look.
struct Guess {
  Vector natural;     // the parameters, for slopes of zero
  double level = 0;   // a linear predictor that the link allows
  double spread = 1;  // a large change in it
  bool log_concave = true;   // the likelihood, in the coefficients
  bool heavy_tails = false;  // the family is the Student t

  // With no more rows than coefficients, the density is highest where the noise vanishes.
  bool interpolates = false;
};

struct Peak {
  Vector point;
  double share;  // of the posterior's mass, by the Gaussian approximation at each peak
};

struct Survey {
  Approximation gaussian;   // at the first peak
  std::vector<Peak> peaks;  // by falling share
};

struct SurveySettings {
  uint32_t seed;
  uint32_t chains;
  Vector init;  // on the user's scale, with NaN where not given; or empty
};

// Throws ImproperError, or ModelError if it finds no point that the link allows.
Survey survey(Posterior& posterior, const Data& data, const Guess& guess,
              const SurveySettings& settings, Workers& workers);

// Draws the columns of `offsets` in towards those of `anchors` until the density is finite at their
// sums, which it returns.
Matrix feasible_sums(Density& density, const Matrix& anchors, Matrix offsets);

}  // namespace bayesgpu
