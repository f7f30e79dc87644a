// y is the share of successes. The first auxiliary parameter is phi, the sum of the two shapes. No
// term grows with phi, so one formula holds all the way to the binomial limit.
//
// Composite only, as it takes the trials in place of a second one.
//
// Needs: binomial

// The logarithm of gamma(a + count) / (gamma(a) a^count), plus count; and its slope in log(a).
static inline Shift rising_excess(real a, real count) {
  const real sum = a + count;
  const Remainder start = stirling_remainder(a);
  const Remainder end = stirling_remainder(sum);
  const real growth = log1p(count / a);
  const Shift excess = {(sum - REAL(0.5)) * growth + end.value - start.value,
                        a * growth + (count / 2 + a * end.slope) / sum - start.slope};
  return excess;
}

static inline RowTerms beta_binomial_logit(Row row) {
  const real phi = row.first;
  const real trials = row.second;
  const real mean = logit_mean(row.eta);
  const real rest = logit_mean(-row.eta);
  const Shift successes = rising_excess(phi * mean, trials * row.y);
  const Shift failures = rising_excess(phi * rest, trials * (1 - row.y));
  const Shift all = rising_excess(phi, trials);
  const RowTerms one = binomial_logit(row);
  RowTerms terms = make_terms(
      trials * (one.value - log1p(one.excess)) + successes.value + failures.value - all.value,
      rest * successes.slope - mean * failures.slope, 0);
  terms.first_slope = (successes.slope + failures.slope - all.slope) / phi;
  return terms;
}

#ifdef OUTCOMES
static inline double beta_binomial_outcome(Stream* stream, RowParameters p) {
  return random_binomial(stream, p.weight,
                         random_beta(stream, p.first * p.mu, p.first * (1 - p.mu)));
}
#endif
