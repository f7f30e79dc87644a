// A likelihood as a quadratic about an anchor, and what that leaves out. See docs/independence.md.
#pragma once

#include <utility>

#include "likelihood/likelihood.h"
#include "support/random.h"
#include "support/workers.h"

namespace bayesgpu {

// The second-order expansion of a likelihood without auxiliary parameters. It gives only values.
class Expansion : public Likelihood {
 public:
  // An error in the gradient or the curvature would change the target, so `exact` must be in double
  // precision, and nothing is added to its answers.
  Expansion(Likelihood& exact, Vector anchor, Workers& workers);

  Shape shape() const override { return shape_; }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}
  void await(Evaluation& evaluation) override;

  // The most that rounding may have changed the value at anchor + directions z, over |z|^2.
  double rounding(const Matrix& directions) const;

 private:
  Shape shape_;
  Vector anchor_;
  double value_;
  Vector gradient_;
  Matrix curvature_;
  Workers& workers_;
};

// The rows' differences from their own expansions, of which a step reads a random few. Points are
// whitened, and within radius() of the anchor.
class RowRemainders {
 public:
  RowRemainders() = default;
  virtual ~RowRemainders() = default;
  RowRemainders(const RowRemainders&) = delete;
  RowRemainders& operator=(const RowRemainders&) = delete;

  virtual double radius() const = 0;

  // The mean number of rows that a step reads. It is symmetric in the two points.
  virtual double rows_to_read(const Vector& from, const Vector& to) const = 0;

  // Added to the expansion's log acceptance ratio, this makes the step exact. Any thread may call
  // it. Throws std::logic_error if a row breaks its bound.
  virtual double log_correction(const Vector& from, const Vector& to, const Random& random,
                                uint32_t step) const = 0;
};

}  // namespace bayesgpu
