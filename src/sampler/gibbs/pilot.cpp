#include "sampler/gibbs/pilot.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "diagnostics/convergence.h"
#include "sampler/gibbs/sweeps.h"

namespace bayesgpu {
namespace {

constexpr size_t kLeastChains = 4;
constexpr uint32_t kSettlingSweeps = 40;
constexpr uint32_t kMeasuredSweeps = 120;
constexpr uint32_t kPilotStream = uint32_t{1} << 31;  // no chain of the run has it

}  // namespace

BlockPilot run_block_pilot(const Blocks& blocks, const BlockPlan& plan, const Sampling& sampling,
                           const std::vector<Vector>& starts) {
  std::vector<Vector> all = starts;
  while (all.size() < kLeastChains) all.push_back(starts[all.size() % starts.size()]);
  Sweeps sweeps(blocks, plan, sampling.posterior, all);
  // The user's parameters end with the effects.
  const size_t watched = blocks.model.dimension() - blocks.model.hierarchy.effects;
  Matrix draws(kMeasuredSweeps * all.size(), watched);
  for (uint32_t sweep = 0; sweep < kSettlingSweeps + kMeasuredSweeps; ++sweep) {
    sweeps.iterate(sampling.settings.seed, kPilotStream, sweep);
    for (size_t id = 0; sweep >= kSettlingSweeps && id < all.size(); ++id) {
      const Vector values =
          sampling.posterior.parameters().to_user(sweeps.chains()[id].point().data());
      for (size_t v = 0; v < watched; ++v)
        draws(id * kMeasuredSweeps + sweep - kSettlingSweeps, v) = values[v];
    }
  }

  double lowest = std::numeric_limits<double>::infinity();
  for (const Convergence& one : diagnose({draws.column(0), kMeasuredSweeps, all.size(), watched},
                                         sampling.context.workers)) {
    lowest = std::min(lowest, std::isnan(one.ess_bulk) ? 1 : one.ess_bulk);
  }
  const double each = static_cast<double>(draws.rows()) / lowest;
  BlockPilot pilot{
      each, each * static_cast<double>(sweeps.passes()) / (kSettlingSweeps + kMeasuredSweeps), {}};
  for (size_t id = 0; id < starts.size(); ++id) pilot.ends.push_back(sweeps.chains()[id].point());
  return pilot;
}

}  // namespace bayesgpu
