#include "init/constraints.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "init/feasible.h"
#include "init/newton.h"

namespace bayesgpu {
namespace {

constexpr size_t kMaxBarriers = 200;
constexpr double kTouching = 1e-6;  // the share of its first slack that a constraint has left
constexpr double kRetreat = 0.01;   // the share of the way back to the start
constexpr size_t kMaxCandidates = 2000;
constexpr size_t kMaxConstraints = 256;
constexpr size_t kMaxConstraintValues = size_t{1} << 22;
constexpr double kReach = 12;  // in standard deviations

Vector natural_of(const Posterior& posterior, Vector point) {
  posterior.parameters().to_natural(point.data());
  return point;
}

bool is_same(const Constraint& a, const Constraint& b) {
  return a.offset == b.offset && a.normal == b.normal;
}

// Rows with no counts have a slope and no curvature, so Newton's method may not move along a
// direction that ends at a constraint. This gives a point far along it, uphill.
Vector far_along_flat_direction(Posterior& posterior, const Mode& mode) {
  Evaluation here(Want::kGradient, Matrix(mode.point));
  posterior.evaluate(here);
  Vector way = here.gradients.values();
  Matrix curved(mode.factor->multiply_transposed(way));
  mode.factor->solve_transposed(curved);
  for (size_t j = 0; j < way.size(); ++j) way[j] -= curved(j, 0);
  const double length = std::sqrt((1 + dot(mode.point, mode.point)) / dot(way, way)) / kTouching;
  const double distance = std::copysign(length, dot(way, here.gradients.values()));
  for (size_t j = 0; j < way.size(); ++j) way[j] = mode.point[j] + distance * way[j];
  return way;
}

}  // namespace

Mode find_barrier_mode(Posterior& posterior, LogBarrier& likelihood, Rows& rows, double side,
                       const Vector& start) {
  Mode mode = find_mode(posterior, start);
  while (likelihood.constraints().size() < kMaxBarriers) {
    const bool singular = !std::isfinite(mode.factor->log_determinant());
    if (mode.converged && !singular) break;
    const Vector natural =
        natural_of(posterior, singular ? far_along_flat_direction(posterior, mode) : mode.point);
    Constraint constraint = rows.constraints(side, natural, 1).front();
    const double first_slack = constraint.slack(natural_of(posterior, start).data());
    if (!(constraint.slack(natural.data()) < kTouching * first_slack)) break;
    likelihood.add(std::move(constraint));
    Vector way = mode.point;
    for (size_t j = 0; j < way.size(); ++j) way[j] = (1 - kRetreat) * (way[j] - start[j]);
    mode = find_mode(posterior,
                     feasible_sums(posterior, Matrix(start), Matrix(std::move(way))).values());
  }
  return mode;
}

std::vector<Constraint> constraints_in_reach(const Posterior& posterior,
                                             const LogBarrier& likelihood, Rows& rows, double side,
                                             const Mode& mode) {
  const std::vector<size_t>& logarithms = posterior.parameters().logarithms();
  if (!logarithms.empty() && logarithms.front() < rows.extent().shape.columns) return {};
  const size_t count = std::min(kMaxCandidates, ceil_div(kMaxConstraintValues, mode.point.size()));
  std::vector<Constraint> candidates = rows.constraints(side, mode.point, count);
  candidates.insert(candidates.end(), likelihood.constraints().begin(),
                    likelihood.constraints().end());

  // With normals of unit length, an offset is a distance.
  std::vector<Constraint> constraints;
  for (const Constraint& constraint : candidates) {
    Matrix normal(constraint.normal);
    mode.factor->solve(normal);
    const double length = std::sqrt(dot(normal.values(), normal.values()));
    Constraint whitened{normal.values(), constraint.slack(mode.point.data()) / length};
    for (double& entry : whitened.normal) entry /= length;
    if (whitened.offset < kReach) constraints.push_back(std::move(whitened));
    posterior.workers().check_interrupt();
  }
  std::stable_sort(constraints.begin(), constraints.end(),
                   [](const Constraint& a, const Constraint& b) { return a.offset < b.offset; });
  constraints.erase(std::unique(constraints.begin(), constraints.end(), is_same),
                    constraints.end());
  constraints.resize(std::min(constraints.size(), kMaxConstraints));
  return constraints;
}

}  // namespace bayesgpu
