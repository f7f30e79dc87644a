// The prior of one parameter.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace bayesgpu {

// The Cauchy is a Student t with a shape of 1, and the exponential a gamma with a shape of 1.
enum class Distribution : uint8_t { kFlat, kNormal, kStudent, kLaplace, kGamma };

struct PriorTerms {
  double value;  // up to a constant
  double slope;
};

struct Prior {
  Distribution distribution = Distribution::kFlat;
  double location = 0;
  double rate = 1;   // one over the scale
  double shape = 1;  // or the degrees of freedom

  bool is_positive() const { return distribution == Distribution::kGamma; }

  bool is_log_concave() const {
    return distribution != Distribution::kStudent && (!is_positive() || shape >= 1);
  }

  // The prior of `factor` times the parameter.
  Prior scaled(double factor) const {
    return {distribution, location * factor, rate / factor, shape};
  }

  PriorTerms at(double x) const {
    const double z = (x - location) * rate;
    switch (distribution) {
      case Distribution::kNormal:
        return {-z * z / 2, -z * rate};
      case Distribution::kStudent:
        return {-(shape + 1) / 2 * std::log1p(z * z / shape),
                -(shape + 1) * z / (shape + z * z) * rate};
      case Distribution::kLaplace:
        return {-std::abs(z), z > 0 ? -rate : z < 0 ? rate : 0};
      case Distribution::kGamma:
        return {(shape - 1) * std::log(z) - z, (shape - 1) / x - rate};
      default:
        return {0, 0};
    }
  }

  // The root of minus the second derivative, or of a stand-in that is not negative: the Student t's
  // slope over its distance, and one over the Laplace's variance.
  double root_curvature(double x) const {
    const double z = (x - location) * rate;
    switch (distribution) {
      case Distribution::kNormal:
        return rate;
      case Distribution::kStudent:
        return std::sqrt((shape + 1) / (shape + z * z)) * rate;
      case Distribution::kLaplace:
        return rate / std::sqrt(2.0);
      case Distribution::kGamma:
        return std::sqrt(std::max(shape - 1, 0.0)) / x;
      default:
        return 0;
    }
  }
};

}  // namespace bayesgpu
