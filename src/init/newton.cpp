#include "init/newton.h"

#include <algorithm>
#include <cmath>
#include <deque>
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

// What one step showed of the curvature.
struct Secant {
  Vector move;
  Vector fall;  // of the gradient
  double bend;  // their product
};

void add_scaled(Vector& to, double factor, const Vector& from) {
  for (size_t j = 0; j < to.size(); ++j) to[j] += factor * from[j];
}

// Nocedal's two loops (1980).
Vector secant_step(const std::deque<Secant>& secants, Vector step) {
  Vector shares(secants.size());
  for (size_t s = secants.size(); s-- > 0;) {
    shares[s] = dot(secants[s].move, step) / secants[s].bend;
    add_scaled(step, -shares[s], secants[s].fall);
  }
  for (size_t s = 0; s < secants.size(); ++s) {
    add_scaled(step, shares[s] - dot(secants[s].fall, step) / secants[s].bend, secants[s].move);
  }
  return step;
}

}  // namespace

Climb climb_from_zero(Density& density, const Vector& reach, int most_steps) {
  constexpr size_t kMemory = 10;
  Evaluation first(Want::kGradient, density.dimension(), 1);
  density.evaluate(first);
  Point current = point_at(first, 0);
  std::deque<Secant> secants;
  for (int steps = 0; steps < most_steps; ++steps) {
    const Vector& gradient = current.gradient.values();
    Vector step = secant_step(secants, gradient);
    if (dot(step, gradient) < kConverged * kConverged) break;
    double excess = 1;
    for (size_t j = 0; j < step.size(); ++j)
      excess = std::max(excess, std::abs(step[j]) / reach[j]);
    for (double& entry : step) entry /= excess;
    std::optional<Point> next = line_search(density, current, Matrix(std::move(step)));
    if (!next) break;
    Secant secant{next->position, gradient, 0};
    add_scaled(secant.move, -1, current.position);
    add_scaled(secant.fall, -1, next->gradient.values());
    secant.bend = dot(secant.move, secant.fall);
    if (secant.bend > 0) secants.push_back(std::move(secant));
    if (secants.size() > kMemory) secants.pop_front();
    current = std::move(*next);
  }
  return {std::move(current.position), current.value, current.value - first.values[0]};
}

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
