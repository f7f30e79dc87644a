// The prior of one parameter.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace bayesgpu {

// The Cauchy is a Student t with a shape of 1, and the exponential a gamma with a shape of 1.
enum class Distribution : uint8_t { kFlat, kNormal, kStudent, kLaplace, kGamma, kBeta };

struct PriorTerms {
  double value;  // up to a constant
  double slope;
};

struct Prior {
  Distribution distribution = Distribution::kFlat;
  double location = 0;
  double rate = 1;   // one over the scale, or a beta's second shape
  double shape = 1;  // or the degrees of freedom

  bool of_odds = false;  // the parameter is the odds of a probability, which has this prior

  bool is_positive() const { return distribution == Distribution::kGamma; }

  bool is_log_concave() const {
    return distribution != Distribution::kStudent && (!is_positive() || shape >= 1);
  }

  // The prior of `factor` times the parameter.
  Prior scaled(double factor) const {
    return {distribution, location * factor, rate / factor, shape};
  }

  PriorTerms at(double x) const {
    if (!of_odds) return own_terms(x);
    const double rest = 1 / (1 + x);
    if (distribution == Distribution::kBeta) {
      return {(shape - 1) * std::log(x) - (shape + rate) * std::log1p(x),
              (shape - 1) / x - (shape + rate) * rest};
    }
    const PriorTerms terms = own_terms(x * rest);
    return {terms.value - 2 * std::log1p(x), (terms.slope * rest - 2) * rest};
  }

  double root_curvature(double x) const {
    if (!of_odds) return own_root_curvature(x);
    if (distribution == Distribution::kBeta)
      return std::sqrt(std::max((shape + rate) * x / ((1 + x) * (1 + x)) - 1, 0.0)) / x;
    return own_root_curvature(x / (1 + x)) / ((1 + x) * (1 + x));
  }

  PriorTerms own_terms(double x) const {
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
  double own_root_curvature(double x) const {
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
