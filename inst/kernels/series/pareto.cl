// The generalised Pareto distribution of the largest importance weights (Vehtari et al. 2024).

typedef struct {  // NOLINT(modernize-use-using): this is C too
  real shape;     // k
  real scale;
} Pareto;

#define LARGEST_PRODUCT REAL(sizeof(real) == 4 ? 1e15 : 1e30)

// The mean of log(1 - theta x), with few logarithms.
static inline real shape_at(Series falling, int length, real theta) {
  const real cutoff = AT(falling, length);
  real sum = 0;
  // A float would lose most of so small a term's difference from 1.
  if (sizeof(real) == 4 && 100 * fabs(theta) * (AT(falling, 0) - cutoff) < 1) {
    for (int i = 0; i < length; ++i) sum += log1p(-theta * (AT(falling, i) - cutoff));
    return sum / length;
  }
  real product = 1;
  for (int i = 0; i < length; ++i) {
    const real term = 1 - theta * (AT(falling, i) - cutoff);
    const real next = product * term;
    if (next > 1 / LARGEST_PRODUCT && next < LARGEST_PRODUCT) {
      product = next;
    } else {
      sum += log(product) + log(term);
      product = 1;
    }
  }
  return (sum + log(product)) / length;
}

// Fits what the first `length` weights have above the next one. As in Zhang and Stephens (2009),
// theta = -k / scale is averaged over a grid, by its profile likelihood. NaN if too many are tied.
static inline Pareto fit_pareto(Series falling, int length) {
  const real largest = AT(falling, 0) - AT(falling, length);
  const real quartile = AT(falling, length - (length + 2) / 4) - AT(falling, length);
  const int points = 30 + (int)sqrt((real)length);
  real best = -REAL(INFINITY);
  real total = 0;
  real theta_sum = 0;
  for (int j = 0; j < points; ++j) {
    const real theta = 1 / largest + (1 - sqrt(points / (j + REAL(0.5)))) / (3 * quartile);
    const real shape = shape_at(falling, length, theta);
    const real profile = length * (log(-theta / shape) - shape - 1);
    const real shrink = profile > best ? exp(best - profile) : 1;
    best = profile > best ? profile : best;
    const real weight = exp(profile - best);
    total = total * shrink + weight;
    theta_sum = theta_sum * shrink + weight * theta;
  }
  const real theta = theta_sum / total;
  const real shape = shape_at(falling, length, theta);
  // The prior is worth ten weights, at a half.
  const Pareto fit = {(length * shape + 5) / (length + 10), -shape / theta};
  return fit;
}

static inline real pareto_quantile(Pareto fit, real share_above) {
  return fit.scale * expm1(-fit.shape * log(share_above)) / fit.shape;
}
