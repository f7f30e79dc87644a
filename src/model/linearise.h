// The pooling of a hierarchical posterior, from the likelihood's slopes around one point.
#pragma once

#include <algorithm>
#include <cmath>

#include "model/pooled.h"

namespace bayesgpu {

// Minus the Hessian times the vector that is `step` in these places, over `step`.
template <class Function>
Vector bend_along(Function& function, const Vector& point, const std::vector<size_t>& places,
                  double step) {
  Evaluation sides(Want::kGradient, point.size(), 2);
  for (size_t p = 0; p < 2; ++p) {
    std::copy(point.begin(), point.end(), sides.points.column(p));
    for (const size_t j : places) sides.points(j, p) += p == 0 ? -step : step;
  }
  function.evaluate(sides);
  Vector bend(point.size());
  for (size_t j = 0; j < bend.size(); ++j) {
    const double difference = (sides.gradients(j, 0) - sides.gradients(j, 1)) / (2 * step);
    bend[j] = std::isfinite(difference) ? difference : 0;
  }
  return bend;
}

// `spread` is a large change in the linear predictor.
Pooling linearise(Posterior& posterior, const Vector& point, double spread);

// Of the curvature in each natural coefficient, and never negative.
Vector likelihood_diagonal(Posterior& posterior, const Vector& point);

}  // namespace bayesgpu
