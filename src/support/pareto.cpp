#include "support/pareto.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "support/series.h"

namespace bayesgpu {
namespace {

constexpr size_t kLongestTail = 3000;  // that of a million weights

void keep_largest(Vector& values, size_t count) {
  if (values.size() <= count) return;
  const auto end = values.begin() + static_cast<std::ptrdiff_t>(count);
  std::nth_element(values.begin(), end, values.end(), std::greater<>());
  values.erase(end, values.end());
}

}  // namespace

void WeightTail::add(double log_weight) {
  ++count_;
  if (!std::isfinite(log_weight)) return;
  if (log_weight > top_) {
    sum_ *= std::exp(top_ - log_weight);
    top_ = log_weight;
  }
  sum_ += std::exp(log_weight - top_);
  largest_.push_back(log_weight);
  if (largest_.size() > 2 * kLongestTail) keep_largest(largest_, kLongestTail + 1);
}

double WeightTail::log_mean() const { return top_ + std::log(sum_ / static_cast<double>(count_)); }

double WeightTail::pareto_k() const {
  const auto count = static_cast<double>(count_);
  const size_t length = std::min(
      kLongestTail, static_cast<size_t>(std::ceil(std::min(count / 5, 3 * std::sqrt(count)))));
  if (length < SHORTEST_TAIL || largest_.size() <= length) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  Vector tail = largest_;
  keep_largest(tail, length + 1);
  std::sort(tail.begin(), tail.end(), std::greater<>());
  for (double& entry : tail) entry = std::exp(entry - top_);
  const auto fitted = static_cast<int>(length);
  return series::fit_pareto({tail.data(), fitted + 1}, fitted).shape;
}

}  // namespace bayesgpu
