// Few weighted values that stand for all of a response, in a sum of terms in it alone.
#pragma once

#include "likelihood/data.h"

namespace bayesgpu {

struct ResponseTable {
  Vector values;
  Vector weights;
};

// Small whole numbers stand for themselves. Each doubling from 128 up has 20 values, whose weights
// may be negative. They give the sum to rounding, if its terms are analytic for all positive y.
ResponseTable tabulate_response(const Data& data);

}  // namespace bayesgpu
