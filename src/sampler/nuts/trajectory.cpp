#include "sampler/nuts/trajectory.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sampler/nuts/reflection.h"
#include "support/eigen.h"

namespace bayesgpu {
namespace {

constexpr double kMaxEnergyError = 1000;

double log_sum_exp(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

Trajectory::Trajectory(const Sample& start, Integrator integrator, Random random)
    : integrator_(std::move(integrator)), random_(random) {
  Vector momentum = random_.normals(Purpose::kMomentum, start.position.size());
  for (size_t j = 0; j < momentum.size(); ++j) {
    momentum[j] /= std::sqrt(integrator_.inverse_metric[j]);
  }
  initial_energy_ = energy(start.log_density, momentum);
  ends_.fill({start.position, momentum, start.gradient});
  tree_ = {momentum, momentum, momentum, 0, 0, start};
  tree_.sample.energy = initial_energy_;
  choose_direction();
  begin_leapfrog();
}

void Trajectory::tell(double log_density, const double* gradient) {
  End& end = ends_[forward_];
  std::copy_n(gradient, end.gradient.size(), end.gradient.begin());
  const double half_step = signed_step() / 2;
  as_eigen(end.momentum) += half_step * as_eigen(end.gradient);
  ++leapfrogs_;

  const double new_energy = energy(log_density, end.momentum);
  const double error = new_energy - initial_energy_;
  divergent_ = !std::isfinite(error) || error > kMaxEnergyError;
  energy_error_ = std::max(energy_error_, divergent_ ? kMaxEnergyError : error);
  if (divergent_) {
    finished_ = true;
    return;
  }
  accept_sum_ += std::exp(-std::max(error, 0.0));
  Sample sample{end.position, end.gradient, log_density, new_energy};
  finished_ = !absorb({end.momentum, end.momentum, end.momentum, -error, 0, std::move(sample)});
  if (!finished_) begin_leapfrog();
}

TransitionStatistics Trajectory::statistics() const {
  return {accept_sum_ / static_cast<double>(leapfrogs_),
          integrator_.step_size,
          tree_.depth,
          leapfrogs_,
          divergent_,
          energy_error_};
}

double Trajectory::energy(double log_density, const Vector& momentum) const {
  return as_eigen(momentum).cwiseAbs2().dot(as_eigen(integrator_.inverse_metric)) / 2 - log_density;
}

void Trajectory::choose_direction() {
  const auto doubling = static_cast<uint64_t>(tree_.depth);
  const size_t forward = random_.uniform(Purpose::kDirection, doubling) < 0.5 ? 1 : 0;
  if (forward != forward_) std::swap(tree_.first_momentum, tree_.last_momentum);
  forward_ = forward;
}

// The first half of the kick and the drift. tell() adds the second half.
void Trajectory::begin_leapfrog() {
  End& end = ends_[forward_];
  const double step = signed_step();
  as_eigen(end.momentum) += step / 2 * as_eigen(end.gradient);
  if (integrator_.constraints) {
    drift(end.position, end.momentum, integrator_.inverse_metric, step, *integrator_.constraints);
    return;
  }
  as_eigen(end.position) +=
      (step * as_eigen(integrator_.inverse_metric)).cwiseProduct(as_eigen(end.momentum));
}

// The U-turn test for the two spans together, and for each with the nearest point of the other.
// One loop does all three, so that their sums overlap in the processor.
bool Trajectory::turns(const Span& earlier, const Span& later) const {
  std::array<double, 6> along{};
  for (size_t j = 0; j < earlier.momentum_sum.size(); ++j) {
    const double scale = integrator_.inverse_metric[j];
    const double whole = scale * (earlier.momentum_sum[j] + later.momentum_sum[j]);
    const double front = scale * (earlier.momentum_sum[j] + later.first_momentum[j]);
    const double back = scale * (later.momentum_sum[j] + earlier.last_momentum[j]);
    along[0] += earlier.first_momentum[j] * whole;
    along[1] += later.last_momentum[j] * whole;
    along[2] += earlier.first_momentum[j] * front;
    along[3] += later.first_momentum[j] * front;
    along[4] += earlier.last_momentum[j] * back;
    along[5] += later.last_momentum[j] * back;
  }
  return *std::min_element(along.begin(), along.end()) <= 0;
}

// Makes `earlier` the two spans together. False if they turn.
bool Trajectory::join(Span& earlier, Span later, bool favour_later) const {
  const bool turned = turns(earlier, later);
  const double log_total = log_sum_exp(earlier.log_weight, later.log_weight);
  const double log_chance = later.log_weight - (favour_later ? earlier.log_weight : log_total);
  if (random_.uniform(Purpose::kJoin, join_index(leapfrogs_, later.depth)) < std::exp(log_chance)) {
    earlier.sample = std::move(later.sample);
  }
  as_eigen(earlier.momentum_sum) += as_eigen(later.momentum_sum);
  earlier.last_momentum = std::move(later.last_momentum);
  earlier.log_weight = log_total;
  ++earlier.depth;
  return !turned;
}

// Spans of equal depth join as the digits of a binary counter carry. False ends the transition.
bool Trajectory::absorb(Span leaf) {
  Span span = std::move(leaf);
  while (!pending_.empty() && pending_.back().depth == span.depth) {
    if (!join(pending_.back(), std::move(span), false)) return false;
    span = std::move(pending_.back());
    pending_.pop_back();
  }
  if (span.depth < tree_.depth) {
    pending_.push_back(std::move(span));
    return true;
  }
  if (!join(tree_, std::move(span), true) || tree_.depth == integrator_.max_depth) return false;
  choose_direction();
  return true;
}

}  // namespace bayesgpu
