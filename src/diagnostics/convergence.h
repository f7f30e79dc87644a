// Rank-normalised R-hat and effective sample sizes (Vehtari et al. 2021), as the posterior package
// defines them.
#pragma once

#include <vector>

#include "support/matrix.h"
#include "support/workers.h"

namespace bayesgpu {

// An array of iterations x chains x variables, laid out as R's.
struct DrawsView {
  const double* values;
  size_t iterations;
  size_t chains;
  size_t variables;
};

// A figure is NaN where the draws are too few, constant or not finite.
struct Convergence {
  double rhat;
  double ess_bulk;
  double ess_tail;
};

std::vector<Convergence> diagnose(const DrawsView& draws, Workers& workers);

}  // namespace bayesgpu
