#include "init/propriety.h"

#include <algorithm>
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

// Moving along a set leaves the mean row's linear predictor alone, and so any prior that is on it.
bool is_flat_along(const std::vector<size_t>& collinear, const Model& model) {
  const auto is_flat = [&](size_t j) {
    return model.priors[j].distribution == Distribution::kFlat;
  };
  const bool centred =
      std::any_of(model.prior_at.begin(), model.prior_at.end(), [](double x) { return x != 0; });
  if (!model.hierarchy.empty() || (model.ordinal && !centred)) return false;
  for (size_t first = 0; first < model.shape.coefficients(); first += model.shape.columns) {
    if (model.intercept && !centred && !is_flat(first)) continue;
    const auto is_free = [&](size_t j) {
      return (model.intercept && j == 0) || is_flat(first + j);
    };
    if (std::all_of(collinear.begin(), collinear.end(), is_free)) return true;
  }
  return false;
}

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
