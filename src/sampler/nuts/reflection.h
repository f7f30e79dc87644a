// The drift of a leapfrog step, within linear constraints.
#pragma once

#include <vector>

#include "likelihood/boundary.h"

namespace bayesgpu {

// Moves for `time`, which may be negative, and reflects the momentum off each constraint that it
// meets (Afshar and Domke 2015). That keeps volume and can be reversed, so the draws stay exact. A
// path that is caught in a corner ends at NaN.
void drift(Vector& position, Vector& momentum, const Vector& inverse_metric, double time,
           const std::vector<Constraint>& constraints);

}  // namespace bayesgpu
