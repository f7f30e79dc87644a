// An ordinal row's probability is F(upper threshold - eta) - F(lower threshold - eta).
//
// Needs: binomial

// That difference is plogis(upper) plogis(-lower) (1 - exp(lower - upper)), where nothing cancels.
static inline RowTerms cumulative_logit_tabulated(Row row) {
  const real squeeze = 1 / expm1(positive(row.second - row.first));
  RowTerms terms = make_terms(-log1p(squeeze), 0, 0);
  terms.first_slope = -squeeze;
  terms.second_slope = squeeze;
  return terms;
}

static inline RowTerms cumulative_logit(Row row) {
  const Row below_upper = {1, row.second - row.eta, 1, 1};
  const Row above_lower = {0, row.first - row.eta, 1, 1};
  const RowTerms upper = binomial_logit(below_upper);
  const RowTerms lower = binomial_logit(above_lower);
  RowTerms terms = make_terms(upper.value + lower.value, -upper.slope - lower.slope,
                              upper.curvature + lower.curvature);
  terms.excess = combine_excess(upper.excess, lower.excess);
  terms.first_slope = lower.slope;
  terms.second_slope = upper.slope;
  return terms;
}

// Mirrored, if need be, so that the interval from `inner` to `outer` lies mostly above zero. Areas
// are in units of the density at `inner`, so that none underflows.
static inline RowTerms cumulative_probit(Row row) {
  const real lower = row.first - row.eta;
  const real upper = row.second - row.eta;
  const real middle = lower + upper;
  const real inner = choose(middle > 0, lower, -upper);
  const real outer = choose(middle > 0, upper, -lower);
  const real decay = exp(REAL(-0.5) * positive(row.second - row.first) * fabs(middle));
  const real inner_tail = 1 / (fabs(inner) + hazard_excess(fabs(inner)));
  const real outer_tail = decay / (outer + hazard_excess(outer));

  const real log_density = REAL(-0.5) * inner * inner - LOG_ROOT_TWO_PI;
  const real unit = choose(inner > 0, 1, exp(log_density));
  const real outside = unit * (inner_tail + outer_tail);
  const real inside = choose(inner > 0, inner_tail - outer_tail, 1 - outside);
  const real per_inside = 1 / inside;
  const real value = choose(inner > 0, log_density, 0) -
                     log1p(choose(inner > 0, 1 - inside, outside) * per_inside);

  const real inner_pull = unit * per_inside;
  const real outer_pull = decay * inner_pull;
  const real slope = inner_pull - outer_pull;
  RowTerms terms = make_terms(value, choose(middle > 0, slope, -slope),
                              slope * slope + outer * outer_pull - inner * inner_pull);
  terms.first_slope = -choose(middle > 0, inner_pull, outer_pull);
  terms.second_slope = choose(middle > 0, outer_pull, inner_pull);
  return terms;
}
