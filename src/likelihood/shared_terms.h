// The part of a log likelihood that is the same for every row.
#pragma once

#include <memory>

#include "likelihood/data.h"
#include "likelihood/likelihood.h"
#include "likelihood/pointwise.h"

namespace bayesgpu {

// Its points hold only the auxiliary parameters. Null if the family has no such terms.
std::unique_ptr<Likelihood> shared_terms(const Data& data);

// Those terms for one row, at each draw.
Vector shared_values(const Data& data, const Draws& draws);

// The value at which all of a single-precision likelihood takes an auxiliary parameter. It has few
// enough bits that adding it to a row's number does not round it again.
double rounded_auxiliary(double value, const Family& family);

}  // namespace bayesgpu
