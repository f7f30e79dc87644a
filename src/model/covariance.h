// The covariance of a group term's effects, from its hyperparameters.
#pragma once

#include "model/hierarchy.h"

namespace bayesgpu {

// The covariance is root root', with `root` lower triangular.
class Covariance {
 public:
  // `scales` multiply the sds, unless they are null.
  Covariance(size_t width, const double* hypers, const double* scales);

  double entry(size_t i, size_t j) const;
  double precision(size_t i, size_t j) const;
  double log_root() const;  // of the precision's determinant

  // Takes slopes in the precision, whose columns are `stride` apart, and the slope in log_root().
  // Adds to those in the hyperparameters.
  void pull_back(const double* slopes, size_t stride, double root_slope, double* gradient) const;

 private:
  size_t width_;
  const double* partials_;
  Matrix root_;
  Matrix inverse_;
};

// With the Jacobian; correlations are uniform. Adds to the slopes.
double term_log_prior(const GroupTerm& term, const double* hypers, double log_sigma, double* slopes,
                      double& sigma_slope);

void term_to_user(const GroupTerm& term, double* hypers);
void term_from_user(const GroupTerm& term, double* hypers);

}  // namespace bayesgpu
