// The independence sampler's proposal, in whitened coordinates.
#pragma once

#include <memory>

#include "model/cholesky.h"
#include "support/random.h"

namespace bayesgpu {

// A Gaussian, mixed with a Student t of the same centre and scale that covers the tails.
class Proposal {
 public:
  // `spread` is the factor of the covariance, or null for the identity.
  Proposal(Vector centre, double heavy_share, std::shared_ptr<const Cholesky> spread = nullptr);
  Proposal() = default;

  size_t dimension() const { return centre_.size(); }

  // These two write a point, and return its log density up to a constant. The second is a draw of
  // the Gaussian, given that it is `sds` out along the direction.
  double draw(const Random& random, uint32_t step, double* point) const;
  double draw_at(const Random& random, const Vector& direction, double sds, double* point) const;

  double log_density(const Vector& point) const;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.centre_);
    archive(self.heavy_share_, self.log_heavy_height_, self.spread_);
    archive.require(!self.spread_ || self.spread_->size() == self.dimension());
  }

 private:
  double place(double* standard) const;
  double log_density_at(double squared_radius) const;

  Vector centre_;
  double heavy_share_ = 0;
  std::shared_ptr<const Cholesky> spread_;
  double log_heavy_height_ = 0;  // over the Gaussian's, at the centre, counting their shares
};

}  // namespace bayesgpu
