// Repeated rows as one row with their total weight.
#pragma once

#include <optional>
#include <vector>

#include "likelihood/data.h"

namespace bayesgpu {

struct Collapsed {
  std::vector<size_t> rows;  // of the user's: the first of each kind, in order
  Vector weights;
};

// Rows repeat if their stored entries, response and offset are equal. Gives nothing unless that at
// least halves them. Data with few repeats is known from a sample, and is not read in full.
std::optional<Collapsed> collapse_rows(const Data& data, const Workers& workers);

}  // namespace bayesgpu
