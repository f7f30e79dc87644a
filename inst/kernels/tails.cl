// Distribution functions that families share, on the log scale.

static inline Tail make_tail(real value, real slope, real upper) {
  const Tail tail = {value, slope, upper};
  return tail;
}

// From one whose slope is in the logarithm of the mean.
static inline Tail tail_through(Link link, Tail tail) {
  return make_tail(tail.value, tail.slope * link.slope, tail.upper);
}

// The same distribution function, as P(Y <= y).
static inline Tail lower_tail(Tail tail) {
  const real rest = -expm1(tail.value);
  return make_tail(choose(tail.upper > 0, log(rest), tail.value),
                   choose(tail.upper > 0, -tail.slope * exp(tail.value) / rest, tail.slope), 0);
}

// Of a variable whose cumulative hazard is exp(z), with the slope in z.
static inline Tail extreme_value_tail(real z) {
  const real hazard = exp(z);
  return make_tail(choose(z < -40, z, -hazard), choose(z < -40, 1, -hazard), choose(z < -40, 0, 1));
}

// The incomplete beta function is x^a y^b / B(a, b) over this continued fraction, for y = 1 - x
// (DiDonato and Morris 1992). It takes 1 / a, b x and a y - b x, so that nothing cancels, and so
// that a or b may be infinite, which gives the incomplete gamma function. It needs about
// 9 min(a, b)^(1/3) terms at the centre, and few in the tails.
static inline real beta_fraction(real per_a, real x, real y, real bx, real gap) {
  const real tolerance = sizeof(real) == 4 ? REAL(4e-7) : REAL(1e-15);
  real before = 1 / (1 + per_a);
  real fraction = (gap + 1) * before;
  real forward = fraction;
  real backward = 0;
  real open = 1;
  for (int term = 1; term <= 20000 && in_any_lane(open > 0); ++term) {
    const real n = REAL(term);
    const real after = 1 / (1 + (2 * n + 1) * per_a);
    const real part = n * (bx - n * x) * before;
    const real numerator = (1 + (n - 1) * per_a) * (x + (bx + (n - 1) * x) * per_a) * before * part;
    const real denominator = n + part * per_a + (1 + n * per_a) * after * (gap + 1 + n * (1 + y));
    backward = 1 / (denominator + numerator * backward);
    forward = denominator + numerator / forward;
    const real change = choose(open > 0, forward * backward, 1);
    fraction = fraction * change;
    open = choose(fabs(change - 1) > tolerance, 1, 0);
    before = after;
  }
  return choose(open > 0, REAL(NAN), fraction);
}

// Of a gamma variable with the shape a and a scale of 1, with the slope in log(x).
static inline Tail incomplete_gamma(real a, real x) {
  const real gap = a - x;
  const real upper = choose(gap > -1, 0, 1);
  const real fraction = beta_fraction(choose(upper > 0, 0, 1 / a), upper, 1 - upper,
                                      choose(upper > 0, a, x), choose(upper > 0, -gap, gap));
  const real front =
      a * log_ratio(x, a, -gap) + gap - LOG_ROOT_TWO_PI - stirling_remainder(a).value;
  return make_tail(front + log(sqrt(a) / fraction), choose(upper > 0, -fraction, fraction), upper);
}

// Of a beta variable, at x = 1 - y, with the slope in log(x / y).
static inline Tail incomplete_beta(real a, real b, real x, real y) {
  const real gap = a * y - b * x;
  const real upper = choose(gap + y > x, 0, 1);
  const real fraction =
      beta_fraction(1 / choose(upper > 0, b, a), choose(upper > 0, y, x), choose(upper > 0, x, y),
                    choose(upper > 0, a * y, b * x), choose(upper > 0, -gap, gap));
  const real sum = a + b;
  const real front = a * log_ratio(sum * x, a, -gap) + b * log_ratio(sum * y, b, gap) -
                     LOG_ROOT_TWO_PI + stirling_remainder(sum).value - stirling_remainder(a).value -
                     stirling_remainder(b).value;
  return make_tail(front + log(sqrt(a / sum * b) / fraction),
                   choose(upper > 0, -fraction, fraction), upper);
}
