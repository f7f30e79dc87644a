#include "likelihood/column_summary.h"

#include <algorithm>
#include <cmath>

namespace bayesgpu {
namespace {

constexpr size_t kSampledRows = 255;

double median(Vector& x) {
  const auto middle = x.begin() + static_cast<std::ptrdiff_t>(x.size() / 2);
  std::nth_element(x.begin(), middle, x.end());
  return *middle;
}

void find_middle(const double* values, const Data& data, ColumnSummary& summary) {
  Vector sample;
  for (size_t i = 0; i < data.rows; i += ceil_div(data.rows, kSampledRows)) {
    const double x = values[data.user_row(i)];
    sample.push_back(std::isfinite(x) ? x : 0);
  }
  summary.middle = median(sample);
  for (double& x : sample) x = std::abs(x - summary.middle);
  summary.typical_distance = median(sample);
}

ColumnSummary summarise(const double* values, const Data& data) {
  ColumnSummary summary;
  find_middle(values, data, summary);
  const double origin = summary.middle;
  double range = 0;
  for (size_t i = 0; i < data.rows; ++i) {
    const double distance = std::abs(values[data.user_row(i)] - origin);
    if (distance <= range) continue;
    if (!std::isfinite(distance)) {
      summary.first_nonfinite = data.user_row(i);
      return summary;
    }
    range = distance;
    summary.farthest = data.user_row(i);
  }
  summary.mean = origin;
  summary.constant = range == 0;
  if (!std::isnormal(range)) return summary;

  // In units of the range, measured from the middle: no square overflows, no offset cancels.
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
  // Fractional weights can add up to about 1, where the usual divisor would vanish.
  summary.sd = range * std::sqrt(squares / std::max(total - 1, total / 2));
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
