// Repeated rows as one row with their total weight.
#pragma once

#include <optional>
#include <vector>

#include "likelihood/data.h"

namespace bayesgpu {

struct Collapsed {
  std::vector<size_t> rows;  // of the user's: the first of each kind, in order
  Vector weights;
  Vector response;
  std::vector<size_t> kinds;  // for each row of the view, its place in `rows`
};

// Rows repeat if their stored entries, offset and response are equal. With `pool_responses`, for a
// log likelihood that is linear in the response, that may differ and is averaged.
//
// Gives nothing unless the rows are at least halved. Data with few repeats is known from a sample,
// and is not read in full.
std::optional<Collapsed> collapse_rows(const Data& data, bool pool_responses,
                                       const Workers& workers);

}  // namespace bayesgpu
