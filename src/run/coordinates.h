// A posterior in the coordinates that a run's chains move in.
#pragma once

#include <optional>

#include "sampler/state.h"

namespace bayesgpu {

struct Coordinates {
  Coordinates(Posterior& posterior, const Groundwork& ground, Workers& workers)
      : whitened(ground.pooling
                     ? static_cast<Density&>(pooled.emplace(posterior, *ground.pooling, workers))
                     : posterior,
                 ground.mode, &workers) {}

  std::optional<Pooled> pooled;
  Whitened whitened;
};

}  // namespace bayesgpu
