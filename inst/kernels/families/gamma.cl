// The first auxiliary parameter is the shape.

static inline RowTerms gamma_shared(Row row) {
  const Remainder remainder = stirling_remainder(row.first);
  RowTerms terms = make_terms(REAL(0.5) * log(row.first) - remainder.value, 0, 0);
  terms.first_slope = (REAL(0.5) - remainder.slope) / row.first;
  return terms;
}

static inline RowTerms gamma_in_log_mean(Row row, real mean) {
  const real ratio = row.y / mean;
  const real fit = log(ratio) - (ratio - 1);
  RowTerms terms = make_terms(row.first * fit, row.first * (ratio - 1), row.first * ratio);
  terms.first_slope = fit;
  return terms;
}

static inline RowTerms gamma_through(Link link, Row row) {
  return through(link, gamma_in_log_mean(row, link.mean));
}

static inline RowTerms gamma_log(Row row) { return gamma_in_log_mean(row, exp(row.eta)); }

static inline RowTerms gamma_inverse(Row row) {
  return gamma_through(inverse_link(positive(row.eta)), row);
}

static inline RowTerms gamma_identity(Row row) {
  return gamma_through(identity_link(positive(row.eta)), row);
}

static inline Tail gamma_tail_at(Row row, real mean) {
  const Tail tail = incomplete_gamma(row.first, row.first * (row.y / mean));
  return make_tail(tail.value, -tail.slope, tail.upper);
}

static inline Tail gamma_log_tail(Row row) { return gamma_tail_at(row, exp(row.eta)); }

static inline Tail gamma_inverse_tail(Row row) {
  const Link link = inverse_link(positive(row.eta));
  return tail_through(link, gamma_tail_at(row, link.mean));
}

static inline Tail gamma_identity_tail(Row row) {
  const Link link = identity_link(positive(row.eta));
  return tail_through(link, gamma_tail_at(row, link.mean));
}

#ifdef OUTCOMES
static inline double gamma_outcome(Stream* stream, RowParameters p) {
  return random_gamma_with_mean(stream, p.mu, p.first);
}
#endif
