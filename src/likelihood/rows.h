// All that a fit asks of its rows beside their likelihood, wherever they are.
#pragma once

#include <memory>
#include <vector>

#include "likelihood/boundary.h"
#include "likelihood/data.h"

namespace bayesgpu {

struct Extent {
  Shape shape;
  size_t rows = 0;
  size_t entries = 0;
  double weight = 0;
};

class Rows {
 public:
  explicit Rows(Extent extent) : extent_(extent) {}
  virtual ~Rows() = default;
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  const Extent& extent() const { return extent_; }

  // Null unless this process holds them all.
  virtual const Data* view() const = 0;

  // All of them, or else some with every level of each factor. What they show of which levels
  // share a row may guide a proposal, and nothing that must be exact.
  virtual const Data& sample() const = 0;

  // These two use no device, and are for a few questions. The second has only the coefficients as
  // parameters, and is highest where the linear predictors are nearest to `level`.
  virtual std::unique_ptr<Likelihood> exact() = 0;
  virtual std::unique_ptr<Likelihood> squared_distance(double level) = 0;

  // As in likelihood/boundary.h.
  virtual std::vector<Constraint> constraints(double side, const Vector& point, size_t count) = 0;

 private:
  Extent extent_;
};

}  // namespace bayesgpu
