// One trial with log odds `eta`; y is the share of successes, and trials are the row's weight.
// Everything is written in the smaller of p and 1 - p, which keeps relative accuracy in both tails.
static inline RowTerms row_terms(real y, real eta) {
  const real odds = exp(-fabs(eta));
  const real smaller = odds / (1 + odds);
  const real miss = choose(eta > 0, y - 1, y);
  RowTerms terms;
  terms.value = miss * eta;
  terms.excess = odds;
  terms.slope = miss + choose(eta > 0, smaller, -smaller);
  terms.curvature = smaller * (1 - smaller);
  return terms;
}
