// The first auxiliary parameter is lambda, and the variance is mean^3 / lambda.

static inline RowTerms inverse_gaussian_shared(Row row) {
  RowTerms terms = make_terms(REAL(0.5) * log(row.first), 0, 0);
  terms.first_slope = REAL(0.5) / row.first;
  return terms;
}

static inline RowTerms inverse_gaussian_in_log_mean(Row row, real mean) {
  const real per_mean = 1 / mean;
  const real miss = row.y * per_mean - 1;
  const real fit = REAL(-0.5) * miss * miss / row.y;
  const real precision = row.first * per_mean;
  RowTerms terms = make_terms(row.first * fit, precision * miss, precision * (2 * miss + 1));
  terms.first_slope = fit;
  return terms;
}

static inline RowTerms inverse_gaussian_through(Link link, Row row) {
  return through(link, inverse_gaussian_in_log_mean(row, link.mean));
}

static inline RowTerms inverse_gaussian_log(Row row) {
  return inverse_gaussian_in_log_mean(row, exp(row.eta));
}

static inline RowTerms inverse_gaussian_inverse(Row row) {
  return inverse_gaussian_through(inverse_link(positive(row.eta)), row);
}

static inline RowTerms inverse_gaussian_inverse_square(Row row) {
  return inverse_gaussian_through(inverse_square_link(positive(row.eta)), row);
}

#ifdef OUTCOMES
// Michael, Schucany and Haas (1976).
static inline double inverse_gaussian_outcome(Stream* stream, RowParameters p) {
  if (!(p.mu >= 0)) return (double)NAN;
  const double z = random_normal(stream);
  const double w = p.mu * z * z / (2 * p.first);
  const double root = 1 + w + sqrt(w) * sqrt(2 + w);
  return random_uniform(stream) * (1 + root) < root ? p.mu / root : p.mu * root;
}
#endif
