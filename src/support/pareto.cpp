#include "support/pareto.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace bayesgpu {
namespace {

constexpr size_t kShortestTail = 5;
constexpr size_t kLongestTail = 3000;  // that of a million weights

// Zhang and Stephens (2009): theta = -k / scale is averaged over a grid, by its profile likelihood.
double fit_shape(const Vector& rising) {
  const auto count = static_cast<double>(rising.size());
  const auto shape_at = [&](double theta) {
    double sum = 0;
    for (const double x : rising) sum += std::log1p(-theta * x);
    return sum / count;
  };
  const double quartile = rising[(rising.size() + 2) / 4 - 1];
  Vector thetas(30 + static_cast<size_t>(std::sqrt(count)));
  Vector profile(thetas.size());
  for (size_t j = 0; j < thetas.size(); ++j) {
    const double place = (static_cast<double>(j) + 0.5) / static_cast<double>(thetas.size());
    thetas[j] = 1 / rising.back() + (1 - 1 / std::sqrt(place)) / (3 * quartile);
    const double shape = shape_at(thetas[j]);
    profile[j] = count * (std::log(-thetas[j] / shape) - shape - 1);
  }
  const double best = *std::max_element(profile.begin(), profile.end());
  for (double& entry : profile) entry = std::exp(entry - best);
  const double theta = dot(profile, thetas) / std::accumulate(profile.begin(), profile.end(), 0.0);
  // The prior is worth ten weights, at a half.
  return (count * shape_at(theta) + 5) / (count + 10);
}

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
  if (length < kShortestTail || largest_.size() <= length) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  Vector tail = largest_;
  keep_largest(tail, length + 1);
  std::sort(tail.begin(), tail.end());
  const double cutoff = std::exp(tail.front() - top_);
  tail.erase(tail.begin());
  for (double& entry : tail) entry = std::exp(entry - top_) - cutoff;
  return fit_shape(tail);
}

}  // namespace bayesgpu
