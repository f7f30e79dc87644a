#include "sampler/warmup.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr uint32_t kPilotPoints = 32;

constexpr double kNearlyGaussian = 0.1;
constexpr double kRoughlyGaussian = 0.5;
constexpr uint32_t kShortWarmup = 100;
constexpr uint32_t kMediumWarmup = 300;
constexpr uint32_t kFullWarmup = 1000;

// Stan's schedule: a stretch to reach the posterior, windows that double, a stretch for the step.
std::vector<uint32_t> window_bounds(uint32_t iterations) {
  if (iterations < 20) return {};
  const uint32_t start = std::min<uint32_t>(75, iterations / 7);
  const uint32_t end = iterations - std::min<uint32_t>(100, iterations / 3);
  std::vector<uint32_t> bounds{start};
  // A window takes the rest too if the next would not fit.
  for (uint64_t length = 25; bounds.back() + 3 * length <= end; length *= 2) {
    bounds.push_back(bounds.back() + static_cast<uint32_t>(length));
  }
  bounds.push_back(end);
  return bounds;
}

}  // namespace

Matrix pilot_points(size_t dimension, uint32_t seed) {
  Matrix points(dimension, kPilotPoints);
  for (uint32_t p = 0; p < kPilotPoints; ++p) {
    const Random random{seed, 0, p};
    for (size_t j = 0; j < dimension; ++j) points(j, p) = random.normal(Purpose::kPilot, j);
  }
  return points;
}

double gaussian_misfit(Density& whitened, const Matrix& points) {
  Evaluation pilot(Want::kGradient, points);
  whitened.evaluate(pilot);
  double worst = 0;
  for (size_t j = 0; j < points.rows(); ++j) {
    double squares = 0;
    for (size_t p = 0; p < pilot.count(); ++p) {
      const double error = pilot.gradients(j, p) + points(j, p);
      if (!std::isfinite(error + pilot.values[p])) return std::numeric_limits<double>::infinity();
      squares += error * error;
    }
    worst = std::max(worst, squares);
  }
  return std::sqrt(worst / static_cast<double>(pilot.count()));
}

Warmup plan_warmup(double misfit, std::optional<uint32_t> iterations) {
  if (misfit < kNearlyGaussian) return {iterations.value_or(kShortWarmup), {}};
  const uint32_t length =
      iterations.value_or(misfit < kRoughlyGaussian ? kMediumWarmup : kFullWarmup);
  return {length, window_bounds(length)};
}

}  // namespace bayesgpu
