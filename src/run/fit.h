// A fit from start to end.
#pragma once

#include <optional>
#include <vector>

#include "checkpoint/run_state.h"
#include "diagnostics/convergence.h"

namespace bayesgpu {

// What only a finished run has.
struct FitReport {
  bool dropped_draws = false;            // the run state's last ones, which the host found wrong
  std::optional<double> rounding_noise;  // in single precision; see placement/verify.h
  std::vector<Convergence> convergence;  // for each variable of the draws

  // If asked for: at the mode, the likelihood's slope in each parameter over the root of its
  // curvature. Only the priors keep it from zero. If they and the model are right, its sd is
  // below 1.
  Vector prior_scores;
};

// Above this sd of the log density's error, single precision is refused with a PrecisionError.
constexpr double kMaxRoundingNoise = 0.01;

// Goes on from where the run state stands. If it throws, the run state is saved, and holds nothing
// that is known to be wrong.
FitReport fit(Rows& rows, const Model& model, const Guess& guess, const FitSettings& settings,
              RunState& run_state, const FitContext& context);

// Compares a run that has stopped with the host, and drops the draws that it finds wrong. Returns
// whether there were any. `settings` says where the run is to go on.
bool drops_wrong_draws(RunState& run_state, const FitSettings& settings, Rows& rows,
                       const Model& model, Workers& workers);

}  // namespace bayesgpu
