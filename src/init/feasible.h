// Points at which a density is finite, for links that rule some out.
#pragma once

#include "model/density.h"

namespace bayesgpu {

bool is_feasible(Density& density, const Vector& point);

// Draws the columns of `offsets` in towards those of `anchors` until their sums are feasible, and
// returns those.
Matrix feasible_sums(Density& density, const Matrix& anchors, Matrix offsets);

}  // namespace bayesgpu
