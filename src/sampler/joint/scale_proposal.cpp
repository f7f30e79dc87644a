#include "sampler/joint/scale_proposal.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/cholesky.h"

namespace bayesgpu {
namespace {

constexpr double kProfileDepth = 12;  // in log density
constexpr int kMaxProfileKnots = 14;  // to each side
constexpr double kFlattening = 0.85;  // a profile is narrower than a marginal

void add_along(Vector& x, double distance, const Vector& axis) {
  for (size_t k = 0; k < x.size(); ++k) x[k] += distance * axis[k];
}

// Each side is followed until the density is negligible.
Profile profile_along(const Laplace& laplace, const Vector& centre, const Vector& axis) {
  Conditional conditional(laplace);
  const double top = conditional.move_to(centre);
  double longest = 1;
  for (const double change : axis) longest = std::max(longest, std::abs(change));
  Profile profile{{0}, {0}, {0}};
  for (const double side : {-1.0, 1.0}) {
    double step = 0.6 / longest;
    double place = 0;
    double height = 0;
    for (int knot = 0; knot < kMaxProfileKnots && height > -kProfileDepth; ++knot) {
      Vector scales = centre;
      add_along(scales, place += side * step, axis);
      step *= 1.2;
      const double rise = conditional.move_to(scales) - top;
      height = std::isfinite(rise) ? std::clamp(rise, -3 * kProfileDepth, 3.0) : -3 * kProfileDepth;
      profile.knots.insert(side < 0 ? profile.knots.begin() : profile.knots.end(), place);
      profile.heights.insert(side < 0 ? profile.heights.begin() : profile.heights.end(),
                             kFlattening * height);
    }
  }
  for (size_t k = 1; k < profile.knots.size(); ++k) {
    const double rise = profile.heights[k] - profile.heights[k - 1];
    profile.masses.push_back(profile.masses.back() + (profile.knots[k] - profile.knots[k - 1]) *
                                                         std::exp(profile.heights[k - 1]) *
                                                         (rise != 0 ? std::expm1(rise) / rise : 1));
  }
  return profile;
}

// For where the axes mislead: a walk of one scale or, as if two were sds of which the data tells
// only the variances' sum, of their ratio with that sum held. Both are symmetric.
void walk_off_axes(RandomStream& stream, Vector& scales) {
  const auto pick = [&]() -> double& {
    return scales[static_cast<size_t>(stream.uniform() * static_cast<double>(scales.size()))];
  };
  double& one = pick();
  double& other = pick();
  const double step = 2 * stream.normal();
  const double before = std::hypot(std::exp(one), std::exp(other));
  one += step;
  if (&one == &other) return;
  const double excess = std::log(std::hypot(std::exp(one), std::exp(other)) / before);
  one -= excess;
  other -= excess;
}

// From 1, the piece that ends at the first of `ends` above x.
size_t piece_of(const Vector& ends, double x) {
  return static_cast<size_t>(std::upper_bound(ends.begin() + 1, ends.end() - 1, x) - ends.begin());
}

}  // namespace

double Profile::log_density(double x) const {
  if (x < knots.front() || x > knots.back()) return -std::numeric_limits<double>::infinity();
  const size_t k = piece_of(knots, x);
  return heights[k - 1] +
         (heights[k] - heights[k - 1]) * (x - knots[k - 1]) / (knots[k] - knots[k - 1]);
}

double Profile::quantile(double share) const {
  const size_t k = piece_of(masses, share * masses.back());
  const double within = (share * masses.back() - masses[k - 1]) / (masses[k] - masses[k - 1]);
  const double rise = heights[k] - heights[k - 1];
  return knots[k - 1] + (knots[k] - knots[k - 1]) *
                            (rise != 0 ? std::log1p(within * std::expm1(rise)) / rise : within);
}

// Which axes move does not depend on the scales. Beyond a profile's end, only the walk moves them.
double ScaleProposal::propose(bool local, RandomStream& stream, Vector& scales) const {
  if (local && stream.uniform() < 0.5) {
    walk_off_axes(stream, scales);
    return 0;
  }
  const auto count = static_cast<double>(axes.size());
  const auto sure = static_cast<size_t>(stream.uniform() * count);
  const double share = std::min(1.0, (stream.uniform() < 0.5 ? 3 : 12) / count);
  const double stride = (0.5 + 2 * stream.uniform()) / std::sqrt(share * count);
  Vector change = scales;
  add_along(change, -1, centre);
  double log_ratio = 0;
  for (size_t k = 0; k < axes.size(); ++k) {
    if (stream.uniform() > share && k != sure) continue;
    const double from = dot(duals[k], change);
    const double to =
        local ? from + stride * stream.normal() : profiles[k].quantile(stream.uniform());
    if (!local) log_ratio += profiles[k].log_density(from) - profiles[k].log_density(to);
    add_along(scales, to - from, axes[k]);
  }
  return log_ratio;
}

Vector ScaleProposal::draw(RandomStream& stream) const {
  Vector scales = centre;
  for (size_t k = 0; k < axes.size(); ++k)
    add_along(scales, profiles[k].quantile(stream.uniform()), axes[k]);
  return scales;
}

bool ScaleProposal::has_size(size_t count) const {
  const auto suits = [&](const std::vector<Vector>& square) {
    return square.size() == count &&
           std::all_of(square.begin(), square.end(),
                       [&](const Vector& line) { return line.size() == count; });
  };
  return centre.size() == count && profiles.size() == count && suits(axes) && suits(duals);
}

// An axis moves one scale, and those that the data tells better follow it.
ScaleProposal plan_scale_proposal(const Laplace& laplace, Workers& workers) {
  constexpr int kSteps = 20;
  const size_t count = laplace.scale_count();
  const MarginalMode mode = climb_marginal(
      laplace, laplace.scales_of(laplace.quadratic().reference.data()), kSteps, workers);
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), size_t{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return mode.curvature(a, a) > mode.curvature(b, b); });
  Matrix ordered(count, count);
  Matrix axes(count, count);
  for (size_t j = 0; j < count; ++j) {
    for (size_t i = 0; i < count; ++i) ordered(i, j) = mode.curvature(order[i], order[j]);
    axes(j, j) = 1;
  }
  const Cholesky factor(std::move(ordered), 0, workers);
  factor.solve_transposed(axes);

  const std::vector<Vector> square(count, Vector(count));
  ScaleProposal proposal{mode.scales, square, square, std::vector<Profile>(count)};
  workers.for_each(count, [&](size_t k, size_t /*worker*/) {
    for (size_t i = 0; i < count; ++i) {
      proposal.axes[k][order[i]] = axes(i, k);
      proposal.duals[k][order[i]] = i >= k ? factor.lower()(i, k) : 0;
    }
    proposal.profiles[k] = profile_along(laplace, mode.scales, proposal.axes[k]);
  });
  return proposal;
}

}  // namespace bayesgpu
