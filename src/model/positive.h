// The map from a sampler's free coordinate to a positive parameter.
#pragma once

#include <cmath>

namespace bayesgpu {

// The exponential or, with a `knee`, a map that is the exponential far below that and grows as a
// square above it. A rate that a few events bound is nearly normal in its root, where its logarithm
// has a long left tail.
struct Positive {
  double knee = 0;  // 0 for none

  // The logarithm of the map's derivative, and its own first two derivatives.
  struct LogJacobian {
    double value;
    double slope;
    double bend;
  };

  double value(double x) const {
    if (knee == 0) return std::exp(x);
    const double root = softplus(half(x));
    return knee * root * root;
  }

  double derivative(double x) const {
    return knee == 0 ? std::exp(x) : std::exp(log_jacobian(x).value);
  }

  double inverse(double natural) const {
    if (knee == 0) return std::log(natural);
    const double root = std::sqrt(natural / knee);
    return std::log(knee) + 2 * (root + std::log(-std::expm1(-root)));
  }

  LogJacobian log_jacobian(double x) const {
    constexpr double kFarBelow = -40;
    if (knee == 0 || half(x) < kFarBelow) return {x, 1, 0};
    const double root = softplus(half(x));
    const double rise = -std::expm1(-root);  // the root's slope
    const double ratio = rise / root;
    return {std::log(knee * root * rise), (ratio + 1 - rise) / 2,
            ((ratio - rise) * (1 - rise) - ratio * ratio) / 4};
  }

 private:
  double half(double x) const { return (x - std::log(knee)) / 2; }
  static double softplus(double x) { return std::fmax(x, 0) + std::log1p(std::exp(-std::abs(x))); }
};

}  // namespace bayesgpu
