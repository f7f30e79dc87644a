// Takes the funnel out of a model with few rows for its coefficients.
//
// The directions that the rows see narrow with sigma, and the others do not. In whitened
// coordinates at a held sigma, let the likelihood have the share a of a direction's curvature, and
// the slope g. When 1 / sigma^2 is r times as large, that direction has the precision
// p = 1 - a + a r and the mean m = g (r - 1) / p. So the sampler moves in w, with z = m + w /
// sqrt(p). For a linear model with normal priors w is standard normal, whatever sigma is. For any
// other the map is as valid, and less apt.
#pragma once

#include <memory>
#include <vector>

#include "support/matrix.h"

namespace bayesgpu {

class Factor;
class Posterior;

class NoiseScaling {
 public:
  // Takes a mode of HeldAuxiliaries and its factor. Null if the model is too large, or has positive
  // coefficients.
  static std::shared_ptr<const NoiseScaling> at(Posterior& posterior, const Vector& mode,
                                                const Factor& factor);

  // These work in place on one point. pull_back() turns a gradient in z into one in w, and adds
  // that of the log Jacobian.
  void to_whitened(double* w) const;
  void from_whitened(double* z) const;
  void pull_back(const double* w, double* gradient) const;

  double log_jacobian(const double* w) const;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.sigma_, self.directions_);
    archive.require(self.sigma_ < archive.dimension());
    for (const Direction& direction : self.directions_) {
      archive.require(direction.unit.size() == self.sigma_);
    }
  }

 private:
  struct Direction {
    Vector unit;  // over the coefficients
    double share;
    double slope;

    template <class Archive, class Self>
    static void fields(Archive& archive, Self& self) {
      archive(self.unit, self.share, self.slope);
    }
  };

  double ratio(const double* point) const;

  size_t sigma_ = 0;  // its place, after the coefficients
  std::vector<Direction> directions_;
};

}  // namespace bayesgpu
