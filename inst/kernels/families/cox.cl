// Proportional hazards. `first` is the baseline's cumulative hazard while the row was known to be
// at risk. Then, if y is 1, it had its event, and `second` is the baseline hazard. If y is 2, it
// had it within an interval, and `second` is that interval's cumulative hazard.
//
// Composite only, as those two are linear predictors.
//
// Needs: binomial

static inline RowTerms cox_log(Row row) {
  const real risk = exp(row.eta);
  const real exposure = times(row.first, risk);
  const real ending = choose(row.y > 0, row.second, 1);
  const Row within = {1, row.eta + log(ending), 1, 1};
  RowTerms end = make_terms(choose(row.y > 0, within.eta, 0), choose(row.y > 0, 1, 0), 0);
  if (in_any_lane(row.y == 2)) {
    const RowTerms interval = binomial_cloglog(within);
    end.value = choose(row.y == 2, interval.value, end.value);
    end.slope = choose(row.y == 2, interval.slope, end.slope);
  }
  RowTerms terms = make_terms(end.value - exposure, end.slope - exposure, 0);
  terms.first_slope = -risk;
  terms.second_slope = end.slope / ending;
  return terms;
}

#ifdef OUTCOMES
// The baseline's cumulative hazard at the event.
static inline double cox_outcome(Stream* stream, RowParameters p) {
  return -log(random_uniform(stream)) / p.mu;
}
#endif
