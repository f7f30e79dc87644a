// What the outcome says about where to look for the mode.
#pragma once

#include "support/matrix.h"

namespace bayesgpu {

struct Guess {
  Vector natural;            // the parameters, for slopes of zero
  double level = 0;          // a linear predictor that the link allows
  double spread = 1;         // a large change in it
  double side = 0;           // the only sign that it allows, or 0
  bool log_concave = true;   // the likelihood, in the coefficients
  bool heavy_tails = false;  // the family is the Student t

  // The model has a sigma, and so few rows that the density is highest where that is far too small.
  bool few_rows = false;

  // Where a coefficient that must be positive starts.
  double small_coefficient() const { return spread / 100; }
};

}  // namespace bayesgpu
