#include "sampler/gibbs/pilot.h"

#include <algorithm>
#include <utility>

#include "sampler/gibbs/sweeps.h"
#include "sampler/trace.h"

namespace bayesgpu {
namespace {

constexpr size_t kPilotChains = 4;
constexpr uint32_t kSettlingRounds = 3;
constexpr uint32_t kSettlingSweeps = 15;              // in each
constexpr uint32_t kPilotStream = uint32_t{1} << 31;  // no chain of the run has it

// More where they cost little.
uint32_t measured_sweeps(const Extent& extent, const Model& model) {
  constexpr size_t kAffordableEntries = 20000000;
  const size_t entries = extent.entries * model.shape.predictors + 20 * model.dimension();
  return static_cast<uint32_t>(std::clamp<size_t>(kAffordableEntries / entries, 120, 400));
}

std::vector<Vector> points_of(const Sweeps& sweeps, size_t chains) {
  std::vector<Vector> points(chains);
  for (size_t id = 0; id < chains; ++id) points[id] = sweeps.point(id);
  return points;
}

}  // namespace

// Quadratics at the mode are biased where levels have few rows, and a move of an sd adds that up
// over all the levels. So they are measured again where the chains have gone.
std::optional<BlockPilot> run_block_pilot(const Blocks& blocks, const Sampling& sampling,
                                          const std::vector<Vector>& starts) {
  const auto host =
      sampling.settings.is_single() && blocks.model.linear ? sampling.rows.exact() : nullptr;
  Likelihood& exact = host ? *host : sampling.posterior.likelihood();
  const auto plan_at = [&](std::vector<Vector> points) {
    return plan_blocks(blocks, sampling.posterior, exact, std::move(points),
                       sampling.initial.pooling.value());
  };
  std::optional<BlockPlan> plan = plan_at({sampling.initial.modes.front().point});
  if (!plan) return std::nullopt;

  std::vector<Vector> points = starts;
  while (points.size() < kPilotChains) points.push_back(starts[points.size() % starts.size()]);
  const auto job = [&](uint32_t first, uint32_t count) {
    return SweepJob{blocks, plan.value(), sampling, points, kPilotStream, first, first + count};
  };
  check_device_sweeps(job(0, 0));
  for (uint32_t round = 0; round < kSettlingRounds; ++round) {
    const auto sweeps = begin_sweeps(job(round * kSettlingSweeps, kSettlingSweeps));
    for (uint32_t sweep = 0; sweep < kSettlingSweeps; ++sweep) sweeps->iterate();
    points = points_of(*sweeps, points.size());
    if (blocks.model.linear) continue;
    if (auto better = plan_at({points.begin(), points.begin() + kPilotChains}))
      plan = std::move(better);
  }

  const uint32_t measured = measured_sweeps(sampling.rows.extent(), blocks.model);
  const auto sweeps = begin_sweeps(job(kSettlingRounds * kSettlingSweeps, measured));
  std::vector<Vector> traces(points.size());
  for (uint32_t sweep = 0; sweep < measured; ++sweep) {
    sweeps->iterate();
    for (size_t id = 0; id < traces.size(); ++id)
      add_to_trace(sampling.posterior, sweeps->point(id).data(), traces[id]);
  }
  const double each = iterations_per_effective_draw(traces, measured, sampling.context.workers);
  return BlockPilot{*plan, each, each * static_cast<double>(sweeps->passes()) / measured,
                    points_of(*sweeps, starts.size())};
}

}  // namespace bayesgpu
