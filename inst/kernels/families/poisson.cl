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

// A count is at most y if event y + 1 of its process comes after the time `mean`.
static inline Tail poisson_tail_at(real y, real mean) {
  const Tail tail = incomplete_gamma(y + 1, mean);
  return make_tail(tail.value, tail.slope, 1 - tail.upper);
}

static inline Tail poisson_log_tail(Row row) { return poisson_tail_at(row.y, exp(row.eta)); }

static inline Tail poisson_identity_tail(Row row) {
  const Link link = identity_link(positive(row.eta));
  return tail_through(link, poisson_tail_at(row.y, link.mean));
}

static inline Tail poisson_sqrt_tail(Row row) {
  const Link link = sqrt_link(positive(row.eta));
  return tail_through(link, poisson_tail_at(row.y, link.mean));
}

#ifdef OUTCOMES
static inline double poisson_outcome(Stream* stream, RowParameters p) {
  return random_poisson(stream, p.mu);
}

// The first event, given that it comes in time, and then those in the time that is left.
static inline double poisson_positive_outcome(Stream* stream, RowParameters p) {
  const double left = p.mu + log1p(random_uniform(stream) * expm1(-p.mu));
  return p.mu >= 0 ? 1 + random_poisson(stream, fmax(left, 0.0)) : (double)NAN;
}
#endif
