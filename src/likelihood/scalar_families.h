// The families' mathematics in plain doubles, for the host's work on a few rows.
#pragma once

#include <cmath>

namespace bayesgpu::scalar {

using real = double;
using std::atan, std::exp, std::expm1, std::fabs, std::log, std::log1p, std::sqrt;
#define REAL(constant) real(constant)
static inline real choose(bool condition, real yes, real no) { return condition ? yes : no; }
static inline real exp_of_negative(real x) { return exp(x); }

#include "families/index.h"

}  // namespace bayesgpu::scalar
