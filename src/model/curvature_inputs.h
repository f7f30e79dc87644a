// What both forms of a posterior's curvature are made from.
#pragma once

#include <vector>

#include "model/posterior.h"

namespace bayesgpu {

struct CurvatureInputs {
  CurvatureInputs(Posterior& whole, const Vector& at, bool hold_auxiliaries);

  // The likelihood's, in the natural coefficients.
  Matrix likelihood_curvature(Want want, RowCurvature kind) const;

  // The vector v whose v v' is what the prior of an intercept or a threshold adds.
  Vector anchor_row(const Parameters::Anchor& anchor) const;

  Posterior& posterior;
  const Vector& point;
  Vector natural;
  size_t moving;  // the parameters from this one on are held

  // For each coordinate, the root of what its own prior and its transform add to the diagonal.
  Vector own_roots;
};

// Minus the Hessian times the sum of the unit vectors at `places`, by a central difference of the
// gradient.
template <class Function>
Vector gradient_difference(Function& function, const Vector& point,
                           const std::vector<size_t>& places, double step) {
  Evaluation sides(Want::kGradient, point.size(), 2);
  for (size_t p = 0; p < 2; ++p) {
    std::copy(point.begin(), point.end(), sides.points.column(p));
    for (const size_t j : places) sides.points(j, p) += p == 0 ? -step : step;
  }
  function.evaluate(sides);
  Vector bend(point.size());
  for (size_t j = 0; j < bend.size(); ++j) {
    bend[j] = (sides.gradients(j, 0) - sides.gradients(j, 1)) / (2 * step);
  }
  return bend;
}

// Minus the Hessian's columns at `indices`.
template <class Function>
Matrix gradient_differences(Function& function, const Vector& point,
                            const std::vector<size_t>& indices, const Vector& steps) {
  Matrix columns(point.size(), indices.size());
  for (size_t c = 0; c < indices.size(); ++c) {
    const Vector bend = gradient_difference(function, point, {indices[c]}, steps[c]);
    std::copy(bend.begin(), bend.end(), columns.column(c));
  }
  return columns;
}

}  // namespace bayesgpu
