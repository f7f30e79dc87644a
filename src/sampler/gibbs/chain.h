// One chain of the block sampler. Each move proposes a point, and is then told what the rows say.
#pragma once

#include "sampler/gibbs/plan.h"
#include "sampler/gibbs/scales.h"

namespace bayesgpu {

// A point of the model, and there the posterior of `Blocks::rows_model`.
struct BlockPoint {
  Vector point;
  double value = 0;
  Vector gradient = {};
  Vector column_values = {};  // unless the model is linear
};

class BlockChain {
 public:
  BlockChain(const Blocks& blocks, const BlockPlan& plan, Vector start)
      : blocks_(blocks), plan_(plan), hierarchy_(blocks.model.hierarchy), next_{std::move(start)} {}

  const Vector& point() const { return now_.point; }
  double log_density() const;

  // Its point is the one to evaluate, and the rest is for the answer.
  BlockPoint& proposal() { return next_; }

  void begin_iteration(Random random);
  double acceptance() const { return accepted_ / proposed_; }  // since then

  // Moves to the proposal, which needed no accept step.
  void take() {
    std::swap(now_, next_);
    has_slopes_ = true;
  }

  // After the levels have moved, only the value is known where the chain stands. Until it has taken
  // a proposal, if only this one, it can move nothing but scales.
  bool has_slopes() const { return has_slopes_; }
  void propose_to_stay() { next_.point = now_.point; }

  // Langevin steps: in the head, with the levels making up for it; and in the auxiliary parameters.
  void propose_head();
  void decide_head();
  void propose_auxiliaries();
  void decide_auxiliaries();

  // It needs no pass.
  void move_horseshoe() { walk_horseshoe(hierarchy_, stream_, now_.point.data()); }

  // In a linear model: a nest's hyperparameters and then its effects, exactly. Follow with take().
  void draw_nest(const std::vector<size_t>& pools);

  // In any other: a Langevin step for every level, each accepted on its own.
  void propose_levels(size_t k);
  void decide_levels(size_t k);

  // Then the hyperparameters, with each level keeping its place in its conditional.
  void propose_scales(size_t k);
  void decide_scales(size_t k);

 private:
  double rho() const;
  double draw_pull();
  double draw_level_pull();
  bool count(bool accepted, double weight = 1);

  // Of the whole posterior.
  double total(const BlockPoint& at, Vector& gradient) const;

  // A Langevin step in whitened coordinates, and its accept step given the slopes at its end.
  Matrix start_langevin(Matrix slopes, const std::vector<size_t>& unused = {});
  void end_langevin(double value, const Matrix& slopes);

  Matrix auxiliary_slopes(const Vector& gradient) const;

  // The normals of `point`'s effects, under the quadratics that have the gradient of `at`.
  Vector level_normals(size_t k, const BlockPoint& at, Vector point);
  void exchange_with_parent(size_t k, double* point);

  const Blocks& blocks_;
  const BlockPlan& plan_;
  const Hierarchy& hierarchy_;
  RandomStream stream_;
  BlockPoint now_;
  BlockPoint next_;
  bool has_slopes_ = false;
  double accepted_ = 0;
  double proposed_ = 0;

  // From a proposal to its accept step.
  double pull_ = 1;
  double log_ratio_ = 0;
  Matrix step_;
  std::unique_ptr<Cholesky> factor_;  // of the head's curvature
  Vector noise_;
  Vector numbers_;
};

}  // namespace bayesgpu
