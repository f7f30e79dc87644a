// The pooling of a hierarchical posterior, from the likelihood's slopes around one point.
#pragma once

#include <cmath>

#include "model/curvature_inputs.h"
#include "multilevel/pooled.h"

namespace bayesgpu {

// As gradient_difference(), with 0 for what is not finite.
template <class Function>
Vector bend_along(Function& function, const Vector& point, const std::vector<size_t>& places,
                  double step) {
  Vector bend = gradient_difference(function, point, places, step);
  for (double& entry : bend) entry = std::isfinite(entry) ? entry : 0;
  return bend;
}

// `spread` is a large change in the linear predictor.
Pooling linearise(Posterior& posterior, const Vector& point, double spread);

// Of the curvature in each natural coefficient, and never negative.
Vector likelihood_diagonal(Posterior& posterior, const Vector& point);

}  // namespace bayesgpu
