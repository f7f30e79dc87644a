// y is the outcome's logarithm, which is normal with the mean mu and the sd sigma, as in brms.
//
// Needs: gaussian

static inline RowTerms lognormal_shared(Row row) { return gaussian_shared(row); }

static inline RowTerms lognormal_identity(Row row) { return gaussian_identity(row); }

static inline Tail lognormal_identity_tail(Row row) { return gaussian_identity_tail(row); }

static inline real lognormal_mean(RowParameters p) {
  return exp(p.mu + REAL(0.5) * p.first * p.first);
}

#ifdef OUTCOMES
static inline double lognormal_outcome(Stream* stream, RowParameters p) {
  return exp(p.mu + p.first * random_normal(stream));
}
#endif
