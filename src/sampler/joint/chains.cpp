#include "sampler/joint/chains.h"

#include <cmath>
#include <utility>

#include "support/eigen.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

// Fresh normals have light tails, and could leave a chain in a heavier one. Gradients bring it
// back.
constexpr uint64_t kSweepsPerTrajectory = 20;

constexpr double kWildEnergy = 20;
constexpr double kWorthThreads = 2e4;  // multiply-adds

// The log of the posterior's density over the approximation's, up to a constant.
template <class Place>
double log_weight(const Place& place, const Conditional& at) {
  return place.log_density + at.log_jacobian() - at.log_marginal() +
         dot(place.normals, place.normals) / 2;
}

}  // namespace

template <class Task>
void JointChains::for_each_chain(Task task) {
  const size_t together = laplace_.multiply_adds() < kWorthThreads ? chains_.size() : 1;
  posterior_.workers().for_ranges(chains_.size(), together, [&](size_t id, size_t end) {
    for (; id < end; ++id) task(chains_[id]);
  });
}

JointChains::JointChains(const Sampling& sampling, const JointPlan& plan, const Laplace& laplace,
                         const std::vector<Vector>& starts, Random first)
    : posterior_(sampling.posterior),
      plan_(plan),
      laplace_(laplace),
      first_(first),
      chains_(starts.size()),
      evaluation_(Want::kValue, posterior_.dimension(), starts.size()),
      // A device's kernel for values alone is for dozens of points, and is slower at a few.
      fresh_want_(sampling.settings.uses_device() && !sampling.rows.sample().sparse
                      ? Want::kGradient
                      : Want::kValue) {
  for (size_t id = 0; id < starts.size(); ++id) chains_[id].here.point = starts[id];
  for_each_chain([&](Chain& chain) {
    for (auto& conditional : chain.at) conditional = std::make_unique<Conditional>(laplace);
    chain.at[0]->move_to(laplace.scales_of(chain.here.point.data()));
  });
  know_density(plan.fresh ? fresh_want_ : Want::kGradient);
  for (size_t id = 0; id < starts.size(); ++id) {
    if (!std::isfinite(log_density(id) + chains_[id].at[0]->log_marginal()))
      throw impossible_start(id);
  }
}

std::vector<Vector> JointChains::points() const {
  std::vector<Vector> points;
  for (const Chain& chain : chains_) points.push_back(chain.here.point);
  return points;
}

void JointChains::evaluate(Want want, Place Chain::*place) {
  evaluation_.want = want;
  for (size_t id = 0; id < chains_.size(); ++id) {
    const Vector& point = (chains_[id].*place).point;
    std::copy(point.begin(), point.end(), evaluation_.points.column(id));
  }
  posterior_.evaluate(evaluation_);
  ++passes_;
  for (size_t id = 0; id < chains_.size(); ++id) {
    (chains_[id].*place).log_density = evaluation_.values[id];
    if (want == Want::kGradient)
      (chains_[id].*place).gradient = evaluation_.gradients.copy_of_column(id);
  }
}

void JointChains::know_density(Want want) {
  if (known_ != want) evaluate(want, &Chain::here);
  known_ = want;
}

void JointChains::iterate(uint32_t iteration) {
  for (size_t id = 0; id < chains_.size(); ++id) {
    chains_[id].stream =
        RandomStream({first_.seed, first_.chain + static_cast<uint32_t>(id), iteration});
    chains_[id].moves = {};
  }
  for_each_chain(
      [](Chain& chain) { chain.here.normals = chain.at[0]->to_normals(chain.here.point); });
  const auto sweeps_before = [&](uint64_t done) { return done * plan_.sweeps_in_ten_draws / 10; };
  for (uint64_t sweep = sweeps_before(iteration); sweep < sweeps_before(iteration + 1); ++sweep) {
    if (!plan_.fresh || (sweep + 1) % kSweepsPerTrajectory == 0) move_normals();
    move_scales(plan_.fresh ? kFresh : kScales);
  }
}

