// Special functions that families share, in forms that keep their accuracy in the tails.

#define LOG_ROOT_TWO_PI REAL(0.91893853320467274)

// log(a / b), given also a - b. Accurate when the ratio is near 1, and when it is near 0.
static inline real log_ratio(real a, real b, real difference) {
  const real size = log1p(quotient(fabs(difference), choose(difference > 0, b, a)));
  return choose(difference > 0, size, -size);
}

// The normal's hazard dnorm(t) / pnorm(-t), less t, for t >= 0. Its product with t + 4 is smooth in
// s = (t - 4) / (t + 4) from -1 to 1. This polynomial meets that at 26 Chebyshev nodes.
static inline real hazard_excess(real t) {
  const real per_sum = 1 / (t + 4);
  const real s = (t - 4) * per_sum;
  const real s2 = s * s;
  real odd = REAL(-3.906712967328505e-08) * s2 + REAL(2.840160156567987e-07);
  real even = REAL(1.2092741813969258e-07) * s2 + REAL(-1.3026750419347125e-06);
  odd = odd * s2 + REAL(-6.640976331250119e-07);
  even = even * s2 + REAL(7.464075733573773e-06);
  odd = odd * s2 + REAL(-1.9553370535132873e-06);
  even = even * s2 + REAL(-3.10058340101023e-05);
  odd = odd * s2 + REAL(2.5961055667509984e-05);
  even = even * s2 + REAL(0.0001043747773562374);
  odd = odd * s2 + REAL(-0.0001505119796174784);
  even = even * s2 + REAL(-0.0002890349979157957);
  odd = odd * s2 + REAL(0.0006655572509822367);
  even = even * s2 + REAL(0.0005947679786218075);
  odd = odd * s2 + REAL(-0.002485806198287187);
  even = even * s2 + REAL(-0.00037356575928000895);
  odd = odd * s2 + REAL(0.007961413170404778);
  even = even * s2 + REAL(-0.004488592869381738);
  odd = odd * s2 + REAL(-0.020800454483315568);
  even = even * s2 + REAL(0.031656527751079556);
  odd = odd * s2 + REAL(0.03370366766085787);
  even = even * s2 + REAL(-0.13822449149106505);
  odd = odd * s2 + REAL(0.06751792792265662);
  even = even * s2 + REAL(0.40195670380644866);
  odd = odd * s2 + REAL(-1.1822045015192792);
  even = even * s2 + REAL(1.804857155915768);
  return (odd * s + even) * per_sum;
}

// What Stirling's formula leaves: lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2. Families cancel
// the large terms on paper, and compute only this.
typedef struct {  // NOLINT(modernize-use-using): this is C too
  real value;
  real slope;  // x times the first derivative
  real bend;   // x^2 times the second
} Remainder;

static inline Remainder stirling_series(real x) {
  const real r = 1 / x;
  const real r2 = r * r;
  Remainder sum = {0, 0, 0};
#define STIRLING_TERM(power, coefficient)                     \
  sum.value = sum.value * r2 + REAL(coefficient);             \
  sum.slope = sum.slope * r2 - REAL((power) * (coefficient)); \
  sum.bend = sum.bend * r2 + REAL((power) * ((power) + 1) * (coefficient))
  STIRLING_TERM(13, 1.0 / 156);
  STIRLING_TERM(11, -691.0 / 360360);
  STIRLING_TERM(9, 1.0 / 1188);
  STIRLING_TERM(7, -1.0 / 1680);
  STIRLING_TERM(5, 1.0 / 1260);
  STIRLING_TERM(3, -1.0 / 360);
  STIRLING_TERM(1, 1.0 / 12);
#undef STIRLING_TERM
  const Remainder result = {sum.value * r, sum.slope * r, sum.bend * r};
  return result;
}

// The series is good from 10 up. Below that, gamma(x + 10) = gamma(x) x p, where p is the product
// of x + 1 to x + 9.
static inline Remainder stirling_remainder(real x) {
  const real z = choose(x < 10, x + 10, x);
  const Remainder series = stirling_series(z);
  real p = x + 1;
  real p_slope = 1;
  real p_bend = 0;
  for (int i = 2; i < 10; ++i) {
    const real factor = x + REAL(i);
    p_bend = p_bend * factor + 2 * p_slope;
    p_slope = p_slope * factor + p;
    p = p * factor;
  }
  const real per_p = 1 / p;
  const real z3 = z * z * z;
  const real share = x / z;
  const real log_share = log(share);
  const real pull = x * p_slope * per_p;

  const real value = series.value - (x + REAL(0.5)) * log_share + (log(z3 * z3 * z3 * per_p) - 10);
  const real slope = share * (series.slope - REAL(0.5)) - x * log_share - REAL(0.5) - pull;
  const real bend = share * (share * (series.bend + REAL(0.5)) - 10) + REAL(0.5) + pull * pull -
                    x * x * p_bend * per_p;
  const Remainder result = {choose(x < 10, value, series.value),
                            choose(x < 10, slope, series.slope), choose(x < 10, bend, series.bend)};
  return result;
}

static inline real log_gamma(real x, Remainder remainder) {
  return (x - REAL(0.5)) * log(x) - x + LOG_ROOT_TWO_PI + remainder.value;
}
