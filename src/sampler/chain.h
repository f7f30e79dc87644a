// A NUTS chain with its warm-up: a value that asks for its next point and is told the result.
#pragma once

#include <cstdint>
#include <optional>

#include "sampler/adaptation.h"
#include "sampler/trajectory.h"
#include "sampler/warmup.h"

namespace bayesgpu {

struct ChainSettings {
  uint32_t seed = 0;
  Warmup warmup;
  uint32_t iter_sampling = 1000;
  double adapt_delta = 0.8;
  int max_depth = 10;
  std::shared_ptr<const std::vector<Wall>> walls = nullptr;
};

// It calls nothing and points only to walls, which never change, so a copy is a complete
// checkpoint.
class Chain {
 public:
  // Expects a density of about unit scale, as a whitened one is.
  Chain(ChainSettings settings, uint32_t id, Vector start);

  // Completed iterations, warm-up included.
  uint32_t iterations() const { return iterations_; }
  bool finished() const {
    return iterations_ == settings_.warmup.iterations + settings_.iter_sampling;
  }

  const Vector& next_point() const {
    return trajectory_ ? trajectory_->next_point() : sample_.position;
  }

  // The answer at next_point(). Returns true if it completed an iteration, whose result the next
  // two functions then give. Throws ModelError if the answer at the start is not finite.
  bool tell(double log_density, const double* gradient);

  const Sample& sample() const { return sample_; }
  const TransitionStatistics& statistics() const { return statistics_; }

 private:
  void adapt();
  void begin_iteration();

  ChainSettings settings_;
  uint32_t id_;
  uint32_t iterations_ = 0;
  Sample sample_;
  TransitionStatistics statistics_;
  Integrator integrator_;
  StepSizeEstimator step_size_;
  MetricEstimator metric_;
  std::optional<Trajectory> trajectory_;  // empty until the start has been evaluated
};

// A start twice as dispersed as the standard normal.
Vector dispersed_start(size_t dimension, uint32_t seed, uint32_t id);

}  // namespace bayesgpu
