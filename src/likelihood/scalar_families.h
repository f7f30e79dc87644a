// The families' mathematics in plain doubles, for the host's work on a few rows.
#pragma once

#include <cmath>

#include "generated/family_list.h"
#include "likelihood/composition.h"
#include "support/series.h"

namespace bayesgpu::scalar {

using namespace series;
using std::atan, std::exp, std::expm1, std::fabs, std::log, std::log1p, std::sqrt;
static inline real choose(bool condition, real yes, real no) { return condition ? yes : no; }
static inline bool in_any_lane(bool condition) { return condition; }
static inline bool in_all_lanes(bool condition) { return condition; }
static inline real over_sum(real a, real b, real c) { return a / (b + c); }
static inline real quotient(real a, real b) { return a / b; }
static inline real exp_of_negative(real x) { return exp(x); }

#define OUTCOMES
#include "generated/family_code.h"
#include "likelihood/composite_code.h"
#undef OUTCOMES

}  // namespace bayesgpu::scalar
