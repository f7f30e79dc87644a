// The autocovariance of several chains, by the fast Fourier transform.
#pragma once

#include <complex>
#include <vector>

#include "support/matrix.h"

namespace bayesgpu {

class Autocovariance {
 public:
  explicit Autocovariance(size_t length);

  // For each lag below `length`, the mean over an even number of chains, which are columns with
  // mean zero. The divisor is `length` at every lag (Geyer 1992).
  Vector operator()(const Matrix& centred) const;

 private:
  using Complex = std::complex<double>;
  void transform(std::vector<Complex>& x) const;

  size_t size_ = 2;  // a power of two, at least twice the length, so that no lag wraps round
  std::vector<Complex> roots_;
  std::vector<size_t> reversed_;
};

}  // namespace bayesgpu
