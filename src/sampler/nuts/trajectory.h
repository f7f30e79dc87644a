// One transition of multinomial NUTS (Hoffman and Gelman 2014; Betancourt 2017), without recursion.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "likelihood/boundary.h"
#include "support/matrix.h"
#include "support/random.h"

namespace bayesgpu {

struct Sample {
  Vector position;
  Vector gradient;
  double log_density = 0;
  double energy = 0;
};

struct Integrator {
  double step_size = 1;
  Vector inverse_metric;  // diagonal
  int max_depth = 10;
  std::shared_ptr<const std::vector<Constraint>> constraints = nullptr;  // to bounce off, if any
};

// As Stan reports them.
struct TransitionStatistics {
  double accept_stat = 0;
  double step_size = 0;
  int tree_depth = 0;
  uint64_t leapfrogs = 0;
  bool divergent = false;
  double energy_error = 0;  // the highest
};

// A value that asks for the density at next_point() until it is finished().
class Trajectory {
 public:
  Trajectory(const Sample& start, Integrator integrator, Random random);

  bool finished() const { return finished_; }
  const Vector& next_point() const { return ends_[forward_].position; }

  // The answer at next_point(). One that is not finite is a divergence.
  void tell(double log_density, const double* gradient);

  const Sample& sample() const { return tree_.sample; }
  TransitionStatistics statistics() const;

  // The index of the random number that joins two spans of `depth` after `leapfrogs` steps.
  static uint64_t join_index(uint64_t leapfrogs, int depth) {
    return leapfrogs << 6 | static_cast<uint64_t>(depth);
  }

 private:
  struct End {
    Vector position;
    Vector momentum;
    Vector gradient;
  };

  // 2^depth consecutive points. `last` is the end that is being extended.
  struct Span {
    Vector first_momentum;
    Vector last_momentum;
    Vector momentum_sum;
    double log_weight = 0;
    int depth = 0;
    Sample sample;
  };

  double energy(double log_density, const Vector& momentum) const;
  double signed_step() const {
    return forward_ != 0 ? integrator_.step_size : -integrator_.step_size;
  }
  void choose_direction();
  void begin_leapfrog();
  bool turns(const Span& earlier, const Span& later) const;
  bool join(Span& earlier, Span later, bool favour_later) const;
  bool absorb(Span leaf);

  Integrator integrator_;
  Random random_;
  double initial_energy_ = 0;
  std::array<End, 2> ends_;  // backward, forward
  size_t forward_ = 1;
  Span tree_;
  std::vector<Span> pending_;  // the half under construction, as spans of falling depth
  double accept_sum_ = 0;
  double energy_error_ = 0;
  uint64_t leapfrogs_ = 0;
  bool divergent_ = false;
  bool finished_ = false;
};

}  // namespace bayesgpu
