// A vector of doubles and its elementary functions, good to a few ulp and free of branches.
// Included inside an instruction set's namespace, after `kLanes` is defined.

using real = double __attribute__((vector_size(8 * kLanes), may_alias));
using bits = uint64_t __attribute__((vector_size(8 * kLanes)));

#define REAL(constant) splat(constant)

static inline real splat(double x) { return x - real{}; }
static inline bits to_bits(real x) { return reinterpret_cast<bits>(x); }
static inline real from_bits(bits x) { return reinterpret_cast<real>(x); }
static inline real fabs(real x) { return from_bits(to_bits(x) << 1 >> 1); }

static inline double sum_lanes(real x) {
  double sum = 0;
  for (size_t i = 0; i < kLanes; ++i) sum += x[i];
  return sum;
}

// log(2) in two parts. The first has trailing zeros, so its product with an exponent is exact.
constexpr double kLog2High = 0x1.62e42feep-1;
constexpr double kLog2Low = 0x1.a39ef35793c76p-33;

// exp(x) = 2^n exp(r) with |r| <= log(2) / 2, where the Taylor series to r^12 is within an ulp.
static inline real exp(real x) {
  x = x < -746 ? splat(-746) : x;
  x = x > 710 ? splat(710) : x;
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
  return series * from_bits(half << 52) * from_bits((to_bits(rounded) - half) << 52);
}

// 1 + x = 2^n m with m within a factor sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
static inline real log1p(real x) {
  constexpr uint64_t kOne = 0x3FF0000000000000;
  constexpr uint64_t kRootHalf = 0x3FE6A09E667F3BCD;
  constexpr uint64_t kTwoTo52 = 0x4330000000000000;
  const real u = 1 + x;
  const bits exponent = (to_bits(u) + (kOne - kRootHalf)) >> 52;
  const real n = from_bits(exponent | kTwoTo52) - (0x1p52 + 1023);
  const real f = from_bits(to_bits(u) - (exponent << 52) + kOne) - 1;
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
  result = u > 0 ? result : splat(__builtin_nan(""));
  result = u == 0 ? splat(-__builtin_inf()) : result;
  return u == __builtin_inf() ? u : result;
}
