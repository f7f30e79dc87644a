#include "likelihood/column_summary.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace bayesgpu {
namespace {

constexpr size_t kSampledRows = 255;
constexpr size_t kRowsPerPiece = size_t{1} << 16;
constexpr double kRoundingError = 1e-12;  // a distance, in units of the scale

double median(Vector& x) {
  const auto middle = x.begin() + static_cast<std::ptrdiff_t>(x.size() / 2);
  std::nth_element(x.begin(), middle, x.end());
  return *middle;
}

// Fractional weights can add up to about 1, where the usual divisor would vanish.
double sd_from(double squares, double total_weight) {
  return std::sqrt(squares / std::max(total_weight - 1, total_weight / 2));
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

// The user's rows at the middles of equal steps in the cumulative weight.
std::vector<size_t> rows_by_weight(const Data& data) {
  std::vector<size_t> rows;
  const double step = data.total_weight() / kSampledRows;
  size_t row = 0;
  double reached = data.weight(0);
  for (size_t i = 0; i < kSampledRows; ++i) {
    const double wanted = (static_cast<double>(i) + 0.5) * step;
    if (data.weights == nullptr) row = static_cast<size_t>(wanted);
    while (data.weights != nullptr && reached <= wanted && row + 1 < data.rows) {
      reached += data.weight(++row);
    }
    rows.push_back(data.user_row(row));
  }
  return rows;
}

void find_medians(const Data& data, std::vector<ColumnSummary>& summaries) {
  std::vector<Vector> samples(summaries.size());
  const auto add = [&](size_t j, double x) { samples[j].push_back(std::isfinite(x) ? x : 0); };
  for (const size_t row : rows_by_weight(data)) {
    if (const auto& x = data.sparse) {
      for (int e = x->starts[row]; e < x->starts[row + 1]; ++e) {
        add(static_cast<size_t>(x->predictors[e]), x->values[e]);
      }
    } else {
      for (size_t j = 0; j < samples.size(); ++j) add(j, data.predictors[j].values[row]);
    }
  }
  for (size_t j = 0; j < samples.size(); ++j) {
    if (2 * samples[j].size() < kSampledRows) continue;
    samples[j].resize(kSampledRows);
    summaries[j].median = median(samples[j]);
  }
}

// A double's bits are its exponent and then its mantissa, so they rise as its logarithm does.
void add_distance(LogDistances& sums, double distance, double weight) {
  int64_t bits = 0;
  std::memcpy(&bits, &distance, sizeof bits);
  const double counted = distance > kRoundingError ? weight : 0;
  sums.weight += counted;
  sums.sum += counted * (static_cast<double>(bits) * 0x1p-52 - 1023);
}

LogDistances dense_distances(Predictor x, const Data& data) {
  return data.with_row_functions([&](auto user_row, auto weight) {
    const double per_unit = 1 / x.scale;
    const auto add = [&](LogDistances& sums, size_t i) {
      add_distance(sums, std::abs(x.values[user_row(i)] - x.centre) * per_unit, weight(i));
    };
    // Each addition to a sum waits for the last, so there are two.
    LogDistances even;
    LogDistances odd;
    for (size_t i = 1; i < data.rows; i += 2) {
      add(even, i - 1);
      add(odd, i);
    }
    if (data.rows % 2 == 1) add(even, data.rows - 1);
    return even += odd;
  });
}

// Stored runs depend on the order of these sums; see docs/formats.md.
template <class UserRow, class Weight>
ColumnSummary summarise(const double* values, const Data& data, UserRow user_row, Weight weight) {
  ColumnSummary summary;
  find_middle(values, data, summary);
  const double origin = summary.middle;
  double range = 0;
  for (size_t i = 0; i < data.rows; ++i) {
    const double distance = std::abs(values[user_row(i)] - origin);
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
    const auto at = [&](size_t i) {
      return weight(i) * term((values[user_row(i)] - origin) * per_unit);
    };
    // Four rows at a time, since each addition to the sum waits for the last.
    double sum = 0;
    size_t i = 0;
    for (; i + 4 <= data.rows; i += 4) sum += (at(i) + at(i + 1)) + (at(i + 2) + at(i + 3));
    for (; i < data.rows; ++i) sum += at(i);
    return sum;
  };
  const double total = data.total_weight();
  const double mean = weighted_sum([](double x) { return x; }) / total;
  const double squares = weighted_sum([=](double x) { return (x - mean) * (x - mean); });
  summary.mean += mean * range;
  summary.sd = range * sd_from(squares, total);
  return summary;
}

// Calls `visit(predictor, value, weight, user's row)` for each entry of sparse data.
template <class Visit>
void for_each_stored(const Data& data, const Workers& workers, Visit visit) {
  const SparseRows& x = data.sparse.value();
  for (size_t i = 0; i < data.rows; ++i) {
    const size_t row = data.user_row(i);
    for (int e = x.starts[row]; e < x.starts[row + 1]; ++e) {
      visit(static_cast<size_t>(x.predictors[e]), x.values[e], data.weight(i), row);
    }
    workers.check_interrupt_at(i);
  }
}

// A column with a zero has its middle there. One without has it at its first value.
std::vector<ColumnSummary> summarise_sparse(const Data& data, const Workers& workers) {
  struct Sums {
    size_t count = 0;
    double weight = 0;
    double range = 0;
    double mean = 0;  // these two are in units of the range, from the middle
    double squares = 0;
  };
  std::vector<ColumnSummary> summaries(data.predictors.size());
  std::vector<Sums> sums(summaries.size());
  const double total = data.total_weight();

  for_each_stored(data, workers, [&](size_t j, double x, double weight, size_t row) {
    if (!std::isfinite(x) && !summaries[j].first_nonfinite) summaries[j].first_nonfinite = row;
    if (sums[j].count++ == 0) summaries[j].middle = x;
    sums[j].weight += weight;
  });
  for (size_t j = 0; j < sums.size(); ++j) {
    summaries[j].has_gaps = sums[j].count < data.rows;
    if (summaries[j].has_gaps) summaries[j].middle = 0;
  }
  for_each_stored(data, workers, [&](size_t j, double x, double, size_t) {
    sums[j].range = std::max(sums[j].range, std::abs(x - summaries[j].middle));
  });
  const auto in_units = [&](size_t j, double x) {
    return std::isnormal(sums[j].range) ? (x - summaries[j].middle) / sums[j].range : 0;
  };
  for_each_stored(data, workers, [&](size_t j, double x, double weight, size_t) {
    sums[j].mean += weight / total * in_units(j, x);
  });
  for_each_stored(data, workers, [&](size_t j, double x, double weight, size_t) {
    const double deviation = in_units(j, x) - sums[j].mean;
    sums[j].squares += weight * deviation * deviation;
  });
  for (size_t j = 0; j < sums.size(); ++j) {
    const Sums& sum = sums[j];
    const double in_gaps = (total - sum.weight) * sum.mean * sum.mean;
    summaries[j].mean = summaries[j].middle + sum.mean * sum.range;
    summaries[j].sd = sum.range * sd_from(sum.squares + in_gaps, total);
    summaries[j].constant = sum.range == 0;
  }
  return summaries;
}

}  // namespace

std::vector<ColumnSummary> summarise_columns(const Data& data, Workers& workers) {
  std::vector<ColumnSummary> summaries(data.predictors.size());
  if (data.sparse) {
    summaries = summarise_sparse(data, workers);
  } else {
    workers.for_each(summaries.size(), [&](size_t j, size_t) {
      summaries[j] = data.with_row_functions([&](auto user_row, auto weight) {
        return summarise(data.predictors[j].values, data, user_row, weight);
      });
    });
  }
  find_medians(data, summaries);
  return summaries;
}

std::vector<LogDistances> sum_log_distances(const Data& data, Workers& workers) {
  std::vector<LogDistances> sums(data.predictors.size());
  if (!data.sparse) {
    Data rows = data;
    rows.predictors = {};  // which a slice would copy
    const size_t pieces = ceil_div(data.rows, kRowsPerPiece);
    std::vector<LogDistances> parts(pieces * sums.size());
    workers.for_each(parts.size(), [&](size_t task, size_t) {
      const Data piece = rows.slice(task % pieces * kRowsPerPiece, kRowsPerPiece);
      parts[task] = dense_distances(data.predictors[task / pieces], piece);
    });
    for (size_t task = 0; task < parts.size(); ++task) sums[task / pieces] += parts[task];
    return sums;
  }
  const auto add = [&](size_t j, double value, double weight) {
    const Predictor& x = data.predictors[j];
    add_distance(sums[j], std::abs(value - x.centre) / x.scale, weight);
  };
  Vector in_gaps(sums.size(), data.total_weight());
  for_each_stored(data, workers, [&](size_t j, double value, double weight, size_t) {
    add(j, value, weight);
    in_gaps[j] -= weight;
  });
  for (size_t j = 0; j < sums.size(); ++j) add(j, 0, in_gaps[j]);
  return sums;
}

}  // namespace bayesgpu
