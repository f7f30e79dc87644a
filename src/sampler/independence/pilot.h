// A trial of a proposal, which is then discarded: how well it does, and whether it can be improved.
#pragma once

#include <cstdint>

#include "init/approximation.h"
#include "model/density.h"
#include "sampler/independence/proposal.h"
#include "support/pareto.h"

namespace bayesgpu {

constexpr size_t kLongPilot = 1024;  // points

// Past this, a sampler that moves is not worth waiting for.
constexpr uint32_t kMaxStepsPerDraw = 200;

// Whether the weights' tail is too heavy for what was seen of it to speak for the rest.
bool has_heavy_tail(const WeightTail& weights, uint32_t steps_per_draw = 1);

struct Pilot {
  Proposal proposal;
  Matrix points;
  Vector log_densities;
  Vector weights;  // with a mean of 1
  WeightTail tail;

  // The largest weight far out in the least Gaussian directions, where no pilot of this size goes.
  double far_weight = 0;

  // The share of proposals that a chain accepts.
  double acceptance() const;

  // Enough for kept draws to be all but independent, if a step is this many times as likely to move
  // as an ordinary one. Above kMaxStepsPerDraw if none is.
  uint32_t steps_per_draw(double efficiency = 1) const;
};

// `density` is whitened by the approximation's mode. A thrifty pilot is short if it can be.
Pilot run_pilot(Density& density, const Approximation& gaussian, uint32_t seed, bool thrifty,
                Workers& workers);

}  // namespace bayesgpu
