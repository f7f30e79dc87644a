#include "run/summary.h"

#include <algorithm>

#include "model/parameters.h"
#include "sampler/independence/pilot.h"

namespace bayesgpu {

// A run shorter than the pilot knows less of the weights than that did.
std::pair<const WeightTail&, uint32_t> telling_weights(const IndependencePlan& plan,
                                                       const IndependenceState& state) {
  if (plan.shortcut || state.weights.count() < kLongPilot) return {plan.pilot_tail, 1};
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

RunSummary summarise(const Journal& journal, const Model& model, size_t rows) {
  const Groundwork& ground = journal.groundwork();
  RunSummary summary;
  summary.independence = ground.refused;
  if (const auto& plan = ground.independence) {
    summary.independence = independence_report(*plan, journal.standing().independence, rows);
    if (plan->shortcut) summary.independence->lp_error = plan->shortcut->error;
  }
  for (const ChainState& chain : journal.standing().nuts) {
    summary.divergences += chain.divergences;
    summary.saturated_trees += chain.saturated_trees;
  }
  const Parameters parameters(model);
  for (const Peak& peak : ground.peaks) {
    summary.peaks.push_back({parameters.to_user(peak.point.data()), peak.share});
  }
  return summary;
}

}  // namespace bayesgpu
