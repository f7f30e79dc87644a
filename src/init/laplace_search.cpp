#include "init/laplace_search.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "support/eigen_system.h"

namespace bayesgpu {
namespace {

constexpr size_t kMaxScales = 60;
constexpr int kMaxLaplaceRounds = 60;
constexpr int kRoundsWithHeldScales = 2;
constexpr double kSettledMarginal = 0.02;  // in log density
constexpr double kScaleStep = 0.005;       // of the differences

// A logarithm whose sd may be zero has a tail in which the curvature vanishes.
constexpr double kLeastScaleCurvature = 0.25;

Vector moved_by(Vector x, double factor, const Vector& step) {
  for (size_t k = 0; k < x.size(); ++k) x[k] += factor * step[k];
  return x;
}

struct MarginalShape {
  double value;
  Vector slopes;
  EigenSystem curvature;
};

MarginalShape shape_at(const Laplace& laplace, const Vector& scales, Workers& workers) {
  const size_t count = scales.size();
  std::vector<Vector> points{scales};
  for (size_t k = 0; k < 2 * count; ++k)
    points.emplace_back(scales)[k / 2] += k % 2 == 0 ? kScaleStep : -kScaleStep;
  for (size_t k = 0; k < count; ++k) {
    for (size_t j = 0; j < k; ++j) points.emplace_back(Vector(points[1 + 2 * k]))[j] += kScaleStep;
  }
  Vector rises = log_marginals(laplace, points, workers);
  const double value = rises[0];
  for (double& rise : rises) rise = std::isfinite(rise - value) ? rise - value : 0;
  Vector slopes(count);
  Matrix curvature(count, count);
  const double* pair = &rises[2 * count];
  for (size_t k = 0; k < count; ++k) {
    const double up = rises[1 + 2 * k];
    slopes[k] = (up - rises[2 + 2 * k]) / (2 * kScaleStep);
    curvature(k, k) = -(up + rises[2 + 2 * k]) / (kScaleStep * kScaleStep);
    for (size_t j = 0; j < k; ++j)
      curvature(k, j) = (up + rises[1 + 2 * j] - *++pair) / (kScaleStep * kScaleStep);
  }
  EigenSystem system = eigen_system(curvature);
  for (double& own : system.values) own = std::max(std::abs(own), kLeastScaleCurvature);
  return {value, std::move(slopes), std::move(system)};
}

// The best point on the way to `goal`, whose scales all of them have.
Vector best_on_the_way(Posterior& posterior, Vector from, const Vector& goal) {
  constexpr size_t kLengths = 3;
  constexpr int kMostHalvings = 30;
  for (const size_t j : scale_places(posterior.model())) from[j] = goal[j];
  const Vector step = moved_by(goal, -1, from);
  Evaluation trials(Want::kValue, from.size(), kLengths + 1);
  std::copy(from.begin(), from.end(), trials.points.column(kLengths));
  for (int halvings = 0; halvings < kMostHalvings;) {
    for (size_t p = 0; p < kLengths; ++p) {
      const Vector point = moved_by(from, std::ldexp(1.0, -halvings++), step);
      std::copy(point.begin(), point.end(), trials.points.column(p));
    }
    posterior.evaluate(trials);
    size_t best = kLengths;
    for (size_t p = 0; p < kLengths; ++p) {
      if (std::isfinite(trials.values[p]) && trials.values[p] >= trials.values[best]) best = p;
    }
    if (best < kLengths) return trials.points.copy_of_column(best);
  }
  return from;
}

}  // namespace

std::optional<Probes> laplace_probes(const Model& model, const Rows& rows) {
  if (model.hierarchy.horseshoe || model.hierarchy.hypers > kMaxScales) return std::nullopt;
  return plan_probes(model, rows.sample());
}

Vector log_marginals(const Laplace& laplace, const std::vector<Vector>& scales, Workers& workers) {
  std::vector<std::unique_ptr<Conditional>> conditionals(workers.size());
  Vector values(scales.size());
  workers.for_each(scales.size(), [&](size_t p, size_t worker) {
    if (!conditionals[worker]) conditionals[worker] = std::make_unique<Conditional>(laplace);
    values[p] = conditionals[worker]->move_to(scales[p]);
  });
  return values;
}

MarginalMode climb_marginal(const Laplace& laplace, Vector scales, int steps, Workers& workers) {
  const size_t count = scales.size();
  MarginalMode mode{std::move(scales), {}, 0};
  double gain = 1;
  while (steps-- > 0 && gain > kSettledMarginal / 4) {
    const MarginalShape shape = shape_at(laplace, mode.scales, workers);
    Vector step(count);
    mode.curvature.reset(count, count);
    for (size_t e = 0; e < count; ++e) {
      const Vector unit = shape.curvature.vectors.copy_of_column(e);
      const double bend = shape.curvature.values[e];
      step = moved_by(step, std::clamp(dot(unit, shape.slopes) / bend, -1.0, 1.0), unit);
      for (size_t i = 0; i < count * count; ++i)
        mode.curvature(i % count, i / count) += bend * unit[i % count] * unit[i / count];
    }
    std::vector<Vector> trials;
    for (const double length : {1.0, 0.5, 0.2, 0.05})
      trials.push_back(moved_by(mode.scales, length, step));
    const Vector values = log_marginals(laplace, trials, workers);
    gain = 0;
    for (size_t p = 0; p < trials.size(); ++p) {
      if (!(values[p] - shape.value > gain)) continue;
      gain = values[p] - shape.value;
      mode.scales = trials[p];
    }
    mode.gain += gain;
  }
  return mode;
}

bool climb_laplace(Posterior& posterior, const Rows& rows, double spread, Vector& point) {
  constexpr double kNear = 0.5;  // sds
  const std::optional<Probes> probes = laplace_probes(posterior.model(), rows);
  Vector here = point;
  for (int round = 0; probes && round < kMaxLaplaceRounds; ++round) {
    const Quadratic quadratic = measure_quadratic(posterior, *probes, Matrix(here), spread);
    const Laplace laplace(posterior, quadratic);
    if (!laplace.is_affordable()) return false;
    const bool held = round < kRoundsWithHeldScales;
    const MarginalMode mode =
        climb_marginal(laplace, laplace.scales_of(here.data()), held ? 0 : 2, posterior.workers());
    Conditional conditional(laplace);
    if (!std::isfinite(conditional.move_to(mode.scales))) return false;
    const Vector normals = conditional.to_normals(here);
    here = best_on_the_way(posterior, here, conditional.to_point(Vector(laplace.size())));
    if (!held && mode.gain < kSettledMarginal && dot(normals, normals) < kNear * kNear) {
      point = here;
      return true;
    }
  }
  return false;
}

}  // namespace bayesgpu
