#include "sampler/independence/pilot.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "support/eigen_system.h"

namespace bayesgpu {
namespace {

constexpr size_t kShortPilot = 128;    // enough where the weights are nearly equal
constexpr double kPlainlyGood = 0.85;  // of acceptance
constexpr size_t kPointsPerTask = 32;
constexpr uint32_t kFewSteps = 4;
constexpr double kHeavyShare = 0.05;
constexpr double kLeastHeavyShare = 0.01;  // near a Gaussian, the t would cause most rejections
constexpr double kGoodParetoK = 0.5;
constexpr size_t kFewDimensions = 6;
constexpr double kFallingWeight = 1.1;
constexpr double kNearlyEqual = 1.5;  // the largest weight, over the mean

// Ever more cautious proposals, for as long as none is good.
struct Refit {
  double heavy_share;
  double widening;
};
constexpr Refit kRefits[] = {{0.1, 1}, {0.2, 1.1}, {0.3, 1.2}, {0.4, 1.35}, {0.5, 1.6}};

constexpr size_t kFarDirections = 3;
constexpr double kFarSds[] = {0, -4, -3, 3, 4};
constexpr double kMaxFarStay = 2;  // in kept draws

// What repeated draws may add to the variance of a mean.
constexpr double kMaxExtraVariance = 0.01;
constexpr double kMaxExtraInOneStep = 0.08;  // since a second step doubles the time

constexpr double kMaxParetoK = 0.7;
constexpr double kHarmlessWeight = 3;  // times the mean

// The mean of gradient + z is the step from the mode to the best Gaussian's mean.
Vector mean_residual(const Approximation& gaussian) {
  const Matrix& residuals = gaussian.residuals;
  Vector mean(residuals.rows());
  for (size_t p = 0; gaussian.misfit < kRoughlyGaussian && p < residuals.columns(); ++p) {
    for (size_t j = 0; j < mean.size(); ++j) {
      mean[j] += residuals(j, p) / static_cast<double>(residuals.columns());
    }
  }
  return mean;
}

// The leading principal components of the residuals that are finite.
std::vector<Vector> least_gaussian_directions(const Matrix& residuals) {
  std::vector<Vector> usable;
  for (size_t p = 0; p < residuals.columns(); ++p) {
    Vector residual = residuals.copy_of_column(p);
    const double length = std::sqrt(dot(residual, residual));
    if (!std::isnormal(length)) continue;
    // A cliff gives huge residuals, and must not hide a slow tail elsewhere.
    for (double& entry : residual) entry /= std::max(length, 1.0);
    usable.push_back(std::move(residual));
  }
  if (usable.empty()) return {};
  Matrix products(usable.size(), usable.size());
  for (size_t j = 0; j < usable.size(); ++j) {
    for (size_t i = j; i < usable.size(); ++i) products(i, j) = dot(usable[i], usable[j]);
  }
  const Matrix mixtures = eigen_system(products).vectors;
  std::vector<Vector> directions(std::min({kFarDirections, usable.size(), residuals.rows()}),
                                 Vector(residuals.rows()));
  for (size_t c = 0; c < directions.size(); ++c) {
    for (size_t p = 0; p < usable.size(); ++p) {
      const double part = mixtures(p, usable.size() - 1 - c);
      for (size_t j = 0; j < residuals.rows(); ++j) directions[c][j] += part * usable[p][j];
    }
  }
  return directions;
}

class Trials {
 public:
  Trials(Density& density, const Approximation& gaussian, uint32_t seed, Workers& workers)
      : density_(density),
        directions_(least_gaussian_directions(gaussian.residuals)),
        seed_(seed),
        workers_(workers) {}

