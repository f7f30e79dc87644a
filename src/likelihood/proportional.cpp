#include "likelihood/proportional.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/random.h"

namespace bayesgpu {
namespace {

std::vector<std::vector<size_t>> alike_columns(const Matrix& sums) {
  constexpr double kTolerance = 1e-11;
  std::vector<std::pair<double, size_t>> angles;
  for (size_t j = 0; j < sums.columns(); ++j) {
    if (sums(0, j) != 0) angles.emplace_back(std::atan(sums(1, j) / sums(0, j)), j);
  }
  std::sort(angles.begin(), angles.end());
  const auto alike = [&](size_t a, size_t b) {
    const auto tilt = [&](size_t j) { return std::atan(sums(2, j) / sums(0, j)); };
    return angles[b].first - angles[a].first < kTolerance &&
           std::abs(tilt(angles[a].second) - tilt(angles[b].second)) < kTolerance;
  };
  std::vector<std::vector<size_t>> sets;
  for (size_t start = 0, end = 0; start < angles.size(); start = end) {
    std::vector<size_t> set;
    for (; end < angles.size() && (end == start || alike(start, end)); ++end) {
      set.push_back(angles[end].second);
    }
    std::sort(set.begin(), set.end());
    if (set.size() > 1) sets.push_back(std::move(set));
  }
  std::sort(sets.begin(), sets.end());
  return sets;
}

// Columns that are not multiples in some rows are not so in all.
bool are_told_apart(const Matrix& sums) {
  for (size_t j = 0; j < sums.columns(); ++j) {
    if (sums(0, j) == 0) return false;
  }
  return alike_columns(sums).empty();
}

}  // namespace

// Two random combinations of the rows put each column at a point of the plane, and multiples of a
// column on one line through the origin. Among a million columns two lines can be alike by chance,
// so a third combination must agree too.
std::vector<std::vector<size_t>> proportional_sets(const Data& data, const Workers& workers) {
  constexpr size_t kFirstRows = 1024;
  Matrix sums(3, data.columns());
  for (size_t row = 0; row < data.rows; ++row) {
    const auto bits = philox({static_cast<uint32_t>(row), static_cast<uint32_t>(row >> 32)}, {});
    double mixture[3];
    for (size_t c = 0; c < 3; ++c) mixture[c] = (bits[c] + 0.5) * 0x1p-32 - 0.5;
    data.for_each_entry(row, [&](size_t j, double x) {
      for (size_t c = 0; c < 3; ++c) sums(c, j) += mixture[c] * x;
    });
    workers.check_interrupt_at(row);
    if (row == kFirstRows && are_told_apart(sums)) return {};
  }
  return alike_columns(sums);
}

}  // namespace bayesgpu
