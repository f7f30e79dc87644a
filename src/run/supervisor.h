// Takes chains to their end, and on the way audits the device and keeps the run's state.
#pragma once

#include "checkpoint/run_state.h"
#include "sampler/sampler.h"

namespace bayesgpu {

// However this ends, `run_state` holds the chains' last state that is not known to be wrong.
void supervise(const Sampling& sampling, Sampler& sampler, RunState& run_state);

}  // namespace bayesgpu