// Steps that are reversible under Laplace's marginal, so that it cancels from the accept step (Liu
// 2001, section 9.4). Returns whether any was taken, and then at[1] has the scales.
bool JointChains::propose_scales(Chain& chain, bool local) const {
  constexpr double kLocalShare = 0.3;
  bool moved = false;
  for (uint32_t step = 0; step < (local ? 1 : plan_.scale_steps); ++step) {
    const Conditional& from = *chain.at[moved ? 1 : 0];
    Vector scales = from.scales();
    const bool walks = local || chain.stream.uniform() < kLocalShare;
    const double back = plan_.proposal.propose(walks, chain.stream, scales);
    if (!chain.stream.accepts(chain.at[2]->move_to(scales) - from.log_marginal() + back)) continue;
    std::swap(chain.at[1], chain.at[2]);
    moved = true;
  }
  return moved;
}

void JointChains::move_scales(Move move) {
  constexpr double kSingleStepShare = 0.25;  // the exact posterior may refuse longer ways
  const Want want = move == kFresh ? fresh_want_ : Want::kGradient;
  know_density(want);
  for_each_chain([&](Chain& chain) {
    const bool local =
        move == kScales && plan_.scale_steps > 1 && chain.stream.uniform() < kSingleStepShare;
    chain.taken = propose_scales(chain, local);
    chain.there.normals = move == kFresh ? laplace_.normals(chain.stream) : chain.here.normals;
    chain.there.point = chain.at[chain.taken ? 1 : 0]->to_point(chain.there.normals);
  });
  evaluate(want, &Chain::there);
  for (Chain& chain : chains_) {
    const size_t proposed = chain.taken ? 1 : 0;
    chain.taken = chain.stream.accepts(log_weight(chain.there, *chain.at[proposed]) -
                                       log_weight(chain.here, *chain.at[0]));
    if (chain.taken) std::swap(chain.at[0], chain.at[proposed]);
  }
  tally(move);
}

// Hamiltonian Monte Carlo, split as in Shahbaba et al. (2014): the normals' own density turns them
// exactly, so only what the approximation misses limits the step.
void JointChains::move_normals() {
  constexpr double kShortShare = 0.15;  // for where the posterior is steep
  know_density(Want::kGradient);
  const auto energy = [](const Chain& chain) {
    return dot(chain.momentum, chain.momentum) / 2 - chain.there.log_density;
  };
  for_each_chain([&](Chain& chain) {
    chain.there = chain.here;
    chain.momentum = laplace_.normals(chain.stream);
    chain.energy = energy(chain);
    chain.angle = (1.2 + 0.7 * chain.stream.uniform()) / plan_.leapfrogs;
    if (chain.stream.uniform() < kShortShare) chain.angle *= chain.stream.uniform() / 2;
  });
  for (uint32_t step = 0; step <= plan_.leapfrogs; ++step) {
    const bool last = step == plan_.leapfrogs;
    for_each_chain([&](Chain& chain) {
      auto normals = as_eigen(chain.there.normals);
      auto momentum = as_eigen(chain.momentum);
      const Vector slopes = chain.at[0]->pull_back(chain.there.gradient.data());
      momentum += (step == 0 || last ? 0.5 : 1) * chain.angle * (as_eigen(slopes) + normals);
      if (last) return;
      const Eigen::VectorXd before = normals;
      normals = std::cos(chain.angle) * before + std::sin(chain.angle) * momentum;
      momentum = std::cos(chain.angle) * momentum - std::sin(chain.angle) * before;
      // A trajectory that has left the possible points is refused, and must not reach a device.
      chain.there.point =
          normals.allFinite() ? chain.at[0]->to_point(chain.there.normals) : chain.here.point;
    });
    if (!last) evaluate(Want::kGradient, &Chain::there);
  }
  for (Chain& chain : chains_) {
    const double error = energy(chain) - chain.energy;
    chain.taken = chain.stream.accepts(-error);
    counts_[kTrajectory].wild += error < kWildEnergy ? 0 : 1;
  }
  tally(kTrajectory);
}

void JointChains::tally(Move move) {
  for (Chain& chain : chains_) {
    if (chain.taken) std::swap(chain.here, chain.there);
    for (MoveCount* count : {&counts_[move], &chain.moves}) {
      count->tried += 1;
      count->taken += chain.taken ? 1 : 0;
    }
  }
}

}  // namespace bayesgpu
