// What must be known of each predictor before a fit, read in place.
#pragma once

#include <optional>
#include <vector>

#include "likelihood/data.h"

namespace bayesgpu {

struct ColumnSummary {
  std::optional<size_t> first_nonfinite;  // a row of the user's; if set, nothing else is
  double mean = 0;
  double sd = 0;
  bool constant = false;
  bool has_gaps = false;  // it is sparse, and some rows have no entry

  // The median of a few evenly spaced rows, and their median distance from it. One wild value drags
  // the mean away from every other row, and leaves these alone. Sparse data has only a middle.
  double middle = 0;
  double typical_distance = 0;
  size_t farthest = 0;  // the user's row that is farthest from the middle

  // As the middle, but of rows that are evenly spaced by weight, and alike for dense and sparse.
  double median = 0;
};

// Means and sds count `data.weights` as frequencies. The view must hold at least one row.
std::vector<ColumnSummary> summarise_columns(const Data& data, Workers& workers);

// Of the rows in which a predictor is not at its centre: their weight, and their weighted sum of
// log2(|value - centre| / scale). Sums of several shards add up.
struct LogDistances {
  double weight = 0;
  double sum = 0;

  LogDistances& operator+=(const LogDistances& other) {
    weight += other.weight;
    sum += other.sum;
    return *this;
  }
};

// The logarithm is exact at powers of two, and linear between them.
std::vector<LogDistances> sum_log_distances(const Data& data, Workers& workers);

}  // namespace bayesgpu
