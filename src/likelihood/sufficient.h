// The sufficient statistics of a gaussian model with the identity link.
#pragma once

#include "likelihood/data.h"

namespace bayesgpu {

// The upper triangular R of the QR decomposition of sqrt(weight) [X, y - offset], with X as stored.
// Its rows have the same sum of squared residuals as the data's, at any coefficients. Reflections
// give it without forming X' X, which would lose half the digits.
Matrix triangular_rows(const Data& data, Workers& workers);

}  // namespace bayesgpu
