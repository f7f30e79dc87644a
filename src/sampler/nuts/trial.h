// The last part of a multilevel model's warm-up. It runs as sampling will, and shows whether that
// needs smaller steps, or more trajectories for each draw. No kept draw has a part in the choice.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "sampler/nuts/adaptation.h"

namespace bayesgpu {

// Errors of this size are far commoner than divergences, and arise in the same places.
constexpr double kRoughEnergyError = 3;

inline double step_after_rough_trajectory(double step_size, double adapted) {
  constexpr double kShrinkage = 0.85;
  constexpr double kLeastShare = 0.2;
  return std::max(step_size * kShrinkage, adapted * kLeastShare);
}

// `moves` has had the trial's positions, with their increments in the place of gradients. It is
// empty if there was no trial. A coordinate with the autocorrelation r takes about
// (1 + r) / (1 - r) trajectories for each effective draw.
inline uint32_t trajectories_per_draw(const MetricEstimator& moves) {
  constexpr double kDrawsPerEffectiveDraw = 3.5;
  constexpr double kMost = 8;
  const double each = 4 * moves.largest_ratio() - 1;
  return static_cast<uint32_t>(std::clamp(std::ceil(each / kDrawsPerEffectiveDraw), 1.0, kMost));
}

}  // namespace bayesgpu
