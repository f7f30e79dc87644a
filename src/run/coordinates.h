// A posterior in the coordinates that a run's chains move in.
#pragma once

#include <optional>

#include "sampler/initialisation.h"

namespace bayesgpu {

struct Coordinates {
  Coordinates(Posterior& posterior, const Initialisation& initial, Workers& workers)
      : whitened(initial.pooling
                     ? static_cast<Density&>(pooled.emplace(posterior, *initial.pooling, workers))
                     : posterior,
                 initial.mode, &workers) {}

  std::optional<Pooled> pooled;
  Whitened whitened;
};

}  // namespace bayesgpu
