// The Cholesky factor L of a curvature L L', which may be singular or span many magnitudes.
#pragma once

#include <vector>

#include "model/factor.h"
#include "support/workers.h"

namespace bayesgpu {

class Cholesky : public Factor {
 public:
  // Reads the lower triangle. A column whose pivot is at most `tolerance` times its diagonal entry
  // is a combination of earlier ones: it is left zero and listed in dependent().
  Cholesky(Matrix curvature, double tolerance, const Workers& workers);
  Cholesky() = default;

  // L L' += v v', by rotations. Nothing is squared, so a v that would swamp the matrix, or vanish
  // beside it, does neither.
  void add_outer_product(Vector v);

  size_t size() const { return lower_.rows(); }
  const Matrix& lower() const { return lower_; }
  const std::vector<size_t>& dependent() const { return dependent_; }

  // Whether a column was left zero for a pivot that is clearly negative, or not a number.
  bool was_indefinite() const { return indefinite_; }

  void solve(Matrix& columns) const override;
  void solve_transposed(Matrix& columns) const override;
  Vector multiply_transposed(const Vector& x) const override;
  double log_determinant() const override;
  bool is_dense() const override { return true; }
  void write(Writer& writer) const override;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.triangle(self.lower_);
  }

 private:
  Matrix lower_;
  std::vector<size_t> dependent_;
  bool indefinite_ = false;
};

}  // namespace bayesgpu
