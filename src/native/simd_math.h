// Elementary functions of `real`, good to a few ulp and free of branches. Included after simd.h.

static inline real fabs(const real& x) { return to_real(to_bits(x) & 0x7FFFFFFFFFFFFFFF); }

static inline real over_sum(const real& a, const real& b, const real& c) {
  return a * (1 / (b + c));
}
static inline real quotient(const real& a, const real& b) { return a * (1 / b); }

// log(2) in two parts. The first has trailing zeros, so its product with an exponent is exact.
constexpr double kLog2High = 0x1.62e42feep-1;
constexpr double kLog2Low = 0x1.a39ef35793c76p-33;

// exp(r) - 1 for |r| <= log(2) / 2, where the Taylor series to r^13 is within an ulp.
static inline real expm1_series(const real& r) {
  // Even and odd powers apart, which halves the chain of dependent operations.
  const real r2 = r * r;
  real even = r2 * (1.0 / 479001600) + 1.0 / 3628800;
  real odd = (r2 * (1.0 / 6227020800) + 1.0 / 39916800) * r2 + 1.0 / 362880;
  even = even * r2 + 1.0 / 40320;
  odd = odd * r2 + 1.0 / 5040;
  even = even * r2 + 1.0 / 720;
  odd = odd * r2 + 1.0 / 120;
  even = even * r2 + 1.0 / 24;
  odd = odd * r2 + 1.0 / 6;
  even = even * r2 + 0.5;
  return (odd * r + even) * r2 + r;
}

// exp(x) = 2^n (1 + series). 2^n is two factors, so that it overflows and underflows as it should.
struct Exponential {
  real series;
  real first_factor;
  real second_factor;
};

// For a power of at most 710.
static inline Exponential split_exp(const real& power) {
  const real x = choose(power < -746, -746, power);
  // Adding this rounds to a whole number, and leaves n + 2046 in the low bits.
  constexpr double kRounder = 0x1p52 + 2046;
  const real rounded = x * 0x1.71547652b82fep0 + kRounder;
  const real n = rounded - kRounder;
  const bits half = to_bits(rounded) >> 1;
  return {expm1_series((x - n * kLog2High) - n * kLog2Low), to_real(half << 52),
          to_real((to_bits(rounded) - half) << 52)};
}

static inline real exp_of_negative(const real& x) {
  const Exponential parts = split_exp(x);
  return (parts.series + 1) * parts.first_factor * parts.second_factor;
}

static inline real exp(const real& x) { return exp_of_negative(choose(x > 710, 710, x)); }

static inline real expm1(const real& x) {
  const Exponential parts = split_exp(choose(x > 710, 710, x));
  const real scale = parts.first_factor * parts.second_factor;
  return choose(x > 700, (parts.series + 1) * parts.first_factor * parts.second_factor,
                parts.series * scale + (scale - 1));
}

// log(u) + `lost`, for a u that is not subnormal and a `lost` that is small beside the result.
// u = 2^n m with m within a factor sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
static inline real log_plus(const real& u, const real& lost) {
  constexpr uint64_t kOne = 0x3FF0000000000000;
  constexpr uint64_t kRootHalf = 0x3FE6A09E667F3BCD;
  constexpr uint64_t kTwoTo52 = 0x4330000000000000;
  const bits exponent = (to_bits(u) + (kOne - kRootHalf)) >> 52;
  const real n = to_real(exponent | kTwoTo52) - (0x1p52 + 1023);
  const real f = to_real(to_bits(u) - (exponent << 52) + kOne) - 1;
  const real s = f / (2 + f);

  const real s2 = s * s;
  real tail = s2 * (2.0 / 21) + 2.0 / 19;
  tail = tail * s2 + 2.0 / 17;
  tail = tail * s2 + 2.0 / 15;
  tail = tail * s2 + 2.0 / 13;
  tail = tail * s2 + 2.0 / 11;
  tail = tail * s2 + 2.0 / 9;
  tail = tail * s2 + 2.0 / 7;
  tail = tail * s2 + 2.0 / 5;
  tail = tail * s2 + 2.0 / 3;

  // 2 s = f - s f, and f is exact.
  real result = n * kLog2High + (f + (s * (tail * s2 - f) + (lost + n * kLog2Low)));
  result = choose(u > 0, result, __builtin_nan(""));
  result = choose(u == 0, -__builtin_inf(), result);
  return choose(u == __builtin_inf(), u, result);
}

static inline real log(const real& x) {
  const mask tiny = x < 0x1p-1000;
  return log_plus(choose(tiny, x * 0x1p64, x), choose(tiny, -64 * (kLog2High + kLog2Low), 0));
}

// The second term is the first-order effect of rounding 1 + x.
static inline real log1p(const real& x) {
  const real u = 1 + x;
  return log_plus(u, (x - (u - 1)) / u);
}

// For x >= 0. An angle of 0, pi / 4 or pi / 2 is split off, which leaves a tangent under 0.415.
static inline real atan(const real& x) {
  const mask low = x < 0.41421356237309503;
  const mask high = x > 2.414213562373095;
  const real t = choose(low, x, choose(high, -1, x - 1)) / choose(low, 1, choose(high, x, x + 1));
  const real t2 = t * t;
  real tail = 0;
  _Pragma("GCC unroll 21") for (int power = 43; power > 1; power -= 2) tail =
      1.0 / power - tail * t2;
  return choose(low, 0, choose(high, 1.5707963267948966, 0.7853981633974483)) + (t - t * t2 * tail);
}

static inline real sqrt(const real& x) {
  real root = x;
  UNROLLED for (Doubles& part : root.part) {
    for (size_t i = 0; i < kLanes; ++i) part[i] = __builtin_sqrt(part[i]);
  }
  return root;
}