  // Each has random numbers of its own, which are those of no chain.
  Pilot run(const Proposal& proposal, size_t count) {
    const Random random{seed_, --stream_, 0};
    Evaluation drawn(Want::kValue, proposal.dimension(), count);
    Vector log_weights(count);
    workers_.for_ranges(count, kPointsPerTask, [&](size_t first, size_t end) {
      for (size_t p = first; p < end; ++p) {
        log_weights[p] = -proposal.draw(random, static_cast<uint32_t>(p), drawn.points.column(p));
      }
    });
    density_.evaluate(drawn);
    WeightTail tail;
    for (size_t p = 0; p < count; ++p) tail.add(log_weights[p] += drawn.values[p]);
    Vector weights;
    for (const double x : log_weights) {
      weights.push_back(std::isfinite(x) ? std::exp(x - tail.log_mean()) : 0);
    }
    return {proposal, std::move(drawn.points), std::move(drawn.values), std::move(weights),
            tail,     far_weight(proposal)};
  }

 private:
  // Relative to the same point at the centre of that direction.
  double far_weight(const Proposal& proposal) {
    constexpr size_t kLine = std::size(kFarSds);
    Evaluation far(Want::kValue, proposal.dimension(), directions_.size() * kLine);
    Vector log_weights(far.count());
    for (size_t p = 0; p < far.count(); ++p) {
      log_weights[p] = -proposal.draw_at({seed_, stream_, 1}, directions_[p / kLine],
                                         kFarSds[p % kLine], far.points.column(p));
    }
    density_.evaluate(far);
    double largest = 0;
    for (size_t p = 0; p < far.count(); ++p) {
      log_weights[p] += far.values[p];
      const double centre = log_weights[p / kLine * kLine];
      if (std::isfinite(centre)) largest = std::max(largest, std::exp(log_weights[p] - centre));
    }
    return largest;
  }

