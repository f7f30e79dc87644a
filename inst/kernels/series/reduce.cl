// A series in a few numbers. Each function overwrites it. See order.cl.

// These are Reduction's numbers in src/likelihood/pointwise.h.
#define REDUCE_TO_SUMMARY 1
#define REDUCE_TO_DENSITY 2

#define SHORTEST_TAIL 5

// exp() of more than this, or its square, nears the end of the doubles.
#define WIDEST_GAP 300
#define WIDEST_FLOAT_GAP 8

// A float of this many sds is rounded by at most 0.002 sd.
#define LEAST_RESOLVED 32768

typedef struct {  // NOLINT(modernize-use-using): this is C too
  real mean;
  real variance;
  real lowest;
  real highest;
  bool has_nan;
} Moments;

static inline Moments moments_of(Series x) {
  const real origin = isfinite(AT(x, 0)) ? AT(x, 0) : 0;
  Moments result = {0, 0, REAL(INFINITY), -REAL(INFINITY), false};
  real sum = 0;
  real squares = 0;
  for (int i = 0; i < x.count; ++i) {
    const real value = AT(x, i);
    sum += value - origin;
    squares += (value - origin) * (value - origin);
    result.lowest = value < result.lowest ? value : result.lowest;
    result.highest = value > result.highest ? value : result.highest;
  }
  const real spread = squares - sum * (sum / x.count);
  result.mean = origin + sum / x.count;
  result.variance = (spread < 0 ? 0 : spread) / (x.count - 1);
  result.has_nan = isnan(squares);
  return result;
}

// The mean, the sd, and R's default quantiles at rising probabilities.
static inline void summarise(Series x, Moments moments, Series probabilities, Series out) {
  AT(out, 0) = moments.mean;
  AT(out, 1) = sqrt(moments.variance);
  int rank = 0;
  for (int p = 0; p < probabilities.count; ++p) {
    const real index = (x.count - 1) * AT(probabilities, p);
    const real next = place_rank(x, rank, (int)index);
    rank = (int)index;
    const real share = index - rank;
    const real value = AT(x, rank);
    AT(out, 2 + p) = share == 0 || next == value ? value : (1 - share) * value + share * next;
  }
}

// The log of the mean likelihood. It leaves the importance ratios, of which the largest is 1.
static inline real log_mean_likelihood(Series x, Moments moments) {
  const bool wide = !(moments.highest - moments.lowest < WIDEST_GAP);
  real sum = 0;
  for (int i = 0; wide && i < x.count; ++i) sum += exp(AT(x, i) - moments.highest);
  exp_of_gaps(x, moments.lowest);
  if (isinf(moments.highest)) return moments.highest;
  if (wide) return moments.highest + log(sum / x.count);
  for (int i = 0; i < x.count; ++i) {
    sum += ((1 - RATIO_ORIGIN) - AT(x, i)) / (RATIO_ORIGIN + AT(x, i));
  }
  return moments.lowest + log1p(sum / x.count);
}

// Pareto-smoothed importance sampling of log likelihoods, with the `tail` largest ratios smoothed.
// Writes the elpd, the log mean likelihood, Pareto k, the sum of the squared weights, and the
// variance of exp(elpd) over its square.
static inline void leave_out(Series x, Moments moments, int tail, Series out) {
  place_rank(x, 0, tail);
  sort_range(x, 0, tail);
  const bool can_fit = tail >= SHORTEST_TAIL && AT(x, tail - 1) - AT(x, 0) >= REAL(2.22e-18);
  const bool can_smooth = AT(x, tail) - AT(x, 0) < WIDEST_GAP;
  AT(out, 1) = log_mean_likelihood(x, moments);
  Pareto fit = {REAL(INFINITY), 0};
  if (can_fit) fit = fit_pareto(x, tail);
  AT(out, 2) = isnan(fit.shape) ? REAL(INFINITY) : fit.shape;
  if (!can_smooth || !isfinite(fit.shape)) tail = 0;

  // A draw has a weight w, and a `gain` of w over its ratio. Sums are taken about the cutoff and 1.
  const real cutoff = AT(x, tail);
  real weights = 0;
  real weight_squares = 0;
  for (int i = tail; i < x.count; ++i) {
    weights += AT(x, i) - cutoff;
    weight_squares += (AT(x, i) - cutoff) * (AT(x, i) - cutoff);
  }
  real gains = 0;
  real gain_squares = 0;
  real products = 0;
  for (int i = 0; i < tail; ++i) {
    const real weight =
        fmin(pareto_quantile(fit, (i + REAL(0.5)) / tail), (1 - RATIO_ORIGIN) - cutoff);
    const real gain = (weight - (AT(x, i) - cutoff)) / (RATIO_ORIGIN + AT(x, i));
    weights += weight;
    weight_squares += weight * weight;
    gains += gain;
    gain_squares += gain * gain;
    products += gain * weight;
  }
  const real total = x.count * (RATIO_ORIGIN + cutoff) + weights;
  const real unit = total / (x.count + gains);  // the ratio at a likelihood of exp(elpd)
  const real mean_gain = gains / x.count;
  const real mean_weight = weights / x.count;
  const real misses = unit * unit * (gain_squares - gains * mean_gain) -
                      2 * unit * (products - gains * mean_weight) +
                      (weight_squares - weights * mean_weight);
  // Near 1, `unit` has lost the digits that its logarithm needs.
  const real over_one =
      (x.count * (cutoff - (1 - RATIO_ORIGIN)) + (weights - gains)) / (x.count + gains);
  AT(out, 0) = moments.lowest - (unit > REAL(0.5) ? log1p(over_one) : log(unit));
  AT(out, 3) = (weight_squares + (RATIO_ORIGIN + cutoff) * (total + weights)) / (total * total);
  AT(out, 4) = fmax(misses, REAL(0)) / (total * total);
}

// Whether a float resolves the series' spread, and holds its importance ratios beside 1.
static inline bool suits_floats(int reduction, Moments moments) {
  const real size = fmax(-moments.lowest, moments.highest);
  return size < LEAST_RESOLVED * sqrt(moments.variance) && isfinite(moments.variance) &&
         (reduction == REDUCE_TO_SUMMARY || moments.highest - moments.lowest < WIDEST_FLOAT_GAP);
}

// In single precision, NaN leaves the row to the host.
static inline void reduce(int reduction, Series x, Series probabilities, int tail, Series out) {
  const Moments moments = moments_of(x);
  if (moments.has_nan || (sizeof(real) == 4 && !suits_floats(reduction, moments))) {
    for (int i = 0; i < out.count; ++i) AT(out, i) = REAL(NAN);
  } else if (reduction == REDUCE_TO_SUMMARY) {
    summarise(x, moments, probabilities, out);
  } else if (reduction == REDUCE_TO_DENSITY) {
    AT(out, 0) = log_mean_likelihood(x, moments);
    AT(out, 1) = moments.variance;
  } else {
    leave_out(x, moments, tail, out);
  }
}
