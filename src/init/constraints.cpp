#include "init/constraints.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "init/feasible.h"
#include "init/newton.h"

namespace bayesgpu {
namespace {

constexpr size_t kMaxCushions = 200;
constexpr double kTouching = 1e-6;  // the share of its first slack that a wall has left
constexpr double kRetreat = 0.01;   // the share of the way back to the start
constexpr size_t kMaxCandidates = 2000;
constexpr size_t kMaxWalls = 256;
constexpr size_t kMaxWallValues = size_t{1} << 22;
constexpr double kReach = 12;  // in standard deviations

Vector natural_of(const Posterior& posterior, Vector point) {
  posterior.parameters().to_natural(point.data());
  return point;
}

bool is_same(const Wall& a, const Wall& b) { return a.offset == b.offset && a.normal == b.normal; }

// Rows with no counts have a slope and no curvature, so Newton's method may not move along a
// direction that ends at a wall. This gives a point far along it, uphill.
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

Mode find_cushioned_mode(Posterior& posterior, Cushioned& likelihood, Rows& rows, double side,
                         const Vector& start) {
  Mode mode = find_mode(posterior, start);
  while (likelihood.walls().size() < kMaxCushions) {
    const bool singular = !std::isfinite(mode.factor->log_determinant());
    if (mode.converged && !singular) break;
    const Vector natural =
        natural_of(posterior, singular ? far_along_flat_direction(posterior, mode) : mode.point);
    Wall wall = rows.walls(side, natural, 1).front();
    const double first_slack = wall.slack(natural_of(posterior, start).data());
    if (!(wall.slack(natural.data()) < kTouching * first_slack)) break;
    likelihood.add(std::move(wall));
    Vector way = mode.point;
    for (size_t j = 0; j < way.size(); ++j) way[j] = (1 - kRetreat) * (way[j] - start[j]);
    mode = find_mode(posterior,
                     feasible_sums(posterior, Matrix(start), Matrix(std::move(way))).values());
  }
  return mode;
}

std::vector<Wall> walls_in_reach(const Posterior& posterior, const Cushioned& likelihood,
                                 Rows& rows, double side, const Mode& mode) {
  const std::vector<size_t>& logarithms = posterior.parameters().logarithms();
  if (!logarithms.empty() && logarithms.front() < rows.extent().shape.columns) return {};
  const size_t count = std::min(kMaxCandidates, ceil_div(kMaxWallValues, mode.point.size()));
  std::vector<Wall> candidates = rows.walls(side, mode.point, count);
  candidates.insert(candidates.end(), likelihood.walls().begin(), likelihood.walls().end());

  // With normals of unit length, an offset is a distance.
  std::vector<Wall> walls;
  for (const Wall& wall : candidates) {
    Matrix normal(wall.normal);
    mode.factor->solve(normal);
    const double length = std::sqrt(dot(normal.values(), normal.values()));
    Wall whitened{normal.values(), wall.slack(mode.point.data()) / length};
    for (double& entry : whitened.normal) entry /= length;
    if (whitened.offset < kReach) walls.push_back(std::move(whitened));
    posterior.workers().check_interrupt();
  }
  std::stable_sort(walls.begin(), walls.end(),
                   [](const Wall& a, const Wall& b) { return a.offset < b.offset; });
  walls.erase(std::unique(walls.begin(), walls.end(), is_same), walls.end());
  walls.resize(std::min(walls.size(), kMaxWalls));
  return walls;
}

}  // namespace bayesgpu
