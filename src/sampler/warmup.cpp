#include "sampler/warmup.h"

#include <algorithm>

#include "init/approximation.h"

namespace bayesgpu {
namespace {

constexpr uint32_t kShortWarmup = 100;
constexpr uint32_t kMediumWarmup = 300;
constexpr uint32_t kFullWarmup = 1000;
constexpr uint32_t kLeastWarmupWithTrial = 500;
constexpr uint32_t kLastStretch = 100;

// Stan's schedule: a stretch to reach the posterior, windows that double, a stretch for the step.
std::vector<uint32_t> window_bounds(uint32_t iterations) {
  if (iterations < 20) return {};
  const uint32_t start = std::min<uint32_t>(75, iterations / 7);
  const uint32_t end = iterations - std::min(kLastStretch, iterations / 3);
  std::vector<uint32_t> bounds{start};
  // A window takes the rest too if the next would not fit.
  for (uint64_t length = 25; bounds.back() + 3 * length <= end; length *= 2) {
    bounds.push_back(bounds.back() + static_cast<uint32_t>(length));
  }
  bounds.push_back(end);
  return bounds;
}

}  // namespace

uint32_t Warmup::adapting() const {
  return window_bounds.empty() ? iterations
                               : std::min(iterations, window_bounds.back() + kLastStretch);
}

Warmup plan_warmup(double misfit, std::optional<uint32_t> iterations, bool with_trial) {
  if (misfit < kNearlyGaussian) return {iterations.value_or(kShortWarmup), {}};
  const uint32_t medium = with_trial ? kLeastWarmupWithTrial : kMediumWarmup;
  const uint32_t length = iterations.value_or(misfit < kRoughlyGaussian ? medium : kFullWarmup);
  const uint32_t trial = with_trial && length >= kLeastWarmupWithTrial ? length / 5 * 2 : 0;
  return {length, window_bounds(length - trial)};
}

}  // namespace bayesgpu
