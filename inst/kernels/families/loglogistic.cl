// y is the outcome's logarithm, which is logistic about mu. The first auxiliary parameter is its
// scale, as in survreg().

static inline RowTerms loglogistic_shared(Row row) {
  RowTerms terms = make_terms(-log(row.first), 0, 0);
  terms.first_slope = -1 / row.first;
  return terms;
}

static inline RowTerms loglogistic_identity(Row row) {
  const real z = quotient(row.y - row.eta, row.first);
  const real odds = exp_of_negative(-fabs(z));
  const real larger = 1 / ((1 + odds) * row.first);  // the probability, over the scale
  const real pull = choose(z > 0, 1 - odds, odds - 1) * larger;
  RowTerms terms = make_terms(-fabs(z), pull, 2 * odds * larger * larger);
  terms.excess = combine_excess(odds, odds);
  terms.first_slope = z * pull;
  return terms;
}

static inline Tail loglogistic_identity_tail(Row row) {
  const real z = quotient(row.y - row.eta, row.first);
  const real odds = exp_of_negative(-fabs(z));
  return make_tail(-fabs(z) - log1p(odds), choose(z > 0, 1, -1) / ((1 + odds) * row.first),
                   choose(z > 0, 1, 0));
}

// It is infinite from a scale of 1 up.
static inline real loglogistic_mean(RowParameters p) {
  const real above = 1 + p.first;
  const real below = 1 - p.first;
  const real factor =
      log_gamma(above, stirling_remainder(above)) + log_gamma(below, stirling_remainder(below));
  return choose(below > 0, exp(p.mu + factor), REAL(INFINITY));
}

#ifdef OUTCOMES
static inline double loglogistic_outcome(Stream* stream, RowParameters p) {
  const double u = random_uniform(stream);
  return exp(p.mu + p.first * (log(u) - log1p(-u)));
}
#endif
