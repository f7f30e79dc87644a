// The first auxiliary parameter is phi, and the variance is mean + mean^2 / phi. No term grows with
// phi, so one formula holds all the way to the Poisson limit.

static inline RowTerms neg_binomial_2_shared(Row row) {
  const Remainder remainder = stirling_remainder(row.first);
  RowTerms terms = make_terms(-remainder.value, 0, 0);
  terms.first_slope = -remainder.slope / row.first;
  return terms;
}

static inline RowTerms neg_binomial_2_log_tabulated(Row row) {
  const real seen = row.first + row.y;
  const real per_phi = row.y / row.first;
  const Remainder remainder = stirling_remainder(seen);
  RowTerms terms = make_terms(remainder.value - REAL(0.5) * log1p(per_phi), 0, 0);
  terms.first_slope = (REAL(0.5) * per_phi + remainder.slope) / seen;
  return terms;
}

// Measured from the saturated model, so that a row's value is small however large its count.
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
  RowTerms terms = make_terms(phi * log_seen - times(y, log_ratio(y, balanced, slope)), slope,
                              balanced * phi * per_expected);
  terms.first_slope = log_seen - surprise;
  return terms;
}

#ifdef OUTCOMES
static inline double neg_binomial_2_outcome(Stream* stream, RowParameters p) {
  return random_poisson(stream, random_gamma_with_mean(stream, p.mu, p.first));
}
#endif
