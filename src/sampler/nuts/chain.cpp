#include "sampler/nuts/chain.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sampler/nuts/trial.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

// About what adaptation finds for a standard normal, where the step shrinks as dimension^(-1/4).
double first_step_size(size_t dimension) {
  return std::min(1.0, 1.4 * std::pow(static_cast<double>(dimension), -0.25));
}

}  // namespace

NutsChainState first_state(Vector start, double adapt_delta) {
  NutsChainState state;
  state.step_size = first_step_size(start.size());
  state.inverse_metric.assign(start.size(), 1.0);
  state.step_sizes = {state.step_size, adapt_delta};
  state.position = std::move(start);
  return state;
}

Chain::Chain(ChainSettings settings, uint32_t id, NutsChainState state)
    : settings_(std::move(settings)), id_(id), state_(std::move(state)) {
  sample_.position = state_.position;
  if (settings_.modes) jumper_.emplace(settings_.modes).begin(state_.position);
}

bool Chain::tell(double log_density, const double* gradient) {
  bool completed = false;
  if (!trajectory_) {
    tell_start(log_density, gradient);
  } else {
    if (jumper_) {
      const Sample joint = jumper_->joint(log_density, gradient);
      trajectory_->tell(joint.log_density, joint.gradient.data());
    } else {
      trajectory_->tell(log_density, gradient);
    }
    completed = trajectory_->finished() && end_trajectory();
  }
  if (completed) end_iteration();
  if (jumper_ && trajectory_) jumper_->move_to(trajectory_->next_point());
  return completed;
}

void Chain::tell_start(double log_density, const double* gradient) {
  if (!jumper_ || !jumper_->is_proposing()) {
    state_.log_density = sample_.log_density = log_density;
    sample_.gradient.assign(gradient, gradient + sample_.position.size());
    const auto is_finite = [](double x) { return std::isfinite(x); };
    if (!is_finite(log_density) ||
        !std::all_of(sample_.gradient.begin(), sample_.gradient.end(), is_finite)) {
      throw impossible_start(id_);
    }
  }
  if (!jumper_) {
    begin_trajectory(sample_);
  } else if (const auto start = jumper_->jump(log_density, gradient, random())) {
    begin_trajectory(*start);
  }
}

// Returns whether it was the iteration's last.
bool Chain::end_trajectory() {
  sample_ = trajectory_->sample();
  TransitionStatistics own = trajectory_->statistics();
  if (trajectories_ > 0) {
    own.accept_stat =
        (own.accept_stat + trajectories_ * statistics_.accept_stat) / (trajectories_ + 1);
    own.tree_depth = std::max(own.tree_depth, statistics_.tree_depth);
    own.leapfrogs += statistics_.leapfrogs;
    own.divergent |= statistics_.divergent;
  }
  statistics_ = own;
  trajectories_ = (trajectories_ + 1) % trajectories_per_draw_;
  if (trajectories_ > 0) begin_trajectory(sample_);
  return trajectories_ == 0;
}

void Chain::end_iteration() {
  if (++state_.iterations <= settings_.warmup.adapting()) {
    adapt();
  } else if (state_.iterations <= settings_.warmup.iterations) {
    if (statistics_.energy_error > kRoughEnergyError) {
      state_.step_size =
          step_after_rough_trajectory(state_.step_size, state_.step_sizes.estimate());
    }
  } else {
    if (statistics_.divergent) ++state_.divergences;
    if (statistics_.tree_depth == settings_.max_depth) ++state_.saturated_trees;
  }
  if (jumper_) {
    // The density is asked for again, just as by a chain that resumes here.
    sample_ = jumper_->marginal(std::move(sample_));
    jumper_->begin(sample_.position);
    trajectory_.reset();
  } else {
    begin_trajectory(sample_);
  }
  state_.position = sample_.position;
  state_.log_density = sample_.log_density;
}

void Chain::adapt() {
  const uint32_t done = state_.iterations;
  state_.step_size = state_.step_sizes.update(statistics_.accept_stat);
  const std::vector<uint32_t>& bounds = settings_.warmup.window_bounds;
  if (!bounds.empty() && done > bounds.front() && done <= bounds.back()) {
    state_.metric.add(sample_.position, sample_.gradient);
    if (std::binary_search(bounds.begin(), bounds.end(), done)) {
      if (settings_.constraints) {
        state_.metric.update_from_draws(state_.inverse_metric);
      } else {
        state_.metric.update(state_.inverse_metric);
      }
      state_.metric = {};
      state_.step_size = state_.step_sizes.estimate();
      state_.step_sizes = {state_.step_size, settings_.adapt_delta};
    }
  }
  if (done == settings_.warmup.adapting()) state_.step_size = state_.step_sizes.estimate();
}

void Chain::begin_trajectory(const Sample& start) {
  trajectory_.emplace(start,
                      Integrator{state_.step_size, state_.inverse_metric, settings_.max_depth,
                                 jumper_ ? jumper_->mode().constraints : settings_.constraints},
                      random());
}

}  // namespace bayesgpu
