// The random numbers of one iteration of one chain, in the order in which its moves take them.
#pragma once

#include <cmath>

#include "support/random.h"

namespace bayesgpu {

class RandomStream {
 public:
  explicit RandomStream(Random random = {}) : random_(random) {}

  double uniform() { return random_.uniform(Purpose::kBlock, next_++); }
  double normal() { return random_.normal(Purpose::kBlock, next_++); }

  void fill_normals(double* out, size_t count) {
    random_.fill_normals(Purpose::kBlock, next_, out, count);
    next_ += ceil_div(count, 2);
  }

  // A ratio that is not a number is a rejection.
  bool accepts(double log_ratio) {
    const double u = uniform();
    return std::isfinite(log_ratio) && (log_ratio >= 0 || u < std::exp(log_ratio));
  }

 private:
  Random random_;
  uint64_t next_ = 0;
};

}  // namespace bayesgpu
