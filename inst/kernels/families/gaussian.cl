// The first auxiliary parameter is sigma. Known standard errors are weights, with a sigma of 1.

static inline RowTerms gaussian_shared(Row row) {
  RowTerms terms = make_terms(-log(row.first), 0, 0);
  terms.first_slope = -1 / row.first;
  return terms;
}

static inline RowTerms gaussian_identity(Row row) {
  const real per_sigma = 1 / row.first;
  const real z = quotient(row.y - row.eta, row.first);
  RowTerms terms = make_terms(REAL(-0.5) * z * z, z * per_sigma, per_sigma * per_sigma);
  terms.first_slope = z * z * per_sigma;
  return terms;
}

static inline RowTerms gaussian_in_log_mean(Row row, real mean) {
  row.eta = mean;
  RowTerms terms = gaussian_identity(row);
  terms.slope = terms.slope * mean;
  terms.curvature = terms.curvature * mean * mean - terms.slope;
  return terms;
}

static inline RowTerms gaussian_log(Row row) { return gaussian_in_log_mean(row, exp(row.eta)); }

static inline RowTerms gaussian_inverse(Row row) {
  const Link link = inverse_link(row.eta);
  return through(link, gaussian_in_log_mean(row, link.mean));
}

#ifdef OUTCOMES
static inline double gaussian_outcome(Stream* stream, RowParameters p) {
  return p.mu + p.first / sqrt(p.weight) * random_normal(stream);
}
#endif
