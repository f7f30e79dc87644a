#include "likelihood/row_hash.h"

#include <cmath>
#include <cstring>

#include "support/hash.h"

namespace bayesgpu {
namespace {

constexpr size_t kRowsPerTask = 2048;

// Both zeros give 0. A product carries bits only upwards, so the high ones are folded down.
uint64_t folded_bits(double value) {
  value += 0.0;
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits ^ (bits >> 32);
}

uint64_t column_factor(size_t column) { return hash_word(1, column) | 1; }

uint32_t multiplicity(double weight) {
  const bool whole = weight < 0x1p31 && weight == std::floor(weight);
  return whole ? static_cast<uint32_t>(weight)
               : static_cast<uint32_t>(hash_word(0, folded_bits(weight))) | 1;
}

// For each row, the sum over its predictors of a value's bits times its column's factor.
std::vector<uint64_t> combine_predictors(const Data& data) {
  std::vector<uint64_t> sums(data.rows);
  std::vector<size_t> rows(data.rows);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = data.user_row(i);
  const size_t dense = data.sparse ? data.sparse->first : data.predictors.size();
  for (size_t j = 0; j < dense; ++j) {
    const uint64_t factor = column_factor(j);
    const double* values = data.predictors[j].values;
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += factor * folded_bits(values[rows[i]]);
  }
  for (size_t i = 0; data.sparse && i < data.rows; ++i) {
    const SparseRows& x = *data.sparse;
    for (int e = x.starts[rows[i]]; e < x.starts[rows[i] + 1]; ++e) {
      sums[i] += column_factor(static_cast<size_t>(x.predictors[e])) * folded_bits(x.values[e]);
    }
  }
  return sums;
}

}  // namespace

std::array<uint32_t, 2> hash_rows(const Data& data, Workers& workers) {
  std::vector<std::array<uint32_t, 2>> parts(ceil_div(data.rows, kRowsPerTask));
  workers.for_each(parts.size(), [&](size_t task, size_t /*worker*/) {
    const Data some = data.slice(task * kRowsPerTask, kRowsPerTask);
    const std::vector<uint64_t> predictors = combine_predictors(some);
    std::array<uint32_t, 2> part{};
    for (size_t i = 0; i < some.rows; ++i) {
      uint64_t hash = hash_word(predictors[i], 0);
      hash = hash_word(hash, folded_bits(some.response[some.user_row(i)]));
      for (const double* field : some.response_fields)
        hash = hash_word(hash, folded_bits(field[some.user_row(i)]));
      hash = hash_word(hash, folded_bits(some.offset_of(i)));
      const uint32_t times = multiplicity(some.weight(i));
      part[0] += times * static_cast<uint32_t>(hash);
      part[1] += times * static_cast<uint32_t>(hash >> 32);
    }
    parts[task] = part;
  });
  std::array<uint32_t, 2> sums{};
  for (const auto& part : parts) sums = {sums[0] + part[0], sums[1] + part[1]};
  return sums;
}

}  // namespace bayesgpu
