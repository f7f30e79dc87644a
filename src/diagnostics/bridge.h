// The densities that bridge sampling needs for a marginal likelihood (Meng and Wong 1996).
#pragma once

#include <optional>

#include "likelihood/rows.h"
#include "model/posterior.h"

namespace bayesgpu {

// Logarithms, at some points. The posterior's are the model's own, and lack its constants.
struct BridgeSide {
  Vector posterior;
  Vector proposal;
};

struct Bridge {
  BridgeSide at_draws;
  BridgeSide at_proposals;  // as many
};

// The proposal is normal in the scales, and given those it is Laplace's approximation. It is made
// from the `fitted` draws, and met by the `others`; both are points of the posterior. Empty if that
// approximation is too dear.
std::optional<Bridge> build_bridge(Posterior& posterior, const Rows& rows, const Matrix& fitted,
                                   const Matrix& others, double spread, uint32_t seed);

}  // namespace bayesgpu
