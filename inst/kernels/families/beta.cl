// The first auxiliary parameter is phi, the sum of the two shapes. y is the outcome's logit, which
// keeps its digits near 1 in single precision.

static inline RowTerms beta_shared(Row row) {
  const Remainder remainder = stirling_remainder(row.first);
  RowTerms terms = make_terms(REAL(0.5) * log(row.first) + remainder.value, 0, 0);
  terms.first_slope = (REAL(0.5) + remainder.slope) / row.first;
  return terms;
}

// Mirrored, if need be, so that the mean is the larger share.
static inline RowTerms beta_logit(Row row) {
  const real phi = row.first;
  const real eta = fabs(row.eta);
  const real y = choose(row.eta > 0, row.y, -row.y);
  const real odds = exp(-eta);
  const real seen_odds = exp(-y);
  const real larger = 1 / (1 + odds);
  const real smaller = odds * larger;
  const Remainder a = stirling_remainder(phi * larger);
  const Remainder b = stirling_remainder(phi * smaller);

  const real fit = log_ratio(1 + odds, 1 + seen_odds, odds - seen_odds) - smaller * (y - eta);
  const real variance = larger * smaller;
  const real skew = smaller - larger;
  const real pull = phi * variance * (y - eta) - smaller * a.slope + larger * b.slope;
  const real slope = pull + REAL(0.5) * skew;
  const real information =
      (phi + 1) * variance + smaller * smaller * a.bend + larger * larger * b.bend;
  RowTerms terms = make_terms(phi * fit - REAL(0.5) * eta - a.value - b.value,
                              choose(row.eta > 0, slope, -slope), information - skew * pull);
  terms.excess = odds;
  terms.first_slope = fit - (a.slope + b.slope) / phi;
  return terms;
}

#ifdef OUTCOMES
static inline double beta_outcome(Stream* stream, RowParameters p) {
  return random_beta(stream, p.first * p.mu, p.first * (1 - p.mu));
}
#endif
