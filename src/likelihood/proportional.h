// Columns that are multiples of each other, found in one reading of the data.
#pragma once

#include <vector>

#include "likelihood/data.h"

namespace bayesgpu {

// Sets of stored columns, each in order. Columns of zeros are in none. For data too wide to factor,
// where init/collinearity.h would find longer combinations too.
std::vector<std::vector<size_t>> proportional_sets(const Data& data, const Workers& workers);

}  // namespace bayesgpu
