// The code of inst/kernels/series, for the host.
#pragma once

#include <cmath>
#include <cstdint>

namespace bayesgpu::series {

using real = double;
#define REAL(constant) real(constant)
#define RATIO_ORIGIN 0

struct Series {
  double* values;
  int count;
  void (*vector_exp_of_gaps)(double* values, int count, double from) = nullptr;
};

#define AT(series, i) (series).values[i]

static inline void exp_of_gaps(Series x, double from) {
  x.vector_exp_of_gaps(x.values, x.count, from);
}

using ulong = uint64_t;
using std::exp, std::expm1, std::fabs, std::floor, std::fmax, std::fmin, std::isfinite, std::isinf,
    std::isnan, std::log, std::log1p, std::rint, std::sqrt;

// Each needs those before it.
// clang-format off
#include "series/order.cl"
#include "series/pareto.cl"
#include "series/reduce.cl"
#include "series/random.cl"
// clang-format on

#undef AT

}  // namespace bayesgpu::series
