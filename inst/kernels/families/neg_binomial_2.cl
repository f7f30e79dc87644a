// The first auxiliary parameter is phi, and the variance is mean + mean^2 / phi. No term grows with
// phi, so one formula holds all the way to the Poisson limit.

static inline RowTerms neg_binomial_2_shared(Row row) {
  const Remainder remainder = stirling_remainder(row.first);
  RowTerms terms = make_terms(-remainder.value, 0, 0);
  terms.first_slope = -remainder.slope / row.first;
  return terms;
}

static inline RowTerms neg_binomial_2_log(Row row) {
  const real y = row.y;
  const real phi = row.first;
  const real mean = exp(row.eta);
  const real seen = phi + y;
  const real expected = phi + mean;
  const real per_expected = 1 / expected;
  const real surprise = (y - mean) * per_expected;
  const real slope = phi * surprise;
  const real balanced = mean * per_expected * seen;

  const real log_seen = log_ratio(seen, expected, y - mean);
  const real per_phi = y / phi;
  const Remainder remainder = stirling_remainder(seen);
  const real value = phi * log_seen - times(y, log_ratio(y, balanced, slope)) -
                     REAL(0.5) * log1p(per_phi) + remainder.value;
  RowTerms terms = make_terms(value, slope, balanced * phi * per_expected);
  terms.first_slope = (log_seen - surprise) + (REAL(0.5) * per_phi + remainder.slope) / seen;
  return terms;
}

#ifdef OUTCOMES
static inline double neg_binomial_2_outcome(Stream* stream, RowParameters p) {
  return random_poisson(stream, random_gamma_with_mean(stream, p.mu, p.first));
}
#endif
