// How long warm-up lasts, and when in it the metric is estimated.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/density.h"

namespace bayesgpu {

struct Warmup {
  uint32_t iterations = 0;
  // Iterations from one bound up to the next form a window, at whose end the metric is replaced.
  std::vector<uint32_t> window_bounds;
};

// Points from the standard normal, a whitened density's Gaussian approximation.
Matrix pilot_points(size_t dimension, uint32_t seed);

// How far a whitened density is from the standard normal, whose gradient at z is -z: the root mean
// square of gradient + z over the points, for the worst coordinate. Infinite if any is not finite.
double gaussian_misfit(Density& whitened, const Matrix& points);

// A misfit near zero needs only a step size. `iterations` overrides the length.
Warmup plan_warmup(double misfit, std::optional<uint32_t> iterations);

}  // namespace bayesgpu
