#include "diagnostics/autocovariance.h"

#include <algorithm>
#include <utility>

namespace bayesgpu {

Autocovariance::Autocovariance(size_t length) {
  constexpr double kTwoPi = 6.283185307179586;
  while (size_ < 2 * length) size_ *= 2;
  for (size_t i = 0; i < size_ / 2; ++i) {
    roots_.push_back(
        std::polar(1.0, -kTwoPi * static_cast<double>(i) / static_cast<double>(size_)));
  }
  reversed_.resize(size_);
  for (size_t i = 1; i < size_; ++i) reversed_[i] = reversed_[i / 2] / 2 + i % 2 * (size_ / 2);
}

// Two chains go in as one complex series: the real part of its autocovariance is the sum of theirs.
// Spectra add, so one transform brings them all back.
Vector Autocovariance::operator()(const Matrix& centred) const {
  const size_t length = centred.rows();
  std::vector<Complex> power(size_);
  std::vector<Complex> series(size_);
  for (size_t chain = 0; chain < centred.columns(); chain += 2) {
    std::fill(series.begin(), series.end(), 0.0);
    for (size_t i = 0; i < length; ++i) series[i] = {centred(i, chain), centred(i, chain + 1)};
    transform(series);
    for (size_t i = 0; i < size_; ++i) power[i] += std::norm(series[i]);
  }
  transform(power);
  Vector result(length);
  const auto divisor = static_cast<double>(size_) * static_cast<double>(centred.values().size());
  for (size_t lag = 0; lag < length; ++lag) result[lag] = power[lag].real() / divisor;
  return result;
}

void Autocovariance::transform(std::vector<Complex>& x) const {
  for (size_t i = 0; i < size_; ++i) {
    if (i < reversed_[i]) std::swap(x[i], x[reversed_[i]]);
  }
  for (size_t half = 1; half < size_; half *= 2) {
    const size_t stride = size_ / (2 * half);
    for (size_t start = 0; start < size_; start += 2 * half) {
      for (size_t i = 0; i < half; ++i) {
        const Complex odd = x[start + half + i] * roots_[i * stride];
        x[start + half + i] = x[start + i] - odd;
        x[start + i] += odd;
      }
    }
  }
}

}  // namespace bayesgpu
