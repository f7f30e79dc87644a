// Columns that the data cannot tell apart.
#pragma once

#include <vector>

#include "likelihood/likelihood.h"
#include "support/workers.h"

namespace bayesgpu {

// Each set lists stored columns in order, the last being a linear combination of the others.
std::vector<std::vector<size_t>> collinear_sets(Likelihood& likelihood, const Workers& workers);

// Whether some column is zero, or anywhere near a combination of earlier ones.
bool has_dependent_column(Likelihood& likelihood, const Workers& workers);

// Takes the lower triangle of X'WX. For each column, the sum of squares that is left once all the
// others have explained what they can; or 0 if it is in a collinear set.
Vector residual_squares(Matrix gram, Workers& workers);

}  // namespace bayesgpu
