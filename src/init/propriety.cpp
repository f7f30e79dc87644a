#include "init/propriety.h"

#include <cmath>

#include "init/newton.h"

namespace bayesgpu {
namespace {

constexpr int kLeaps = 4;
constexpr double kLeap = 100;  // in standard deviations; a Gaussian falls by 5,000
constexpr double kFall = 1;

// The direction of least curvature that `start` has a part in, by inverse iteration.
Vector softest_direction(const Factor& factor, const Vector& start, double sign) {
  Matrix way(start);
  for (int i = 0; i < 3; ++i) {
    factor.solve(way);
    factor.solve_transposed(way);
    const double length = sign * std::sqrt(dot(way.values(), way.values()));
    for (size_t j = 0; j < way.rows(); ++j) way(j, 0) /= length;
  }
  return way.values();
}

}  // namespace

// Under separation Newton's method walks off along a ridge until its steps gain next to nothing. So
// this leaps along the next step, straight away from zero, and where the curvature is least. One
// wild value can also make a ridge, but the curvature at its far end is then the other rows', and
// the next leap falls.
bool is_endless(CurvedDensity& density, Mode mode) {
  const size_t dimension = density.dimension();
  for (int leap = 0; leap < kLeaps && std::isfinite(mode.factor->log_determinant()); ++leap) {
    Evaluation here(Want::kGradient, Matrix(mode.point));
    density.evaluate(here);
    const Vector step = newton_step(density, mode, here.gradients).change.values();
    const Vector ways[] = {step, mode.point, softest_direction(*mode.factor, mode.point, 1),
                           softest_direction(*mode.factor, mode.point, -1)};
    Evaluation ends(Want::kValue, dimension, std::size(ways));
    for (size_t p = 0; p < ends.count(); ++p) {
      const Vector whitened = mode.factor->multiply_transposed(ways[p]);
      const double length = kLeap / std::sqrt(dot(whitened, whitened));
      for (size_t j = 0; j < dimension; ++j)
        ends.points(j, p) = mode.point[j] + length * ways[p][j];
    }
    density.evaluate(ends);
    size_t best = 0;
    while (best < ends.count() && !(ends.values[best] > mode.log_density - kFall)) ++best;
    if (best == ends.count()) return false;
    mode.point = ends.points.copy_of_column(best);
    mode.log_density = ends.values[best];
    mode.factor = density.curvature(mode.point);
  }
  return true;
}

}  // namespace bayesgpu
