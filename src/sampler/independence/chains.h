// Metropolis-Hastings with a proposal that does not depend on the state, so that thousands of
// proposals are evaluated at once. docs/independence.md has the method.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "likelihood/expansion.h"
#include "model/density.h"
#include "sampler/independence/proposal.h"
#include "support/pareto.h"

namespace bayesgpu {

// The accept step that reads few rows.
struct SubsampledStep {
  Density& expanded;  // the density, with the likelihood's expansion in its place
  const RowRemainders& remainders;
  double max_rows;  // past which an ordinary step is cheaper

  // The rule is symmetric in the two points, so either kind of step is reversible.
  bool suits(const Vector& from, const Vector& to) const;
};

// All of it is frozen before the first step.
struct IndependenceSettings {
  uint32_t seed = 0;
  uint32_t steps_per_draw = 1;
  uint32_t iterations = 1000;    // warm-up included
  size_t points_at_once = 4096;  // changes no draw
  const SubsampledStep* subsampled = nullptr;
};

struct IndependenceChain {
  Vector position;
  double log_density = 0;  // the expanded one, if steps are subsampled
  double log_proposal = 0;
  uint64_t steps = 0;
  double chance_sum = 0;  // of moving, over this iteration's steps

  uint64_t moves = 0;
  uint64_t rejections = 0;  // since the last move
  uint64_t longest_rejections = 0;
  uint64_t ordinary_steps = 0;
  double rows_read = 0;  // by subsampled steps, on average

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.position);
    archive(self.log_density, self.log_proposal, self.steps, self.chance_sum, self.moves,
            self.rejections, self.longest_rejections, self.ordinary_steps, self.rows_read);
  }
};

// Between batches, when all chains have taken as many steps.
struct IndependenceState {
  std::vector<IndependenceChain> chains;
  WeightTail weights;  // of all proposals so far; subsampled steps do not learn theirs

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.chains, self.weights);
  }
};

// `starts` has a column for each chain. Throws ModelError if the density is not finite at one.
IndependenceState first_state(Density& density, const Proposal& proposal, const Matrix& starts);

class IndependenceChains {
 public:
  // Is told of each completed iteration, counted from 0, on any thread but one for each chain.
  using OnIteration = std::function<void(size_t id, uint32_t iteration, const IndependenceChain&,
                                         double accept_stat)>;

  // It evaluates the density where the chains stand, so they can go on with another back end.
  IndependenceChains(Density& density, Proposal proposal, const IndependenceSettings& settings,
                     IndependenceState state, Workers& workers);

  // Takes one batch of steps, or none if it or `finish` throws. Returns false once all are taken.
  bool advance(
      const OnIteration& on_iteration, const std::function<void()>& finish = [] {});

  const IndependenceState& state() const { return settled_; }
  uint32_t iterations() const;
  size_t passes() const { return passes_; }

 private:
  // Where a chain's next step finds its random numbers and its proposal.
  struct Step {
    Random random;
    uint32_t number;  // within the iteration
    size_t column;
  };

  Density& batch_density() {
    return settings_.subsampled ? settings_.subsampled->expanded : density_;
  }
  Step step_of(size_t id, uint64_t steps) const;
  void propose(size_t steps);
  void walk(size_t id, const OnIteration& on_iteration);
  bool take_ordinary_steps(const OnIteration& on_iteration);
  void decide(size_t id, double log_density_ratio, const OnIteration& on_iteration);

  Density& density_;
  Proposal proposal_;
  IndependenceSettings settings_;
  Workers& workers_;
  IndependenceState settled_;
  std::vector<IndependenceChain> chains_;  // these two are within a batch
  WeightTail weights_;
  size_t passes_ = 0;

  // The batch holds these steps of every chain, a chain after another.
  uint64_t first_step_ = 0;
  uint64_t end_step_ = 0;
  Evaluation batch_;
  Vector log_proposals_;
};

}  // namespace bayesgpu
