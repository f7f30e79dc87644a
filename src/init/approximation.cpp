#include "init/approximation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "init/newton.h"
#include "model/low_rank.h"
#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr size_t kManyCoordinates = 100;
constexpr int kMaxRestarts = 10;
constexpr double kWorthwhileGain = 0.01;  // in log density; a converged search leaves far less
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The root mean square of `value(p)` over the pilot, about its mean if `centred`.
template <class Value>
double spread(Value value, bool centred) {
  double sum = 0;
  double squares = 0;
  for (size_t p = 0; p < kPilotPoints; ++p) {
    sum += value(p);
    squares += value(p) * value(p);
  }
  return std::sqrt(std::max(squares - (centred ? sum * sum / kPilotPoints : 0), 0.0) /
                   kPilotPoints);
}

// Among many coordinates, small ties add up to errors that no diagonal metric mends, and push an
// intercept's mean off its mode. While those are moderate, only a wrong scale counts.
double gaussian_misfit(const Evaluation& pilot) {
  const auto is_finite = [](double x) { return std::isfinite(x * x); };
  const Vector& gradients = pilot.gradients.values();
  if (!std::all_of(pilot.values.begin(), pilot.values.end(), is_finite) ||
      !std::all_of(gradients.begin(), gradients.end(), is_finite)) {
    return kInfinity;
  }
  const bool many = pilot.points.rows() >= kManyCoordinates;
  double worst_error = 0;
  double worst_scale = 0;
  for (size_t j = 0; j < pilot.points.rows(); ++j) {
    const auto z = [&](size_t p) { return pilot.points(j, p); };
    const auto slope = [&](size_t p) { return pilot.gradients(j, p); };
    const double error = spread([&](size_t p) { return slope(p) + z(p); }, many);
    worst_error = std::max(worst_error, error);
    worst_scale =
        std::max(worst_scale, std::abs(std::log(spread(slope, true) / spread(z, true))) / 2);
  }
  return many && worst_error < kRoughlyGaussian ? worst_scale : worst_error;
}

size_t highest(const Vector& values) {
  size_t best = 0;
  for (size_t p = 1; p < values.size(); ++p) {
    if (values[p] > values[best] || std::isnan(values[best])) best = p;
  }
  return best;
}

// Many Newton steps at once. Where Newton has stalled, that loses nothing.
std::optional<Mode> climb_past_stall(CurvedDensity& density, const Mode& mode) {
  constexpr double kSteps = 200;
  Evaluation here(Want::kGradient, Matrix(mode.point));
  density.evaluate(here);
  const NewtonStep step = newton_step(density, mode, here.gradients);
  for (size_t j = 0; j < mode.point.size(); ++j) here.points(j, 0) += kSteps * step.change(j, 0);
  density.evaluate(here);
  if (!(here.values[0] > mode.log_density - kWorthwhileGain)) return std::nullopt;
  return find_mode(density, here.points.values());
}

std::optional<Mode> higher_mode(CurvedDensity& density, const Mode& mode, Vector best_point) {
  const auto gains = [&](const std::optional<Mode>& other) {
    return other && other->log_density > mode.log_density + kWorthwhileGain;
  };
  std::optional<Mode> other = find_mode(density, std::move(best_point));
  if (!gains(other)) other = climb_past_stall(density, mode);
  return gains(other) ? other : std::nullopt;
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

// A row with a wild value can hold nearly all the curvature while its pull fades exponentially, and
// there Newton stalls as if at the mode. The pilot shows it, and its best point may be clear of
// that row.
Approximation approximate(CurvedDensity& density, Mode mode, uint32_t seed) {
  const size_t dimension = density.dimension();
  Evaluation pilot(Want::kGradient, pilot_points(dimension, seed));
  for (int restarts = 0;; ++restarts) {
    Whitened whitened(density, mode);
    if (!mode.factor->is_dense()) mode.factor = with_extreme_directions(whitened);
    whitened.evaluate(pilot);
    Matrix points = pilot.points;
    whitened.unwhiten(points);
    const double misfit = mode.converged ? gaussian_misfit(pilot) : kInfinity;

    const size_t best = highest(pilot.values);
    if (misfit >= kRoughlyGaussian && restarts < kMaxRestarts &&
        std::isfinite(pilot.values[best])) {
      if (auto other = higher_mode(density, mode, points.copy_of_column(best))) {
        mode = std::move(*other);
        continue;
      }
    }
    pilot.gradients += pilot.points;
    return {std::move(mode), std::move(points), std::move(pilot.gradients), misfit};
  }
}

}  // namespace bayesgpu
