// A factor L of a curvature L L', or of an approximation to it.
#pragma once

#include <memory>

#include "support/matrix.h"

namespace bayesgpu {

class Writer;

class Factor {
 public:
  Factor() = default;
  virtual ~Factor() = default;
  Factor(const Factor&) = delete;
  Factor& operator=(const Factor&) = delete;

  // Each works on every column, in place. An entry that belongs to a zero column of L becomes zero.
  virtual void solve(Matrix& columns) const = 0;             // L^-1 x
  virtual void solve_transposed(Matrix& columns) const = 0;  // L'^-1 x

  virtual Vector multiply_transposed(const Vector& x) const = 0;  // L' x

  // Not finite if L is singular.
  virtual double log_determinant() const = 0;

  // False if most entries of the curvature were left out.
  virtual bool is_dense() const = 0;

  // See model/stored_factor.h.
  virtual void write(Writer& writer) const = 0;
};

using SharedFactor = std::shared_ptr<const Factor>;

}  // namespace bayesgpu
