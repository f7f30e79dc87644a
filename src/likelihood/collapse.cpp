#include "likelihood/collapse.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>

#include "support/random.h"

namespace bayesgpu {
namespace {

// If rows have a twin each, a sample of 6 sqrt(n) holds about 18 pairs of twins.
constexpr double kSampleFactor = 6;
constexpr size_t kMinSampledRepeats = 4;
constexpr size_t kMinSampledData = 2000;  // fewer rows are read in full

// Numbers the distinct rows in the order in which they are met.
class RowKinds {
 public:
  RowKinds(const Data& data, bool pool_responses) : data_(data), pooled_(pool_responses) {}

  const std::vector<size_t>& first_rows() const { return first_rows_; }

  size_t kind_of(size_t row) {
    describe(row, own_);
    const size_t hash = std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(own_.data()), own_.size() * sizeof(double)});
    for (auto [match, end] = by_hash_.equal_range(hash); match != end; ++match) {
      describe(first_rows_[match->second], other_);
      if (own_ == other_) return match->second;
    }
    by_hash_.emplace(hash, first_rows_.size());
    first_rows_.push_back(row);
    return first_rows_.size() - 1;
  }

 private:
  // Adding zero turns -0 into 0, so that equal rows have equal bytes.
  void describe(size_t row, Vector& numbers) const {
    numbers.assign(1, pooled_ ? 0 : data_.response[data_.user_row(row)] + 0.0);
    for (const double* field : data_.response_fields)
      numbers.push_back(field[data_.user_row(row)] + 0.0);
    if (data_.offset != nullptr) numbers.push_back(data_.offset_of(row) + 0.0);
    data_.for_each_entry(row, [&](size_t column, double value) {
      if (data_.sparse) numbers.push_back(static_cast<double>(column));
      numbers.push_back(value + 0.0);
    });
  }

  const Data& data_;
  bool pooled_;
  std::unordered_multimap<size_t, size_t> by_hash_;
  std::vector<size_t> first_rows_;
  Vector own_;
  Vector other_;
};

bool sample_has_repeats(const Data& data, bool pool_responses) {
  const auto rows = static_cast<double>(data.rows);
  std::vector<size_t> sample(static_cast<size_t>(kSampleFactor * std::sqrt(rows)));
  for (size_t i = 0; i < sample.size(); ++i) {
    sample[i] = static_cast<size_t>(rows * Random{}.uniform(Purpose::kPilot, i));
  }
  std::sort(sample.begin(), sample.end());
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  const auto repeats_in = [&](const Data& view) {
    RowKinds kinds(view, pool_responses);
    for (const size_t row : sample) kinds.kind_of(row);
    return sample.size() - kinds.first_rows().size() >= kMinSampledRepeats;
  };
  // Each value read is a cache miss, and one continuous column settles it.
  Data first_column = data;
  if (!data.sparse && data.predictors.size() > 1) first_column.predictors.resize(1);
  return repeats_in(first_column) && repeats_in(data);
}

}  // namespace

std::optional<Collapsed> collapse_rows(const Data& data, bool pool_responses,
                                       const Workers& workers) {
  if (data.rows >= kMinSampledData && !sample_has_repeats(data, pool_responses))
    return std::nullopt;
  RowKinds kinds(data, pool_responses);
  Collapsed collapsed;
  Vector deviations;  // from each kind's first response
  for (size_t row = 0; row < data.rows; ++row) {
    const size_t kind = kinds.kind_of(row);
    const double response = data.response[data.user_row(row)];
    if (kind == collapsed.weights.size()) {
      collapsed.weights.push_back(0);
      collapsed.response.push_back(response);
      deviations.push_back(0);
    }
    if (collapsed.weights.size() > data.rows / 2) return std::nullopt;
    collapsed.kinds.push_back(kind);
    collapsed.weights[kind] += data.weight(row);
    deviations[kind] += data.weight(row) * (response - collapsed.response[kind]);
    workers.check_interrupt_at(row);
  }
  for (size_t kind = 0; kind < deviations.size(); ++kind) {
    collapsed.rows.push_back(data.user_row(kinds.first_rows()[kind]));
    collapsed.response[kind] += deviations[kind] / collapsed.weights[kind];
  }
  return collapsed;
}

}  // namespace bayesgpu
