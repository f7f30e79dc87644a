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

static inline Tail gaussian_identity_tail(Row row) {
  const real z = quotient(row.y - row.eta, row.first);
  const real hazard = fabs(z) + hazard_excess(fabs(z));
  return make_tail(REAL(-0.5) * z * z - LOG_ROOT_TWO_PI - log(hazard),
                   choose(z > 0, hazard, -hazard) / row.first, choose(z > 0, 1, 0));
}

static inline Tail gaussian_tail_at(Row row, real mean, real mean_slope) {
  row.eta = mean;
  const Tail tail = gaussian_identity_tail(row);
  return make_tail(tail.value, tail.slope * mean_slope, tail.upper);
}

static inline Tail gaussian_log_tail(Row row) {
  const real mean = exp(row.eta);
  return gaussian_tail_at(row, mean, mean);
}

static inline Tail gaussian_inverse_tail(Row row) {
  const real mean = 1 / row.eta;
  return gaussian_tail_at(row, mean, -mean * mean);
}

#ifdef OUTCOMES
static inline double gaussian_outcome(Stream* stream, RowParameters p) {
  return p.mu + p.first / sqrt(p.weight) * random_normal(stream);
}
#endif
