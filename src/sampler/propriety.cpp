#include "sampler/propriety.h"

#include <algorithm>
#include <cmath>

#include "sampler/newton.h"

namespace bayesgpu {
namespace {

constexpr int kLeaps = 6;
constexpr double kLeap = 100;  // in standard deviations; a Gaussian falls by 5,000
constexpr double kFall = 1;

Vector without_small_entries(Vector way) {
  double largest = 0;
  for (const double entry : way) largest = std::max(largest, std::abs(entry));
  for (double& entry : way) entry = std::abs(entry) < largest / 1000 ? 0 : entry;
  return way;
}

}  // namespace

// Under separation Newton's method walks off along a ridge until its steps gain next to nothing. So
// this leaps along the next step, and straight away from zero. One wild value can also make a
// ridge, but the curvature at its far end is then the other rows', and the next leap falls.
bool is_endless(CurvedDensity& density, Mode mode) {
  const size_t dimension = density.dimension();
  for (int leap = 0; leap < kLeaps && std::isfinite(mode.factor->log_determinant()); ++leap) {
    Evaluation here(Want::kGradient, Matrix(mode.point));
    density.evaluate(here);
    const Vector step = newton_step(density, mode, here.gradients).change.values();
    const Vector ways[] = {step, without_small_entries(step), mode.point};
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
