#include "sampler/nuts/reflection.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bayesgpu {
namespace {

constexpr int kMaxBounces = 100;

void reflect(Vector& momentum, const Vector& inverse_metric, const Vector& normal) {
  double along = 0;
  double length = 0;
  for (size_t j = 0; j < normal.size(); ++j) {
    along += normal[j] * inverse_metric[j] * momentum[j];
    length += normal[j] * inverse_metric[j] * normal[j];
  }
  for (size_t j = 0; j < normal.size(); ++j) momentum[j] -= 2 * along / length * normal[j];
}

}  // namespace

void drift(Vector& position, Vector& momentum, const Vector& inverse_metric, double time,
           const std::vector<Constraint>& constraints) {
  Vector path(position.size());
  for (int bounces = 0; bounces <= kMaxBounces; ++bounces) {
    for (size_t j = 0; j < path.size(); ++j) path[j] = time * inverse_metric[j] * momentum[j];
    double share = 1;
    const Constraint* met = nullptr;
    for (const Constraint& constraint : constraints) {
      const double approach = -dot(constraint.normal, path);
      if (!(approach > 0)) continue;
      const double reached = std::max(constraint.slack(position.data()), 0.0) / approach;
      if (reached < share) {
        share = reached;
        met = &constraint;
      }
    }
    for (size_t j = 0; j < path.size(); ++j) position[j] += share * path[j];
    if (met == nullptr) return;
    reflect(momentum, inverse_metric, met->normal);
    time *= 1 - share;
  }
  std::fill(position.begin(), position.end(), std::numeric_limits<double>::quiet_NaN());
}

}  // namespace bayesgpu
