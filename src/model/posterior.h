// Likelihood plus prior, in the coordinates of the stored, standardised columns.
#pragma once

#include "likelihood/data.h"
#include "model/density.h"

namespace bayesgpu {

// Independent normals on the user's scale: the intercept's, then each coefficient's.
struct Prior {
  Vector location;
  Vector scale;
  Vector intercept_at;  // the intercept's prior is on the linear predictor at these values of x
};

// A point is (a, b) with linear predictor a + sum b[j] (x[j] - centre[j]) / scale[j]. The map to
// the user's intercept and coefficients is linear, so the prior stays the one that they gave.
class Posterior : public CurvedDensity {
 public:
  Posterior(Likelihood& likelihood, const Data& data, Prior prior, const Workers& workers);

  size_t dimension() const override { return scale_.size(); }
  void evaluate(Evaluation& evaluation) override;
  Cholesky curvature(const Vector& point) override;

  Vector to_user(const double* point) const;
  Vector from_user(const Vector& parameters) const;

 private:
  Likelihood& likelihood_;
  Prior prior_;
  const Workers& workers_;
  Vector scale_;
  // The user's intercept, and the quantity under the intercept's prior, as linear forms.
  Vector intercept_form_;
  Vector prior_form_;
};

}  // namespace bayesgpu
