// All that a sampler knows of a model.
#pragma once

#include "likelihood/likelihood.h"
#include "model/factor.h"

namespace bayesgpu {

// A log density over unconstrained coordinates, up to a constant.
class Density {
 public:
  Density() = default;
  virtual ~Density() = default;
  Density(const Density&) = delete;
  Density& operator=(const Density&) = delete;

  virtual size_t dimension() const = 0;

  // Answers a question for values or gradients.
  virtual void evaluate(Evaluation& evaluation) = 0;

  // If its points are not the model's own, these map between them, in place. The first returns what
  // this density has beyond the model's, but for a constant.
  virtual double to_model(double* /*point*/) const { return 0; }
  virtual void from_model(double* /*point*/) const {}
};

// One that Newton's method can climb.
class CurvedDensity : public Density {
 public:
  // The factor of minus the Hessian, or of a positive definite stand-in for it.
  virtual SharedFactor curvature(const Vector& point) = 0;
};

}  // namespace bayesgpu
