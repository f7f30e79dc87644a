// Discarded draws of a model's main parameters, which show how well a sampler mixes.
#pragma once

#include "model/posterior.h"

namespace bayesgpu {

// Appends, on the user's scale, all but the groups' effects, the horseshoe's local scales, and
// coefficients past the first hundred.
void add_to_trace(const Posterior& posterior, const double* point, Vector& trace);

// Of the slowest parameter. Each chain's trace has `iterations`.
double iterations_per_effective_draw(const std::vector<Vector>& traces, size_t iterations,
                                     Workers& workers);

// Enough to make a third of the draws effective, up to `most`.
double steps_per_draw(double per_effective_draw, double most);

}  // namespace bayesgpu
