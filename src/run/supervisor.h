// Takes chains to their end, and on the way audits the device and keeps the run state.
#pragma once

#include <functional>

#include "sampler/sampling.h"

namespace bayesgpu {

// Either sampler.
struct Stepper {
  // Takes one pass or batch, or returns false. If it throws, the chains still stand somewhere
  // valid.
  std::function<bool()> advance;
  std::function<ChainStates()> chains;
  std::function<uint32_t()> iterations;  // of the slowest chain
};

// The run state must have started. However this ends, it leaves there the last chains that is not
// known to be wrong.
void supervise(const Sampling& sampling, const Stepper& stepper);

}  // namespace bayesgpu
