// y is the outcome's logarithm, and the first auxiliary parameter is the shape. mu is the mean, as
// in brms, and the shift turns its logarithm into the scale's.
//
// Composite only, for that shift.

static inline Shift weibull_shift(real shape) {
  const real x = 1 + 1 / shape;
  const Remainder remainder = stirling_remainder(x);
  const real digamma = log(x) + (remainder.slope - REAL(0.5)) / x;
  const Shift shift = {-log_gamma(x, remainder), digamma / (shape * shape)};
  return shift;
}

static inline RowTerms weibull_shared(Row row) {
  RowTerms terms = make_terms(log(row.first), 0, 0);
  terms.first_slope = 1 / row.first;
  return terms;
}

static inline RowTerms weibull_log(Row row) {
  const real z = row.first * (row.y - row.eta);
  const real hazard = exp(z);
  RowTerms terms = make_terms(z - hazard, row.first * (hazard - 1), row.first * row.first * hazard);
  terms.first_slope = (row.y - row.eta) * (1 - hazard);
  return terms;
}

static inline Tail weibull_log_tail(Row row) {
  const Tail tail = extreme_value_tail(row.first * (row.y - row.eta));
  return make_tail(tail.value, -row.first * tail.slope, tail.upper);
}

#ifdef OUTCOMES
static inline double weibull_outcome(Stream* stream, RowParameters p) {
  return p.mu * exp(weibull_shift(p.first).value + log(-log(random_uniform(stream))) / p.first);
}
#endif
