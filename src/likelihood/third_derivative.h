// Bounds on the third derivative of a row's log likelihood. docs/independence.md derives them.
#pragma once

#include <algorithm>
#include <cmath>

#include "likelihood/data.h"

namespace bayesgpu {

// The largest size that it has within `reach` of the linear predictor `eta`, for a weight of 1.
using ThirdDerivativeBound = double (*)(double eta, double reach);

// Null for a family that has none.
inline ThirdDerivativeBound third_derivative_bound(const Family& family) {
  if (family.composition) return nullptr;
  if (family.function() == "binomial_logit") {
    return
        [](double eta, double reach) { return std::min(0.09623, std::exp(reach - std::abs(eta))); };
  }
  if (family.function() == "binomial_probit") return [](double, double) { return 0.3; };
  if (family.function() == "poisson_log") {
    return [](double eta, double reach) { return std::exp(eta + reach); };
  }
  return nullptr;
}

}  // namespace bayesgpu
