// The posterior that a Quadratic implies: given the scales, all else is jointly normal.
#pragma once

#include "multilevel/quadratic.h"
#include "support/random_stream.h"

namespace bayesgpu {

// What does not depend on the scales. The quadratic and the posterior must outlive it.
class Laplace {
 public:
  // Throws FormatError if the quadratic is of another model. It may be used only if it
  // is_affordable().
  Laplace(const Posterior& posterior, const Quadratic& quadratic);

  bool is_affordable() const;
  double multiply_adds() const;  // of one Conditional::move_to(), roughly

  const Quadratic& quadratic() const { return quadratic_; }
  size_t size() const { return order_.side(); }  // of a vector of normals
  size_t scale_count() const { return scale_places_.size(); }
  Vector scales_of(const double* point) const;

  // Standard normals, but for a zero in the dispersion's place.
  Vector normals(RandomStream& stream) const;

 private:
  friend class Conditional;

  // An entry of the matrix is `factor` times one of a pool's precisions.
  struct PriorEntry {
    size_t slot;
    size_t precision;
    double factor;
  };

  const Posterior& posterior_;
  const Hierarchy& hierarchy_;
  const Quadratic& quadratic_;
  std::vector<size_t> scale_places_;
  SparseOrder order_;
  Vector of_rows_;  // these two are by slot
  Vector of_priors_;
  std::vector<std::vector<PriorEntry>> of_pools_;
  std::vector<size_t> diagonal_;  // slots
  double damping_ = 0;            // the share of itself by which the diagonal grows
};

// At some scales, a point is a linear function of standard normals. A matrix that is not
// positive definite is damped until it is, so the map rules no scales out.
class Conditional {
 public:
  explicit Conditional(const Laplace& laplace) : laplace_(laplace), factor_(laplace.order_) {}

  // Returns log_marginal(). Unless that is finite, nothing else may be asked.
  double move_to(const Vector& scales);

  const Vector& scales() const { return scales_; }
  double log_marginal() const { return log_marginal_; }  // of the scales, up to a constant
  double log_jacobian() const { return log_jacobian_; }  // of to_point()
  double damping() const { return damping_; }

  Vector to_point(Vector normals) const;
  Vector to_normals(const Vector& point) const;

  // From slopes in a point to slopes in the normals.
  Vector pull_back(const double* gradient) const;

 private:
  // A sum over many levels would fill the factor, so its prior shrinks the normals along `unit`.
  struct Shrinkage {
    Vector unit;
    double factor;

    void apply(Vector& x, bool inverse) const;
  };

  bool factor(const Vector& point, double rho);
  Vector whiten(const Vector& slopes) const;

  const Laplace& laplace_;
  SparseFactor factor_;
  std::vector<Shrinkage> shrinkages_;
  Vector scales_;
  Vector mean_;  // whitened
  double log_marginal_ = 0;
  double log_jacobian_ = 0;
  double damping_ = 0;
};

}  // namespace bayesgpu
