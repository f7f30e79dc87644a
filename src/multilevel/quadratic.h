// A hierarchical model's likelihood and fixed priors as quadratics. It need not be right for any
// draw to be exact.
//
// A point's *scales* are its hyperparameters, and the logarithm s of a dispersion that the rows'
// information is a power of. Let d be the other places' distance from the reference, and rho that
// information over the reference's. With s counted from there too, the log likelihood is taken to
// be rho (level + slopes' d - d' curvature d / 2) + s (drift + couplings' d).
#pragma once

#include "model/posterior.h"
#include "multilevel/probes.h"
#include "support/sparse_factor.h"

namespace bayesgpu {

// In rising order.
std::vector<size_t> scale_places(const Model& model);

struct Quadratic {
  Vector reference;  // a whole point

  // These five are over the likelihood's parameters, with nothing in the dispersion's place.
  Vector slopes;
  Vector couplings;
  SymmetricEntries curvature;
  Vector prior_slopes;
  SymmetricEntries prior_curvature;

  double level = 0;
  double drift = 0;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.reference);
    archive(self.slopes, self.couplings, self.curvature, self.prior_slopes, self.prior_curvature,
            self.level, self.drift);
  }
};

// Its slopes are the mean of those at all the points, and its curvature of those at the first few.
// Over draws of the posterior, that leaves no error to which a change of the scales is sensitive.
Quadratic measure_quadratic(Posterior& posterior, const Probes& probes, const Matrix& points,
                            double spread);

}  // namespace bayesgpu
