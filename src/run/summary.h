// The figures of a run, finished or not.
#pragma once

#include "checkpoint/run_state.h"
#include "model/model.h"

namespace bayesgpu {

struct RunSummary {
  std::optional<IndependenceReport> independence;
  size_t divergences = 0;
  size_t saturated_trees = 0;
  std::vector<WeightedMode> modes;  // on the user's scale
};

// The run state must have started. `rows` are those that a pass reads.
RunSummary summarise(const RunState& run_state, const Model& model, size_t rows);

// The weights that say most about a run's tail, and the steps for each draw that they stand for.
std::pair<const WeightTail&, uint32_t> telling_weights(const IndependencePlan& plan,
                                                       const IndependenceState& state);

IndependenceReport independence_report(const IndependencePlan& plan, const IndependenceState& state,
                                       size_t rows);

}  // namespace bayesgpu
