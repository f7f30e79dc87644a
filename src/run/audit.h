// A check of a running device: is the density at the chains' draws what the host makes it?
#pragma once

#include "checkpoint/run_state.h"
#include "likelihood/rows.h"
#include "model/density.h"
#include "model/model.h"

namespace bayesgpu {

// Takes a few chains, others at each `turn`. It compares the host's values with those that the
// chains hold and, unless it is null, with those that the `device`'s whitened density gives now.
// Then it either marks the run state's chains as trusted, or rolls it back and throws DeviceError.
void audit(RunState& run_state, Rows& rows, const Model& model, Workers& workers,
           Density* device = nullptr, size_t turn = 0);

// The sd of the error in the log densities of some of the run state's draws, against the host's.
double stored_noise(const RunState& run_state, const FitSettings& settings, Rows& rows,
                    const Model& model, Workers& workers);

}  // namespace bayesgpu
