// The two ways from a surveyed posterior to its draws.
#pragma once

#include "run/fit.h"
#include "run/recorder.h"

namespace bayesgpu {

struct Sampling {
  const Data& data;
  const FitSettings& settings;
  const Survey& found;
  Posterior& posterior;
  Whitened& whitened;
  const Recorder& recorder;
  const FitContext& context;

  void show(const Progress& progress) const {
    if (context.on_progress) context.on_progress(progress);
  }
};

void run_nuts(const Sampling& sampling, FitReport& report);

// Unless it gives a reason not to, it has recorded every draw and named itself in the report.
Refusal run_independence(const Sampling& sampling, FitReport& report);

}  // namespace bayesgpu
