#include "sampler/newton.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr int kMaxSteps = 100;
constexpr int kMaxHalvings = 60;
constexpr size_t kLengthsAtOnce = 4;  // a pass over the rows costs the same for four points as one

// Distances from the mode, in posterior standard deviations.
constexpr double kConverged = 0.01;
constexpr double kNearEnough = 0.5;  // where rounding can hide a step's gain

struct Point {
  Vector position;
  Matrix gradient;
  double value;
};

Point point_at(const Evaluation& evaluation, size_t p) {
  const size_t dimension = evaluation.points.rows();
  const double* position = evaluation.points.column(p);
  Point point{Vector(position, position + dimension), Matrix(dimension, 1), evaluation.values[p]};
  std::copy_n(evaluation.gradients.column(p), dimension, point.gradient.column(0));
  return point;
}

// The best of the step and its halves, or nothing if none improves on `from`.
std::optional<Point> line_search(Density& density, const Point& from, const Matrix& step) {
  Evaluation trials(Want::kGradient, step.rows(), kLengthsAtOnce);
  for (int halvings = 0; halvings < kMaxHalvings;) {
    for (size_t p = 0; p < kLengthsAtOnce; ++p, ++halvings) {
      for (size_t j = 0; j < step.rows(); ++j) {
        trials.points(j, p) = from.position[j] + std::ldexp(step(j, 0), -halvings);
      }
    }
    density.evaluate(trials);
    std::optional<Point> best;
    for (size_t p = 0; p < kLengthsAtOnce; ++p) {
      const double value = trials.values[p];
      if (std::isfinite(value) && value > (best ? best->value : from.value)) {
        best = point_at(trials, p);
      }
    }
    if (best) return best;
  }
  return std::nullopt;
}

}  // namespace

Mode find_mode(CurvedDensity& density, Vector start) {
  Evaluation first(Want::kGradient, Matrix(std::move(start)));
  density.evaluate(first);
  Point current = point_at(first, 0);
  if (!std::isfinite(current.value)) {
    throw ModelError("The log density is not finite where the search for the mode starts.");
  }

  for (int steps = 0;; ++steps) {
    Cholesky factor = density.curvature(current.position);
    Matrix step = current.gradient;
    factor.solve(step);
    const Vector& whitened = step.values();
    const double distance =
        std::sqrt(std::inner_product(whitened.begin(), whitened.end(), whitened.begin(), 0.0));
    std::optional<Point> next;
    if (distance > kConverged && steps < kMaxSteps) {
      factor.solve_transposed(step);
      next = line_search(density, current, step);
    }
    if (!next)
      return {std::move(current.position), std::move(factor), current.value,
              distance < kNearEnough};
    current = std::move(*next);
  }
}

}  // namespace bayesgpu
