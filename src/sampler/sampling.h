// The two ways from a surveyed posterior to its draws.
#pragma once

#include "run/fit.h"
#include "sampler/recorder.h"

namespace bayesgpu {

struct Sampling {
  Rows& rows;
  const FitSettings& settings;
  Groundwork& ground;  // each sampler adds its own part before it begins the journal
  Posterior& posterior;
  Whitened& whitened;
  const Recorder& recorder;
  Journal& journal;
  const FitContext& context;
};

// Each goes on from the journal if that has started.
void run_nuts(const Sampling& sampling);

// `found` is null if the journal has started. Unless it gives a reason not to, it has recorded
// every draw. If it does, the journal is clear.
Refusal run_independence(const Sampling& sampling, const Survey* found);

}  // namespace bayesgpu
