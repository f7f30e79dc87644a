// What the block sampler learns of a posterior before its first step. docs/gibbs.md has the method.
#pragma once

#include <optional>
#include <vector>

#include "multilevel/pooled.h"

namespace bayesgpu {

constexpr double kHeadTolerance = 1e-9;  // of a pivot; see model/cholesky.h

// Curvatures are the rows' own, at the reference point, over its rho (see multilevel/levels.h).
struct PoolPlan {
  Vector numbers;    // each level's I and h
  Vector couplings;  // each level's C, if its nest is integrated out as a whole
  Vector follow;     // for each of the head's coordinates, how far the effects fall as it rises
  Vector forms;      // [a][b]: the products of those falls in a level's effects a and b

  // Of a random walk in each hyperparameter, with the effects integrated out or held, and in the
  // parent's sd, with the nested effects' sums held.
  Vector collapsed_steps;
  Vector centred_steps;
  Vector parent_steps;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.numbers, self.couplings, self.follow, self.forms, self.collapsed_steps,
            self.centred_steps, self.parent_steps);
  }
};

struct BlockPlan {
  std::vector<PoolPlan> pools;
  double log_dispersion = 0;

  // The head is the coefficients and thresholds that are in no group. Its move has a direction for
  // each of them, and then for each pool's `follow`. This is the curvature among those.
  Vector head_curvature;
  Vector auxiliary_curvature;

  uint32_t sweeps_in_ten_draws = 10;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.pools, self.log_dispersion, self.head_curvature, self.auxiliary_curvature,
            self.sweeps_in_ten_draws);
    archive.require(self.sweeps_in_ten_draws >= 10);
  }
};

// A model's coordinates by block, and the model without its hierarchy's prior.
struct Blocks {
  explicit Blocks(const Model& whole);

  size_t directions() const { return head.size() * (pools.size() + 1); }

  const Model& model;
  Model rows_model;
  Hierarchy apart;          // the model's, with no pool nested
  std::vector<Pool> pools;  // its groups'
  std::vector<size_t> head;
  std::vector<size_t> auxiliaries;  // but for thresholds
};

// From the mean curvature at some points, of which the first is the reference. Empty if that is not
// positive in the head. `exact` is the posterior's likelihood, in double precision if the model is
// linear.
std::optional<BlockPlan> plan_blocks(const Blocks& blocks, Posterior& posterior, Likelihood& exact,
                                     std::vector<Vector> points, const Pooling& pooling);

// Throws FormatError if the plan is of another model.
void check_plan(const BlockPlan& plan, const Blocks& blocks);

// Of the posterior among the head move's directions. It depends on nothing that the move changes.
Matrix head_curvature(const Blocks& blocks, const BlockPlan& plan, double rho, const double* point);

// Adds `amounts` of the head move's directions to a point, or takes a gradient along them.
void move_along(const Blocks& blocks, const BlockPlan& plan, const double* amounts, double* point);
Matrix slopes_along(const Blocks& blocks, const BlockPlan& plan, const double* gradient);

}  // namespace bayesgpu
