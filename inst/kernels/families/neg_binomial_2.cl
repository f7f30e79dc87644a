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

// Measured from the saturated model, so that a row's value is small however large its count. It is
// phi log(s) - y log(y / (mean s)) for s = (phi + y) / (phi + mean), with each ratio turned to be
// above 1.
static inline RowTerms neg_binomial_2_log(Row row) {
  const real y = row.y;
  const real phi = row.first;
  const real mean = exp(row.eta);
  const real miss = y - mean;
  const real surprise = over_sum(miss, phi, mean);
  const real over_seen = over_sum(miss, phi, y);
  const real log_s = log1p(choose(miss > 0, surprise, -over_seen));
  const real log_rest =
      log1p(phi * choose(miss > 0, over_seen, -surprise) / choose(miss > 0, mean, y));
  const real value = phi * log_s - times(y, log_rest);

  const real per_expected = 1 / (phi + mean);
  RowTerms terms = make_terms(choose(miss > 0, value, -value), phi * surprise,
                              mean * per_expected * (phi + y) * phi * per_expected);
  terms.first_slope = choose(miss > 0, log_s, -log_s) - surprise;
  return terms;
}

static inline Tail neg_binomial_2_log_tail(Row row) {
  const real mean = exp(row.eta);
  const real per_total = 1 / (row.first + mean);
  const Tail tail = incomplete_beta(row.first, row.y + 1, row.first * per_total, mean * per_total);
  return make_tail(tail.value, -tail.slope, tail.upper);
}

#ifdef OUTCOMES
static inline double neg_binomial_2_outcome(Stream* stream, RowParameters p) {
  return random_poisson(stream, random_gamma_with_mean(stream, p.mu, p.first));
}

// As a Poisson process with a gamma rate: the time of its first event, given that it comes by 1;
// the rate, given that time; and the later events.
static inline double neg_binomial_2_positive_outcome(Stream* stream, RowParameters p) {
  const double ratio = p.mu / p.first;
  const double any = -expm1(-p.first * log1p(ratio));
  const double wait = expm1(-log1p(-random_uniform(stream) * any) / p.first);  // times `ratio`
  const double rate = random_gamma(stream, p.first + 1) / (1 + wait);
  return 1 + random_poisson(stream, rate * fmax(ratio - wait, 0.0));
}
#endif
