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

Chain::Chain(ChainSettings settings, uint32_t id, Vector start)
    : settings_(std::move(settings)),
      id_(id),
      integrator_{first_step_size(start.size()), Vector(start.size(), 1.0), settings_.max_depth,
                  settings_.walls},
      step_size_(integrator_.step_size, settings_.adapt_delta),
      metric_(start.size()) {
  sample_.position = std::move(start);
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
  ++iterations_;
  if (iterations_ <= settings_.warmup.iterations) adapt();
  begin_iteration();
  return true;
}

void Chain::adapt() {
  integrator_.step_size = step_size_.update(statistics_.accept_stat);
  const std::vector<uint32_t>& bounds = settings_.warmup.window_bounds;
  if (!bounds.empty() && iterations_ > bounds.front() && iterations_ <= bounds.back()) {
    metric_.add(sample_.position, sample_.gradient);
    if (std::binary_search(bounds.begin(), bounds.end(), iterations_)) {
      if (settings_.walls) {
        metric_.update_from_draws(integrator_.inverse_metric);
      } else {
        metric_.update(integrator_.inverse_metric);
      }
      metric_ = MetricEstimator(sample_.position.size());
      integrator_.step_size = step_size_.estimate();
      step_size_ = StepSizeEstimator(integrator_.step_size, settings_.adapt_delta);
    }
  }
  if (iterations_ == settings_.warmup.iterations) integrator_.step_size = step_size_.estimate();
}

void Chain::begin_iteration() {
  trajectory_.emplace(sample_, integrator_, Random{settings_.seed, id_, iterations_});
}

Vector dispersed_start(size_t dimension, uint32_t seed, uint32_t id) {
  Vector start = Random{seed, id, 0}.normals(Purpose::kStart, dimension);
  for (double& z : start) z *= 2;
  return start;
}

}  // namespace bayesgpu
