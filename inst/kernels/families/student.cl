// The auxiliary parameters are the scale sigma and the degrees of freedom nu.

static inline RowTerms student_shared(Row row) {
  const real nu = row.second;
  const Remainder lower = stirling_remainder(nu / 2);
  const Remainder upper = stirling_remainder((nu + 1) / 2);
  const real step = log1p(1 / nu);
  RowTerms terms = make_terms(nu / 2 * step + upper.value - lower.value - log(row.first), 0, 0);
  terms.first_slope = -1 / row.first;
  terms.second_slope = step / 2 + (upper.slope - REAL(0.5)) / (nu + 1) - lower.slope / nu;
  return terms;
}

static inline RowTerms student_identity(Row row) {
  const real per_sigma = 1 / row.first;
  const real nu = row.second;
  const real z = quotient(row.y - row.eta, row.first);
  const real distance = quotient(z * z, nu);
  const real per_total = 1 / (nu + z * z);
  const real weight = (nu + 1) * per_total;
  const real fit = REAL(-0.5) * log1p(distance);
  RowTerms terms = make_terms(nu * fit + fit, weight * z * per_sigma,
                              weight * (nu - z * z) * per_total * per_sigma * per_sigma);
  terms.first_slope = weight * z * z * per_sigma;
  terms.second_slope = fit + REAL(0.5) * weight * distance;
  return terms;
}

// The two tails together are a beta variable's lower one.
static inline Tail student_identity_tail(Row row) {
  const real z = quotient(row.y - row.eta, row.first);
  const real t = choose(fabs(z) < REAL(1e-15), REAL(1e-15), fabs(z));
  const real per_total = 1 / (row.second + t * t);
  const Tail both = lower_tail(
      incomplete_beta(row.second / 2, REAL(0.5), row.second * per_total, t * t * per_total));
  return make_tail(both.value - REAL(0.6931471805599453),
                   choose(z > 0, 2, -2) * both.slope / (t * row.first), choose(z > 0, 1, 0));
}

#ifdef OUTCOMES
static inline double student_outcome(Stream* stream, RowParameters p) {
  const double precision = random_gamma(stream, p.second / 2) / (p.second / 2);
  return p.mu + p.first * random_normal(stream) / sqrt(precision);
}
#endif
