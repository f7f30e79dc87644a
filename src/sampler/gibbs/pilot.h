// A trial run of the block sampler, whose draws are discarded.
#pragma once

#include "sampler/gibbs/plan.h"
#include "sampler/sampler.h"

namespace bayesgpu {

struct BlockPilot {
  BlockPlan plan;

  // For each effective draw of the slowest parameter that is no level's effect.
  double sweeps;
  double passes;

  std::vector<Vector> ends;
};

// It has at least four chains, which take turns at the starts. Empty if no plan can be made.
std::optional<BlockPilot> run_block_pilot(const Blocks& blocks, const Sampling& sampling,
                                          const std::vector<Vector>& starts);

}  // namespace bayesgpu
