// Measured from the saturated model, so that a row's value is small however large its count.

static inline RowTerms poisson_in_log_mean(real y, real mean) {
  const real residual = y - mean;
  return make_terms(residual - times(y, log_ratio(y, mean, residual)), residual, mean);
}

static inline RowTerms poisson_through(Link link, real y) {
  return through(link, poisson_in_log_mean(y, link.mean));
}

static inline RowTerms poisson_log(Row row) { return poisson_in_log_mean(row.y, exp(row.eta)); }

static inline RowTerms poisson_identity(Row row) {
  return poisson_through(identity_link(positive(row.eta)), row.y);
}

static inline RowTerms poisson_sqrt(Row row) {
  return poisson_through(sqrt_link(positive(row.eta)), row.y);
}

#ifdef OUTCOMES
static inline double poisson_outcome(Stream* stream, RowParameters p) {
  return random_poisson(stream, p.mu);
}
#endif
