// The mode of a density and the curvature there, by Newton's method.
#pragma once

#include "model/density.h"
#include "model/whitened.h"

namespace bayesgpu {

struct NewtonStep {
  Matrix change;
  double distance;  // its length, in posterior standard deviations
};

// A factor that is not dense only preconditions conjugate gradients.
NewtonStep newton_step(Density& density, const Mode& here, Matrix gradient);

// Returns the highest point it reached, converged or not. Throws ModelError if the density is not
// finite at `start`.
Mode find_mode(CurvedDensity& density, Vector start);

struct Climb {
  Vector point;
  double log_density;
  double gain;
};

// By limited-memory BFGS, for a density of about unit scale that is finite at zero. No step moves a
// coordinate by more than its `reach`.
Climb climb_from_zero(Density& density, const Vector& reach, int most_steps);

}  // namespace bayesgpu
