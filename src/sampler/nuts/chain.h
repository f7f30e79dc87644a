// A NUTS chain with its warm-up: a value that asks for its next point and is told the result.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "sampler/nuts/adaptation.h"
#include "sampler/nuts/mode_jump.h"
#include "sampler/nuts/trajectory.h"
#include "sampler/warmup.h"

namespace bayesgpu {

struct ChainSettings {
  uint32_t seed = 0;
  Warmup warmup;
  uint32_t iter_sampling = 1000;
  double adapt_delta = 0.8;
  int max_depth = 10;
  std::shared_ptr<const std::vector<Constraint>> constraints = nullptr;
  std::shared_ptr<const ModeList> modes = nullptr;  // if there are several
};

// A chain between two iterations. Its random numbers follow from its place, so this is all of it.
struct NutsChainState {
  uint32_t iterations = 0;  // completed, warm-up included
  Vector position;
  double log_density = std::numeric_limits<double>::quiet_NaN();  // until it has been evaluated
  double step_size = 0;
  Vector inverse_metric;
  StepSizeEstimator step_sizes;
  MetricEstimator metric;
  uint64_t divergences = 0;  // these two count all iterations after warm-up, kept or not
  uint64_t saturated_trees = 0;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.position);
    archive.point(self.inverse_metric);
    archive(self.iterations, self.log_density, self.step_size, self.step_sizes, self.metric,
            self.divergences, self.saturated_trees);
  }
};

// Expects a density of about unit scale, as a whitened one is.
NutsChainState first_state(Vector start, double adapt_delta);

class Chain {
 public:
  // It asks first for the density where it stands, so it can go on with another back end.
  Chain(ChainSettings settings, uint32_t id, NutsChainState state);
  Chain(const ChainSettings& settings, uint32_t id, Vector start)
      : Chain(settings, id, first_state(std::move(start), settings.adapt_delta)) {}

  // As of the last completed iteration.
  const NutsChainState& state() const { return state_; }
  uint32_t iterations() const { return state_.iterations; }
  bool finished() const {
    return iterations() >= settings_.warmup.iterations + settings_.iter_sampling;
  }

  const Vector& next_point() const {
    if (jumper_) return jumper_->next_point();
    return trajectory_ ? trajectory_->next_point() : sample_.position;
  }

  // The answer at next_point(). Returns true if it completed an iteration, whose result the next
  // two functions then give. Throws ModelError if the answer at the start is not finite.
  bool tell(double log_density, const double* gradient);

  // Between two iterations.
  void set_trajectories_per_draw(uint32_t count) { trajectories_per_draw_ = count; }

  const Sample& sample() const { return sample_; }
  const TransitionStatistics& statistics() const { return statistics_; }

 private:
  // Each trajectory of an iteration has the stream of another chain, far past the real ones.
  Random random() const { return {settings_.seed, id_ + (trajectories_ << 16), state_.iterations}; }
  void tell_start(double log_density, const double* gradient);
  bool end_trajectory();
  void end_iteration();
  void adapt();
  void begin_trajectory(const Sample& start);

  ChainSettings settings_;
  uint32_t id_;
  NutsChainState state_;
  Sample sample_;
  TransitionStatistics statistics_;
  uint32_t trajectories_ = 0;  // completed in this iteration
  uint32_t trajectories_per_draw_ = 1;
  std::optional<Trajectory> trajectory_;  // empty until the start has been evaluated
  std::optional<ModeJumper> jumper_;
};

}  // namespace bayesgpu
