#include "sampler/propriety.h"

#include <cmath>

#include "sampler/newton.h"

namespace bayesgpu {
namespace {

constexpr int kLeaps = 6;
constexpr double kLeap = 100;  // in standard deviations; a Gaussian falls by 5,000
constexpr double kFall = 1;

}  // namespace

// Under separation Newton's method walks off along a ridge until its steps gain next to nothing. So
// this leaps along the next step, and straight away from zero. One wild value can also make a
// ridge, but the curvature at its far end is then the other rows', and the next leap falls.
bool is_endless(CurvedDensity& density, Mode mode) {
  const size_t dimension = density.dimension();
  for (int leap = 0; leap < kLeaps && std::isfinite(mode.factor->log_determinant()); ++leap) {
    Evaluation here(Want::kGradient, Matrix(mode.point));
    density.evaluate(here);
    const Vector ways[] = {newton_step(density, mode, here.gradients).change.values(), mode.point};
    Evaluation ends(Want::kValue, dimension, 2);
    for (size_t p = 0; p < 2; ++p) {
      const Vector whitened = mode.factor->multiply_transposed(ways[p]);
      const double length = kLeap / std::sqrt(dot(whitened, whitened));
      for (size_t j = 0; j < dimension; ++j) ends.points(j, p) = mode.point[j] + length * ways[p][j];
    }
    density.evaluate(ends);
    const size_t best = ends.values[0] > mode.log_density - kFall ? 0 : 1;
    if (!(ends.values[best] > mode.log_density - kFall)) return false;
    mode.point = ends.points.copy_of_column(best);
    mode.log_density = ends.values[best];
    mode.factor = density.curvature(mode.point);
  }
  return true;
}

}  // namespace bayesgpu
