// What must be known of each predictor before a fit, read in place.
#pragma once

#include <optional>
#include <vector>

#include "likelihood/data.h"

namespace bayesgpu {

struct ColumnSummary {
  std::optional<size_t> first_nonfinite;  // a row of the user's; if set, nothing else is
  double mean = 0;
  double sd = 0;  // 0 where the weights add up to 1 or less
  bool constant = false;
};

// Means and sds count `data.weights` as frequencies. The view must hold at least one row.
std::vector<ColumnSummary> summarise_columns(const Data& data, Workers& workers);

}  // namespace bayesgpu
