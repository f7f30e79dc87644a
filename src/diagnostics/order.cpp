#include "diagnostics/order.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace bayesgpu {
namespace {

constexpr int kDigitBits = 10;
constexpr uint32_t kDigits = uint32_t{1} << kDigitBits;

void sort_by_digit(const std::vector<Ranked>& from, int shift, std::vector<Ranked>& to) {
  std::array<uint32_t, kDigits + 1> starts{};
  for (const Ranked& one : from) ++starts[(one.key >> shift) % kDigits + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const Ranked& one : from) to[starts[(one.key >> shift) % kDigits]++] = one;
}

bool is_lower(const Ranked& a, const Ranked& b) { return a.value < b.value; }

}  // namespace

// With thousands of levels, comparison sorts would outlast the sampler. So draws are counted into a
// million equal bins, and only those that share one are compared.
std::vector<Ranked> rising_order(const double* values, size_t count) {
  const auto [low, high] = std::minmax_element(values, values + count);
  const double per_bin = (kDigits * kDigits - 1) / (*high - *low);
  std::vector<Ranked> order(count);
  for (uint32_t i = 0; i < count; ++i) {
    const double bin = std::isnormal(per_bin) ? (values[i] - *low) * per_bin : 0;
    order[i] = {values[i], i, static_cast<uint32_t>(bin)};
  }
  std::vector<Ranked> halfway(count);
  sort_by_digit(order, 0, halfway);
  sort_by_digit(halfway, kDigitBits, order);
  for (auto first = order.begin(), end = first; first != order.end(); first = end) {
    while (end != order.end() && end->key == first->key) ++end;
    if (end - first > 1) std::sort(first, end, is_lower);
  }
  return order;
}

std::vector<Ranked> folded_order(const std::vector<Ranked>& rising, double centre) {
  std::vector<Ranked> sides = rising;
  const auto middle = std::lower_bound(sides.begin(), sides.end(), Ranked{centre, 0, 0}, is_lower);
  for (Ranked& one : sides) one.value = std::abs(one.value - centre);
  std::vector<Ranked> folded(sides.size());
  std::merge(std::make_reverse_iterator(middle), sides.rend(), middle, sides.end(), folded.begin(),
             is_lower);
  return folded;
}

}  // namespace bayesgpu
