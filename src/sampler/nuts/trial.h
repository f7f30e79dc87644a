// The last part of a multilevel model's warm-up. It runs as sampling will, and shows whether that
// needs smaller steps, or more trajectories for each draw. No kept draw has a part in the choice.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/matrix.h"

namespace bayesgpu {

// Errors of this size are far commoner than divergences, and arise in the same places.
constexpr double kRoughEnergyError = 3;

constexpr double kMostTrajectoriesPerDraw = 8;

inline double step_after_rough_trajectory(double step_size, double adapted) {
  constexpr double kShrinkage = 0.85;
  constexpr double kLeastShare = 0.2;
  return std::max(step_size * kShrinkage, adapted * kLeastShare);
}

struct Trial {
  std::vector<Vector> traces;  // see sampler/trace.h. Empty once it is judged
  uint32_t trajectories_per_draw = 1;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.traces, self.trajectories_per_draw);
    archive.require(self.trajectories_per_draw > 0);
  }
};

}  // namespace bayesgpu
