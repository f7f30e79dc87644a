#include "run/summary.h"

#include <algorithm>

#include "model/parameters.h"
#include "sampler/independence/pilot.h"

namespace bayesgpu {

// A run shorter than the pilot knows less of the weights than that did.
std::pair<const WeightTail&, uint32_t> telling_weights(const IndependencePlan& plan,
                                                       const IndependenceState& state) {
  if (plan.subsampling || state.weights.count() < kLongPilot) return {plan.pilot_tail, 1};
  return {state.weights, plan.steps_per_draw};
}

IndependenceReport independence_report(const IndependencePlan& plan, const IndependenceState& state,
                                       size_t rows) {
  double steps = 0;
  double moves = 0;
  double read = 0;
  uint64_t longest = 0;
  for (const IndependenceChain& chain : state.chains) {
    steps += static_cast<double>(chain.steps);
    moves += static_cast<double>(chain.moves);
    read += chain.rows_read + static_cast<double>(chain.ordinary_steps) * static_cast<double>(rows);
    longest = std::max(longest, chain.longest_rejections);
  }
  return {moves / steps, telling_weights(plan, state).first.pareto_k(),
          static_cast<int>(plan.steps_per_draw), static_cast<double>(longest), read / steps};
}

RunSummary summarise(const RunState& run_state, const Model& model, size_t rows) {
  const Initialisation& initial = run_state.initialisation();
  RunSummary summary;
  summary.independence = initial.refused;
  if (const auto& plan = initial.independence) {
    summary.independence = independence_report(*plan, run_state.chains().independence, rows);
    if (plan->subsampling) summary.independence->lp_error = plan->subsampling->error;
  }
  for (const NutsChainState& chain : run_state.chains().nuts) {
    summary.divergences += chain.divergences;
    summary.saturated_trees += chain.saturated_trees;
  }
  const Parameters parameters(model);
  for (const WeightedMode& weighted : initial.modes) {
    summary.modes.push_back({parameters.to_user(weighted.point.data()), weighted.share});
  }
  return summary;
}

}  // namespace bayesgpu
