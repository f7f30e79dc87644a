#include "sampler/newton.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr int kMaxSteps = 100;
constexpr int kMaxConjugateSteps = 100;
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
  return {evaluation.points.copy_of_column(p), Matrix(evaluation.gradients.copy_of_column(p)),
          evaluation.values[p]};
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

// Solves curvature * step = gradient in whitened coordinates, until a tenth of the gradient is left
// or the curvature turns out not to be positive.
Vector conjugate_gradients(Whitened& whitened, const Vector& gradient) {
  Vector step(gradient.size());
  Vector residual = gradient;
  Vector direction = gradient;
  double left = dot(residual, residual);
  const double enough = left / 100;
  for (int i = 0; i < kMaxConjugateSteps && left > enough; ++i) {
    const double length = std::sqrt(dot(direction, direction));
    Vector unit = direction;
    for (double& entry : unit) entry /= length;
    const Vector product = whitened.curvature_times(unit);
    const double bend = dot(unit, product);
    if (!(bend > 0) || !std::isfinite(bend)) return i == 0 ? gradient : step;
    const double distance = left / (length * bend);
    for (size_t j = 0; j < step.size(); ++j) {
      step[j] += distance * unit[j];
      residual[j] -= distance * product[j];
    }
    const double before = std::exchange(left, dot(residual, residual));
    for (size_t j = 0; j < step.size(); ++j)
      direction[j] = residual[j] + left / before * direction[j];
  }
  return step;
}

}  // namespace

NewtonStep newton_step(Density& density, const Mode& here, Matrix gradient) {
  here.factor->solve(gradient);
  Whitened whitened(density, here);
  Matrix step =
      here.factor->is_dense() ? gradient : Matrix(conjugate_gradients(whitened, gradient.values()));
  const double distance = std::sqrt(std::abs(dot(step.values(), gradient.values())));
  here.factor->solve_transposed(step);
  return {std::move(step), distance};
}

Mode find_mode(CurvedDensity& density, Vector start) {
  Evaluation first(Want::kGradient, Matrix(std::move(start)));
  density.evaluate(first);
  Point current = point_at(first, 0);
  if (!std::isfinite(current.value)) {
    throw ModelError("The log density is not finite where the search for the mode starts.");
  }

  for (int steps = 0;; ++steps) {
    Mode here{current.position, density.curvature(current.position), current.value, false};
    const NewtonStep step = newton_step(density, here, current.gradient);
    std::optional<Point> next;
    if (step.distance > kConverged && steps < kMaxSteps)
      next = line_search(density, current, step.change);
    if (!next) {
      here.converged = step.distance < kNearEnough;
      return here;
    }
    current = std::move(*next);
  }
}

}  // namespace bayesgpu
