// The two ways from a surveyed posterior to its draws.
#pragma once

#include "run/fit.h"
#include "sampler/recorder.h"

namespace bayesgpu {

struct Sampling {
  Rows& rows;
  const FitSettings& settings;
  Initialisation& initial;  // each sampler adds its own part before it begins the run state
  Posterior& posterior;
  Whitened& whitened;
  const Recorder& recorder;
  RunState& run_state;
  const FitContext& context;
};

// Each goes on from the run state if that has started.
void run_nuts(const Sampling& sampling);

// `found` is null if the run state has started. Unless it gives a reason not to, it has recorded
// every draw. If it does, the run state is clear.
Refusal run_independence(const Sampling& sampling, const ModeSearch* found);

}  // namespace bayesgpu
