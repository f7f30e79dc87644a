// A *nest* of a linear model: a pool, and those that its levels are nested in. Its effects are
// jointly normal given the rest, so they are integrated out and drawn exactly, level by level.
#pragma once

#include <functional>

#include "sampler/gibbs/plan.h"
#include "support/random_stream.h"

namespace bayesgpu {

// Unless the plan has couplings, each pool is a nest alone.
const Hierarchy& nesting_of(const Blocks& blocks, const BlockPlan& plan);

// Each nest's pools, the finest first.
std::vector<std::vector<size_t>> nests_of(const Blocks& blocks, const BlockPlan& plan);

class Nest {
 public:
  // At a point with this gradient of the rows. `blocks` and `pools` must stay.
  Nest(const Blocks& blocks, const BlockPlan& plan, const std::vector<size_t>& pools, double rho,
       const double* point, const double* gradient);

  // From the finest pool on, calls `visit(pool, its I and h)`, and then integrates it out at the
  // hyperparameters that `point` has. Those numbers hold the enclosing effects where they are.
  void integrate(const double* point, const std::function<void(size_t, const Vector&)>& visit);

  // After that.
  void draw_effects(RandomStream& stream, double* point) const;

 private:
  // Calls `visit(level, its effect, an enclosing pool, level and effect, their entry of C)`.
  template <class Visit>
  void for_each_coupling(size_t k, Visit visit) const;

  const Hierarchy& hierarchy_;
  const std::vector<size_t>& pools_;
  double rho_;
  std::vector<Vector> numbers_;  // see multilevel/levels.h
};

}  // namespace bayesgpu
