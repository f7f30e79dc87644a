// The generalised Pareto distribution of the largest importance weights (Vehtari et al. 2024).

typedef struct {  // NOLINT(modernize-use-using): this is C too
  double shape;   // k
  double scale;
} Pareto;

// The mean of log(1 - theta x), with few logarithms.
static inline double shape_at(Series falling, int length, double theta) {
  const double cutoff = AT(falling, length);
  double sum = 0;
  double product = 1;
  for (int i = 0; i < length; ++i) {
    const double term = 1 - theta * (AT(falling, i) - cutoff);
    const double next = product * term;
    if (next > 1e-100 && next < 1e100) {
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
  const double largest = AT(falling, 0) - AT(falling, length);
  const double quartile = AT(falling, length - (length + 2) / 4) - AT(falling, length);
  const int points = 30 + (int)sqrt((double)length);
  double best = -(double)INFINITY;
  double total = 0;
  double theta_sum = 0;
  for (int j = 0; j < points; ++j) {
    const double theta = 1 / largest + (1 - sqrt(points / (j + 0.5))) / (3 * quartile);
    const double shape = shape_at(falling, length, theta);
    const double profile = length * (log(-theta / shape) - shape - 1);
    const double shrink = profile > best ? exp(best - profile) : 1;
    best = profile > best ? profile : best;
    const double weight = exp(profile - best);
    total = total * shrink + weight;
    theta_sum = theta_sum * shrink + weight * theta;
  }
  const double theta = theta_sum / total;
  const double shape = shape_at(falling, length, theta);
  // The prior is worth ten weights, at a half.
  const Pareto fit = {(length * shape + 5) / (length + 10), -shape / theta};
  return fit;
}

static inline double pareto_quantile(Pareto fit, double share_above) {
  return fit.scale * expm1(-fit.shape * log(share_above)) / fit.shape;
}
