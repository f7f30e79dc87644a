#include "sampler/gibbs/pilot.h"

#include <algorithm>
#include <utility>

#include "sampler/gibbs/sweeps.h"
#include "sampler/trace.h"

namespace bayesgpu {
namespace {

constexpr size_t kPilotChains = 4;
constexpr int kSettlingRounds = 3;
constexpr uint32_t kSettlingSweeps = 15;              // in each
constexpr uint32_t kPilotStream = uint32_t{1} << 31;  // no chain of the run has it

// More where they cost little.
uint32_t measured_sweeps(const Extent& extent, const Model& model) {
  constexpr size_t kAffordableEntries = 20000000;
  const size_t entries = extent.entries * model.shape.predictors + 20 * model.dimension();
  return static_cast<uint32_t>(std::clamp<size_t>(kAffordableEntries / entries, 120, 400));
}

std::vector<Vector> points_of(const Sweeps& sweeps) {
  std::vector<Vector> points;
  for (const BlockChain& chain : sweeps.chains()) points.push_back(chain.point());
  return points;
}

}  // namespace

// Quadratics at the mode are biased where levels have few rows, and a move of an sd adds that up
// over all the levels. So they are measured again where the chains have gone.
std::optional<BlockPilot> run_block_pilot(const Blocks& blocks, const Sampling& sampling,
                                          const std::vector<Vector>& starts) {
  const auto host = sampling.settings.is_single() ? sampling.rows.exact() : nullptr;
  Likelihood& exact = host ? *host : sampling.posterior.likelihood();
  const auto plan_at = [&](std::vector<Vector> points) {
    return plan_blocks(blocks, sampling.posterior, exact, std::move(points),
                       sampling.initial.pooling.value());
  };
  std::optional<BlockPlan> plan = plan_at({sampling.initial.modes.front().point});
  if (!plan) return std::nullopt;

  std::vector<Vector> points = starts;
  while (points.size() < kPilotChains) points.push_back(starts[points.size() % starts.size()]);
  uint32_t done = 0;
  for (int round = 0; round < kSettlingRounds; ++round) {
    Sweeps sweeps(blocks, *plan, sampling.posterior, points);
    for (uint32_t sweep = 0; sweep < kSettlingSweeps; ++sweep)
      sweeps.iterate(sampling.settings.seed, kPilotStream, done++);
    points = points_of(sweeps);
    if (blocks.model.linear) continue;
    if (auto better = plan_at({points.begin(), points.begin() + kPilotChains}))
      plan = std::move(better);
  }

  Sweeps sweeps(blocks, *plan, sampling.posterior, points);
  const uint32_t measured = measured_sweeps(sampling.rows.extent(), blocks.model);
  std::vector<Vector> traces(points.size());
  for (uint32_t sweep = 0; sweep < measured; ++sweep) {
    sweeps.iterate(sampling.settings.seed, kPilotStream, done++);
    for (size_t id = 0; id < traces.size(); ++id)
      add_to_trace(sampling.posterior, sweeps.chains()[id].point().data(), traces[id]);
  }
  const double each = iterations_per_effective_draw(traces, measured, sampling.context.workers);
  points = points_of(sweeps);
  points.resize(starts.size());
  return BlockPilot{*plan, each, each * static_cast<double>(sweeps.passes()) / measured,
                    std::move(points)};
}

}  // namespace bayesgpu
