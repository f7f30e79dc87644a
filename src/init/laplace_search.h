// The mode of Laplace's approximation to the posterior of a hierarchical model's scales.
#pragma once

#include "likelihood/rows.h"
#include "multilevel/laplace.h"

namespace bayesgpu {

// Empty if the model has a horseshoe, too many scales, or a curvature that is too dear to measure.
std::optional<Probes> laplace_probes(const Model& model, const Rows& rows);

// The log marginal at each of some scales.
Vector log_marginals(const Laplace& laplace, const std::vector<Vector>& scales, Workers& workers);

struct MarginalMode {
  Vector scales;
  Matrix curvature;  // positive definite
  double gain;       // in log density
};

// By Newton's method, in at most so many steps, none longer than 1 along any principal axis.
MarginalMode climb_marginal(const Laplace& laplace, Vector scales, int steps, Workers& workers);

// Moves the point to that mode, with all else at its own mode there. If that is too dear or does
// not converge, returns false and leaves the point.
bool climb_laplace(Posterior& posterior, const Rows& rows, double spread, Vector& point);

}  // namespace bayesgpu
