#include "init/feasible.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bayesgpu {
namespace {

constexpr int kMaxShrinks = 60;

bool is_finite_at(const Evaluation& evaluation, size_t p) {
  const double* gradient = evaluation.gradients.column(p);
  return std::isfinite(evaluation.values[p]) &&
         std::all_of(gradient, gradient + evaluation.points.rows(),
                     [](double x) { return std::isfinite(x); });
}

}  // namespace

bool is_feasible(Density& density, const Vector& point) {
  Evaluation here(Want::kGradient, Matrix(point));
  density.evaluate(here);
  return is_finite_at(here, 0);
}

Matrix feasible_sums(Density& density, const Matrix& anchors, Matrix offsets) {
  Evaluation sums(Want::kGradient, anchors);
  for (int shrinks = 0; shrinks <= kMaxShrinks; ++shrinks) {
    sums.points = anchors;
    sums.points += offsets;
    density.evaluate(sums);
    bool done = true;
    for (size_t p = 0; p < sums.count(); ++p) {
      if (is_finite_at(sums, p)) continue;
      done = false;
      // An anchor may lie on a boundary, where only one side is allowed.
      const double factor = shrinks + 1 < kMaxShrinks ? -0.5 : 0;
      for (size_t j = 0; j < anchors.rows(); ++j) offsets(j, p) *= factor;
    }
    if (done) break;
  }
  return std::move(sums.points);
}

}  // namespace bayesgpu
