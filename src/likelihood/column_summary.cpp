#include "likelihood/column_summary.h"

#include <algorithm>
#include <cmath>

namespace bayesgpu {
namespace {

ColumnSummary summarise(const double* values, const Data& data) {
  ColumnSummary summary;
  const double origin = values[data.user_row(0)];
  double range = 0;
  for (size_t i = 0; i < data.rows; ++i) {
    const double distance = std::abs(values[data.user_row(i)] - origin);
    if (!std::isfinite(distance)) {
      summary.first_nonfinite = data.user_row(i);
      return summary;
    }
    range = std::max(range, distance);
  }
  summary.mean = origin;
  summary.constant = range == 0;
  if (!std::isnormal(range)) return summary;

  // In units of the range, measured from the first row: no square overflows, no offset cancels.
  const double per_unit = 1 / range;
  const auto weighted_sum = [&](auto term) {
    double sum = 0;
    for (size_t i = 0; i < data.rows; ++i) {
      const size_t row = data.user_row(i);
      const double weight = data.weights != nullptr ? data.weights[row] : 1;
      sum += weight * term((values[row] - origin) * per_unit);
    }
    return sum;
  };
  const double total = data.weights != nullptr ? weighted_sum([](double) { return 1.0; })
                                               : static_cast<double>(data.rows);
  const double mean = weighted_sum([](double x) { return x; }) / total;
  const double squares = weighted_sum([=](double x) { return (x - mean) * (x - mean); });
  summary.mean += mean * range;
  if (total > 1) summary.sd = range * std::sqrt(squares / (total - 1));
  return summary;
}

}  // namespace

std::vector<ColumnSummary> summarise_columns(const Data& data, Workers& workers) {
  std::vector<ColumnSummary> summaries(data.predictors.size());
  workers.for_each(summaries.size(), [&](size_t j, size_t) {
    summaries[j] = summarise(data.predictors[j].values, data);
  });
  return summaries;
}

}  // namespace bayesgpu
