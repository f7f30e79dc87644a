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

#ifdef OUTCOMES
static inline double student_outcome(Stream* stream, RowParameters p) {
  const double precision = random_gamma(stream, p.second / 2) / (p.second / 2);
  return p.mu + p.first * random_normal(stream) / sqrt(precision);
}
#endif
