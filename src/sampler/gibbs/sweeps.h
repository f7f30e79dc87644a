// The block sampler's chains, which take each move together and so share its pass over the rows.
#pragma once

#include "sampler/gibbs/chain.h"

namespace bayesgpu {

class Sweeps {
 public:
  // Throws ModelError if the density is not finite at a start. The other arguments must stay.
  Sweeps(const Blocks& blocks, const BlockPlan& plan, Posterior& posterior,
         const std::vector<Vector>& starts);
  Sweeps(const Sweeps&) = delete;
  Sweeps& operator=(const Sweeps&) = delete;

  // The random numbers are those of `iteration`, and of the chains from `first_stream` on.
  void iterate(uint32_t seed, uint32_t first_stream, uint32_t iteration);

  const std::vector<BlockChain>& chains() const { return chains_; }
  uint64_t passes() const { return passes_; }

 private:
  // A proposal, a pass over the rows, and what follows from it: for these chains, or for all.
  template <class Propose, class Decide>
  void move(const std::vector<BlockChain*>& movers, Propose propose, Decide decide);
  template <class Propose, class Decide>
  void move(Propose propose, Decide decide) {
    move(all_, propose, decide);
  }

  void sweep();

  const Blocks& blocks_;
  const BlockPlan& plan_;
  std::vector<std::vector<size_t>> nests_;  // of a linear model
  Posterior rows_;
  std::vector<BlockChain> chains_;
  std::vector<BlockChain*> all_;
  Evaluation pass_;
  uint64_t passes_ = 0;
};

}  // namespace bayesgpu
