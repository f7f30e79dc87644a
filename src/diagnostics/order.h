// A variable's draws in rising order.
#pragma once

#include <cstdint>
#include <vector>

#include "support/matrix.h"

namespace bayesgpu {

struct Ranked {
  double value;
  uint32_t place;
  uint32_t key;  // for the sort alone
};

// The values must be finite.
std::vector<Ranked> rising_order(const double* values, size_t count);

// The same draws by their distance from `centre`, which becomes their value.
std::vector<Ranked> folded_order(const std::vector<Ranked>& rising, double centre);

}  // namespace bayesgpu
