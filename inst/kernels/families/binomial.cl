// One trial. y is the share of successes, and the trials are part of the row's weight.

// From the terms of an outcome that has this share, and those of the other.
static inline RowTerms mix_outcomes(real share, RowTerms one, RowTerms other) {
  const real rest = 1 - share;
  return make_terms(times(share, one.value) + times(rest, other.value),
                    times(share, one.slope) + times(rest, other.slope),
                    times(share, one.curvature) + times(rest, other.curvature));
}

// For a symmetric link, from the two outcomes' terms as functions of |eta|.
static inline RowTerms mix_by_sign(Row row, RowTerms unlikely, RowTerms likely) {
  RowTerms terms = mix_outcomes(choose(row.eta > 0, 1 - row.y, row.y), unlikely, likely);
  terms.slope = choose(row.eta > 0, terms.slope, -terms.slope);
  return terms;
}

// Written in the smaller of p and 1 - p, which keeps relative accuracy in both tails.
static inline RowTerms binomial_logit(Row row) {
  const real odds = exp_of_negative(-fabs(row.eta));
  const real smaller = odds / (1 + odds);
  const real miss = choose(row.eta > 0, row.y - 1, row.y);
  RowTerms terms = make_terms(miss * row.eta, miss + choose(row.eta > 0, smaller, -smaller),
                              smaller * (1 - smaller));
  terms.excess = odds;
  return terms;
}

// Both outcomes' probabilities are the larger one times 1 or the odds, as for the logit.
static inline RowTerms binomial_probit(Row row) {
  const real t = fabs(row.eta);
  const real excess = hazard_excess(t);
  const real hazard = t + excess;
  const real log_density = REAL(-0.5) * t * t - LOG_ROOT_TWO_PI;
  const real density = exp(log_density);
  const real odds = density / (hazard - density);
  const real pull = odds * hazard;
  RowTerms terms =
      mix_by_sign(row, make_terms(log_density - log(hazard - density), -hazard, hazard * excess),
                  make_terms(0, pull, pull * (pull + t)));
  terms.excess = odds;
  return terms;
}

static inline RowTerms binomial_cauchit(Row row) {
  const real t = fabs(row.eta);
  const real smaller = atan(1 / t);  // both are pi times a probability
  const real larger = REAL(3.141592653589793) - smaller;
  const real odds = smaller / larger;
  const real density = 1 / (1 + t * t);
  const real push = density / smaller;
  const real pull = push * odds;
  const real decay = 2 * t * density;
  RowTerms terms = mix_by_sign(row, make_terms(log(odds), -push, push * (push - decay)),
                               make_terms(0, pull, pull * (pull + decay)));
  terms.excess = odds;
  return terms;
}

// A failure has probability exp(-rate). Outside the clamp, a success's log probability is eta or 0.
static inline RowTerms binomial_cloglog(Row row) {
  const real rate = exp(row.eta);
  const real clamped = choose(row.eta < -50, REAL(1e-22), choose(rate > 1000, 1000, rate));
  const real odds = 1 / expm1(clamped);
  const real slope = clamped * odds;
  const RowTerms success = make_terms(choose(row.eta < -50, row.eta, -log1p(odds)), slope,
                                      slope * (slope + clamped - 1));
  return mix_outcomes(row.y, success, make_terms(-rate, -rate, rate));
}

static inline RowTerms binomial_log(Row row) {
  const real eta = -positive(-row.eta);
  const real odds = 1 / expm1(-eta);
  return mix_outcomes(row.y, make_terms(eta, 1, 0),
                      make_terms(-log1p(odds), -odds, odds * (1 + odds)));
}

#ifdef OUTCOMES
static inline double binomial_outcome(Stream* stream, RowParameters p) {
  return random_binomial(stream, p.weight, p.mu);
}
#endif
