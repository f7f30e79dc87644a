#include "sampler/chain.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/errors.h"

namespace bayesgpu {
namespace {

// About what adaptation finds for a standard normal, where the step shrinks as dimension^(-1/4).
double first_step_size(size_t dimension) {
  return std::min(1.0, 1.4 * std::pow(static_cast<double>(dimension), -0.25));
}

}  // namespace

ChainState first_state(Vector start, double adapt_delta) {
  ChainState state;
  state.step_size = first_step_size(start.size());
  state.inverse_metric.assign(start.size(), 1.0);
  state.step_sizes = {state.step_size, adapt_delta};
  state.position = std::move(start);
  return state;
}

Chain::Chain(ChainSettings settings, uint32_t id, ChainState state)
    : settings_(std::move(settings)), id_(id), state_(std::move(state)) {
  sample_.position = state_.position;
}

bool Chain::tell(double log_density, const double* gradient) {
  if (!trajectory_) {
    sample_.log_density = log_density;
    sample_.gradient.assign(gradient, gradient + sample_.position.size());
    const auto is_finite = [](double x) { return std::isfinite(x); };
    if (!is_finite(log_density) ||
        !std::all_of(sample_.gradient.begin(), sample_.gradient.end(), is_finite)) {
      throw impossible_start(id_);
    }
    begin_iteration();
    return false;
  }
  trajectory_->tell(log_density, gradient);
  if (!trajectory_->finished()) return false;

  sample_ = trajectory_->sample();
  statistics_ = trajectory_->statistics();
  state_.position = sample_.position;
  if (++state_.iterations <= settings_.warmup.iterations) {
    adapt();
  } else {
    if (statistics_.divergent) ++state_.divergences;
    if (statistics_.tree_depth == settings_.max_depth) ++state_.saturated_trees;
  }
  begin_iteration();
  return true;
}

void Chain::adapt() {
  const uint32_t done = state_.iterations;
  state_.step_size = state_.step_sizes.update(statistics_.accept_stat);
  const std::vector<uint32_t>& bounds = settings_.warmup.window_bounds;
  if (!bounds.empty() && done > bounds.front() && done <= bounds.back()) {
    state_.metric.add(sample_.position, sample_.gradient);
    if (std::binary_search(bounds.begin(), bounds.end(), done)) {
      if (settings_.walls) {
        state_.metric.update_from_draws(state_.inverse_metric);
      } else {
        state_.metric.update(state_.inverse_metric);
      }
      state_.metric = {};
      state_.step_size = state_.step_sizes.estimate();
      state_.step_sizes = {state_.step_size, settings_.adapt_delta};
    }
  }
  if (done == settings_.warmup.iterations) state_.step_size = state_.step_sizes.estimate();
}

void Chain::begin_iteration() {
  state_.log_density = sample_.log_density;
  trajectory_.emplace(
      sample_,
      Integrator{state_.step_size, state_.inverse_metric, settings_.max_depth, settings_.walls},
      Random{settings_.seed, id_, state_.iterations});
}

Vector dispersed_start(size_t dimension, uint32_t seed, uint32_t id) {
  Vector start = Random{seed, id, 0}.normals(Purpose::kStart, dimension);
  for (double& z : start) z *= 2;
  return start;
}

}  // namespace bayesgpu