  Density& density_;
  std::vector<Vector> directions_;
  uint32_t seed_;
  uint32_t stream_ = 0;
  Workers& workers_;
};

// The weighted mean and covariance. With few weights that count, those lean towards the mode's.
Proposal refitted(const Pilot& pilot, Refit refit, const Workers& workers) {
  const size_t dimension = pilot.points.rows();
  const auto count = static_cast<double>(pilot.weights.size());
  const double effective = count * count / dot(pilot.weights, pilot.weights);
  const double trust = effective / (effective + static_cast<double>(dimension * dimension));
  Vector mean(dimension);
  for (size_t p = 0; p < pilot.weights.size(); ++p) {
    for (size_t j = 0; j < dimension; ++j) mean[j] += pilot.weights[p] / count * pilot.points(j, p);
  }
  Matrix covariance(dimension, dimension);
  for (size_t j = 0; j < dimension; ++j) {
    covariance(j, j) = 1 - trust;
    for (size_t p = 0; p < pilot.weights.size(); ++p) {
      const double* point = pilot.points.column(p);
      const double part = trust * pilot.weights[p] / count * (point[j] - mean[j]);
      for (size_t i = j; i < dimension; ++i) covariance(i, j) += part * (point[i] - mean[i]);
    }
  }
  const double share = std::min(1.0, kFewDimensions / static_cast<double>(dimension));
  const double stretch = std::pow(refit.widening, 2 * share);
  for (size_t i = 0; i < dimension * dimension; ++i) covariance.column(0)[i] *= stretch;
  return {std::move(mean), refit.heavy_share,
          std::make_shared<Cholesky>(std::move(covariance), 0, workers)};
}

bool is_nearly_exact(const Pilot& pilot) {
  const double largest = std::exp(pilot.tail.log_largest() - pilot.tail.log_mean());
  return std::max(largest, pilot.far_weight) < kNearlyEqual;
}

// Weights that still rise far out will show a heavier tail in the run than in the pilot. Only in
// few dimensions can a proposal be wide enough to stop that, and still be accepted.
bool has_light_tail(const Pilot& pilot) {
  return pilot.tail.pareto_k() < kGoodParetoK &&
         (pilot.far_weight < kFallingWeight || pilot.points.rows() > kFewDimensions);
}

// The steps for each draw, with a penalty for a doubtful tail. The lower, the better.
uint32_t score(const Pilot& pilot) {
  const uint32_t steps = pilot.steps_per_draw();
  if (steps > kMaxStepsPerDraw) return std::numeric_limits<uint32_t>::max();
  return has_heavy_tail(pilot.tail) ? kMaxStepsPerDraw * steps
         : has_light_tail(pilot)    ? steps
                                    : 4 * steps;
}

// For a chain at each point, the chance that a step moves it.
Vector move_chances(const Vector& weights) {
  Vector rising = weights;
  std::sort(rising.begin(), rising.end());
  Vector sums(weights.size() + 1);
  std::partial_sum(rising.begin(), rising.end(), sums.begin() + 1);
  const auto others = static_cast<double>(weights.size() - 1);
  Vector chances;
  for (const double own : weights) {
    const auto lighter =
        static_cast<size_t>(std::lower_bound(rising.begin(), rising.end(), own) - rising.begin());
    chances.push_back(own > 0 ? 1 - (static_cast<double>(lighter) - sums[lighter] / own) / others
                              : 1);
  }
  return chances;
}

}  // namespace

// The tail of nearly equal weights can have any shape. A chain stays at a point for about as many
// steps as its weight, so one that is left within a draw does no harm either.
bool has_heavy_tail(const WeightTail& weights, uint32_t steps_per_draw) {
  const double harmless = std::max<double>(kHarmlessWeight, steps_per_draw);
  return !(weights.log_largest() - weights.log_mean() < std::log(harmless)) &&
         !(weights.pareto_k() < kMaxParetoK);
}

double Pilot::acceptance() const {
  return dot(move_chances(weights), weights) / static_cast<double>(weights.size());
}

// A draw that is repeated with the chance r counts (1 + r) / (1 - r) times in the variance.
uint32_t Pilot::steps_per_draw(double efficiency) const {
  if (!std::isfinite(tail.log_mean())) return kMaxStepsPerDraw + 1;
  const Vector chances = move_chances(weights);
  Vector repeats(weights.size(), 1.0);
  for (uint32_t steps = 1; steps <= kMaxStepsPerDraw; ++steps) {
    double extra = 0;
    for (size_t p = 0; p < weights.size(); ++p) {
      repeats[p] *= 1 - efficiency * chances[p];
      extra += weights[p] * 2 * repeats[p] / (1 - repeats[p]);
    }
    const double allowed = steps == 1 ? kMaxExtraInOneStep : kMaxExtraVariance;
    if (extra <= allowed * static_cast<double>(weights.size()) &&
        far_weight <= kMaxFarStay * efficiency * steps) {
      return steps;
    }
  }
  return kMaxStepsPerDraw + 1;
}

Pilot run_pilot(Density& density, const Approximation& gaussian, uint32_t seed, bool thrifty,
                Workers& workers) {
  Trials trials(density, gaussian, seed, workers);
  const Proposal first(mean_residual(gaussian),
                       gaussian.misfit < kNearlyGaussian ? kLeastHeavyShare : kHeavyShare);
  if (thrifty) {
    Pilot brief = trials.run(first, kShortPilot);
    if (brief.acceptance() > kPlainlyGood && brief.far_weight < kHarmlessWeight &&
        (brief.tail.pareto_k() < kGoodParetoK || is_nearly_exact(brief))) {
      return brief;
    }
  }
  Pilot best = trials.run(first, kLongPilot);
  // A covariance needs several points for each of its entries.
  if (density.dimension() * density.dimension() > kLongPilot) return best;
  Pilot latest = best;
  for (const Refit refit : kRefits) {
    if (score(best) <= kFewSteps || !std::isfinite(latest.tail.log_mean())) break;
    latest = trials.run(refitted(latest, refit, workers), kLongPilot);
    // A wider one would need more steps still.
    if (latest.steps_per_draw() >= score(best)) break;
    if (score(latest) < score(best)) best = latest;
  }
  return best;
}

}  // namespace bayesgpu
