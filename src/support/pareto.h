// How heavy the upper tail of some importance weights is (Vehtari et al. 2024).
#pragma once

#include <limits>

#include "support/matrix.h"

namespace bayesgpu {

// Takes any number of weights, and keeps only what the tail needs.
class WeightTail {
 public:
  // One that is not finite counts as a weight of zero.
  void add(double log_weight);

  size_t count() const { return count_; }
  double log_mean() const;
  double log_largest() const { return top_; }

  // The shape of a generalised Pareto distribution fitted to the largest weights. Their variance
  // is finite below 0.5, and their mean below 1. NaN if they are too few, or too many are tied.
  double pareto_k() const;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.count_, self.top_, self.sum_, self.largest_);
  }

 private:
  size_t count_ = 0;
  double top_ = -std::numeric_limits<double>::infinity();
  double sum_ = 0;  // in units of the largest
  Vector largest_;
};

}  // namespace bayesgpu
