// mu is the mean.

static inline RowTerms exponential_log(Row row) {
  const real ratio = times(row.y, exp(-row.eta));
  return make_terms(-row.eta - ratio, ratio - 1, ratio);
}

static inline Tail exponential_log_tail(Row row) {
  const Tail tail = extreme_value_tail(log(row.y) - row.eta);
  return make_tail(tail.value, -tail.slope, tail.upper);
}

#ifdef OUTCOMES
static inline double exponential_outcome(Stream* stream, RowParameters p) {
  return -p.mu * log(random_uniform(stream));
}
#endif
