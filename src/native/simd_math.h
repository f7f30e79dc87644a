// Elementary functions of `real`, good to a few ulp and free of branches. Included after simd.h.

static inline real fabs(const real& x) { return to_real(to_bits(x) & 0x7FFFFFFFFFFFFFFF); }

// log(2) in two parts. The first has trailing zeros, so its product with an exponent is exact.
constexpr double kLog2High = 0x1.62e42feep-1;
constexpr double kLog2Low = 0x1.a39ef35793c76p-33;

// exp(x) = 2^n exp(r) with |r| <= log(2) / 2, where the Taylor series to r^12 is within an ulp.
static inline real exp(const real& power) {
  const real x = choose(power < -746, -746, choose(power > 710, 710, power));
  // Adding this rounds to a whole number, and leaves n + 2046 in the low bits.
  constexpr double kRounder = 0x1p52 + 2046;
  const real rounded = x * 0x1.71547652b82fep0 + kRounder;
  const real n = rounded - kRounder;
  const real r = (x - n * kLog2High) - n * kLog2Low;

  // Even and odd powers apart, which halves the chain of dependent operations.
  const real r2 = r * r;
  real even = r2 * (1.0 / 479001600) + 1.0 / 3628800;
  real odd = r2 * (1.0 / 39916800) + 1.0 / 362880;
  even = even * r2 + 1.0 / 40320;
  odd = odd * r2 + 1.0 / 5040;
  even = even * r2 + 1.0 / 720;
  odd = odd * r2 + 1.0 / 120;
  even = even * r2 + 1.0 / 24;
  odd = odd * r2 + 1.0 / 6;
  even = even * r2 + 0.5;
  const real series = ((odd * r + even) * r2 + r) + 1;

  // 2^n as two factors, so that the result overflows and underflows as it should.
  const bits half = to_bits(rounded) >> 1;
  return series * to_real(half << 52) * to_real((to_bits(rounded) - half) << 52);
}

// 1 + x = 2^n m with m within a factor sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
static inline real log1p(const real& x) {
  constexpr uint64_t kOne = 0x3FF0000000000000;
  constexpr uint64_t kRootHalf = 0x3FE6A09E667F3BCD;
  constexpr uint64_t kTwoTo52 = 0x4330000000000000;
  const real u = 1 + x;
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

  // 2 s = f - s f, and f is exact. `lost` is the first-order effect of rounding 1 + x.
  const real lost = (x - (u - 1)) / u;
  real result = n * kLog2High + (f + (s * (tail * s2 - f) + (lost + n * kLog2Low)));
  result = choose(u > 0, result, __builtin_nan(""));
  result = choose(u == 0, -__builtin_inf(), result);
  return choose(u == __builtin_inf(), u, result);
}
