// Sampling beside the boundary of a link.
#pragma once

#include <vector>

#include "likelihood/rows.h"
#include "model/posterior.h"
#include "model/whitened.h"

namespace bayesgpu {

// `posterior` is over `likelihood`. Each time Newton's method runs into a constraint, that gets a
// log barrier, and the search goes on.
Mode find_barrier_mode(Posterior& posterior, LogBarrier& likelihood, Rows& rows, double side,
                       const Vector& start);

// The constraints that chains can reach from the mode, in whitened coordinates. One that is missed
// costs divergences, and no accuracy. There are none where a coefficient is a logarithm, as they
// would not be flat.
std::vector<Constraint> constraints_in_reach(const Posterior& posterior,
                                             const LogBarrier& likelihood, Rows& rows, double side,
                                             const Mode& mode);

}  // namespace bayesgpu
