// The Gaussian approximation at the mode, and how good it is.
#pragma once

#include <cstdint>

#include "model/whitened.h"

namespace bayesgpu {

struct Approximation {
  Mode mode;
  Matrix pilot;  // a few points drawn from it

  // Whitened, a Gaussian's gradient at z is -z. These are gradient + z, at each of those points.
  Matrix residuals;

  // Their root mean square, for the worst coordinate. Infinite if any is not finite, or Newton did
  // not converge.
  double misfit;
};

constexpr double kNearlyGaussian = 0.1;
constexpr double kRoughlyGaussian = 0.5;

constexpr uint32_t kPilotPoints = 32;

// Standard normal ones.
Matrix pilot_points(size_t dimension, uint32_t seed);

// Takes a result of find_mode(), and may move on from it to a higher one.
Approximation approximate(CurvedDensity& density, Mode mode, uint32_t seed);

}  // namespace bayesgpu
