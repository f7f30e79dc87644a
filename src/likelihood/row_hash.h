// A hash of the rows, from which a fit's random numbers are keyed.
#pragma once

#include <array>
#include <cstdint>

#include "likelihood/data.h"

namespace bayesgpu {

// Two sums, modulo 2^32, of each row's hash times its weight. So they do not depend on the rows'
// order or on whether X is sparse, a weight of 2 is the row twice, and those of shards add up.
// Centres and scales are not applied.
std::array<uint32_t, 2> hash_rows(const Data& data, Workers& workers);

}  // namespace bayesgpu
