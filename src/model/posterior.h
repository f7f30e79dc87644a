// Likelihood plus prior, as a density over unconstrained points.
#pragma once

#include "model/density.h"
#include "model/parameters.h"
#include "support/workers.h"

namespace bayesgpu {

class Posterior : public CurvedDensity {
 public:
  Posterior(Likelihood& likelihood, const Model& model, Workers& workers)
      : likelihood_(likelihood), model_(model), parameters_(model), workers_(workers) {}

  size_t dimension() const override { return model_.dimension(); }
  void evaluate(Evaluation& evaluation) override;
  SharedFactor curvature(const Vector& point) override { return factor(point, false); }

  // With `hold_auxiliaries`, each of those has a curvature of 1 and is tied to nothing.
  SharedFactor factor(const Vector& point, bool hold_auxiliaries);

  // The likelihood's points.
  Matrix natural(const Matrix& points) const {
    Matrix result;
    fill_natural(points, result);
    return result;
  }

  Likelihood& likelihood() { return likelihood_; }
  const Model& model() const { return model_; }
  const Parameters& parameters() const { return parameters_; }
  Workers& workers() const { return workers_; }

 private:
  void fill_natural(const Matrix& points, Matrix& natural) const;
  double add_priors(const double* natural, double* gradient) const;

  Likelihood& likelihood_;
  const Model& model_;
  Parameters parameters_;
  Workers& workers_;
  Evaluation natural_;
  Matrix whole_gradients_;  // with hyperparameters
};

// The same, for a search that leaves the auxiliary parameters where they start.
class HeldAuxiliaries : public CurvedDensity {
 public:
  explicit HeldAuxiliaries(Posterior& posterior) : posterior_(posterior) {}

  size_t dimension() const override { return posterior_.dimension(); }
  void evaluate(Evaluation& evaluation) override;
  SharedFactor curvature(const Vector& point) override { return posterior_.factor(point, true); }

 private:
  Posterior& posterior_;
};

}  // namespace bayesgpu
