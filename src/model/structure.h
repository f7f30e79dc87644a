// The prior precision among a pool's levels, where they are neighbours or kin.
#pragma once

#include "support/sparse_factor.h"

namespace bayesgpu {

struct Structure {
  SymmetricEntries precision;  // at an sd of 1

  // An intrinsic autoregression leaves the mean of each set of connected areas free. It gets an sd
  // of 0.001, as in Morris et al. (2019).
  std::vector<std::vector<uint32_t>> zero_sums = {};

  static double sum_precision(size_t count) { return 1e6 / static_cast<double>(count * count); }

  // The whole precision times each of the levels' `width` effects.
  Vector times(const double* effects, size_t levels, size_t width) const;
};

// Of the whole precision.
double log_determinant(const Structure& structure, size_t levels);

// Of each area under an intrinsic autoregression, given that each of the `zero_sums` is zero.
Vector marginal_variances(const Structure& structure, size_t levels);

}  // namespace bayesgpu
