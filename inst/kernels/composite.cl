// A family whose other parameters have linear predictors, or that has extra zeros, or whose outcome
// is censored or truncated. It is put together from a base family, as a Composition says.
//
// Like the families, this is both OpenCL C and C++. Whoever includes it defines BASE(c, name),
// which is one of the base family's functions; see `Base` in src/likelihood/composite_code.h.

// NOLINTBEGIN(modernize-use-using): this is C too

// One row at one point. Call begin_case() once the auxiliary parameters are set.
typedef struct {
  real y;
  real eta[MAX_PREDICTORS];
  real auxiliaries[MAX_AUXILIARIES];
  real fields[MAX_FIELDS];
  Shift shift;
} Case;

// A log likelihood, with its slope in each slot's linear predictor or auxiliary parameter.
typedef struct {
  real value;
  real slopes[SLOT_COUNT];
} SlotTerms;

// NOLINTEND(modernize-use-using)

// Of a central difference, as a share of a large change.
#define DIFFERENCE_STEP (sizeof(real) == 4 ? REAL(4e-3) : REAL(1e-5))
#define CURVATURE_STEP (sizeof(real) == 4 ? REAL(2e-2) : REAL(2e-4))

static inline bool has_slot(const Composition* c, int slot) {
  return c->predictor[slot] >= 0 || c->auxiliary[slot] >= 0;
}

static inline bool wants_part(const Composition* c, bool has_predictor) {
  return (c->parts & (has_predictor ? PART_ROWS : PART_HOST)) != 0;
}

static inline real slot_eta(const Composition* c, const Case* x, int slot) {
  const real eta = x->eta[c->predictor[slot]];
  return c->offset[slot] >= 0 ? eta + x->fields[c->offset[slot]] : eta;
}

// Of SLOT_FIRST or SLOT_SECOND.
static inline real slot_value(const Composition* c, const Case* x, int slot) {
  if (c->predictor[slot] < 0)
    return has_slot(c, slot) ? x->auxiliaries[c->auxiliary[slot]] : REAL(1);
  const real eta = slot_eta(c, x, slot);
  return c->link[slot] == LINK_IDENTITY ? eta : exp(eta) + REAL(c->link[slot] - LINK_LOG);
}

// Of SLOT_ZERO or SLOT_ONE.
static inline real slot_log_odds(const Composition* c, const Case* x, int slot) {
  return c->predictor[slot] >= 0 ? slot_eta(c, x, slot) : log(x->auxiliaries[c->auxiliary[slot]]);
}

static inline void begin_case(const Composition* c, Case* x) {
  if (c->predictor[SLOT_FIRST] < 0) x->shift = BASE(c, shift)(slot_value(c, x, SLOT_FIRST));
}

// Adds the terms, of the rows whose `count` is not zero.
static inline void add_terms(SlotTerms* sum, real count, RowTerms terms, bool with_slopes) {
  if (in_any_lane(terms.excess > 0)) terms.value = terms.value - log1p(terms.excess);
  sum->value = sum->value + times(count, terms.value);
  if (!with_slopes) return;
  sum->slopes[SLOT_MU] = sum->slopes[SLOT_MU] + times(count, terms.slope);
  sum->slopes[SLOT_FIRST] = sum->slopes[SLOT_FIRST] + times(count, terms.first_slope);
  sum->slopes[SLOT_SECOND] = sum->slopes[SLOT_SECOND] + times(count, terms.second_slope);
}

// Of the outcome's being above `from` and at most `to`: 1 less the two tails outside, or one tail
// less the part of it that is outside.
static inline RowTerms log_interval(const Composition* c, Row row, real from, real to) {
  Tail ends[2];
  const real y = row.y;
  for (int k = 0; k < 2; ++k) {
    const real end = k == 0 ? from : to;
    const real far = k == 0 ? -REAL(INFINITY) : REAL(INFINITY);
    ends[k] = make_tail(-REAL(INFINITY), 0, REAL(k));
    if (in_all_lanes(end == far)) continue;
    row.y = choose(end == far, y, end);
    const Tail tail = BASE(c, tail)(row);
    ends[k] = make_tail(choose(end == far, ends[k].value, tail.value),
                        choose(end == far, 0, tail.slope), choose(end == far, REAL(k), tail.upper));
  }
  const real above = ends[0].upper;
  const real below = 1 - ends[1].upper;
  RowTerms terms = make_terms(times(above, ends[0].value) + times(below, ends[1].value),
                              times(above, ends[0].slope) + times(below, ends[1].slope), 0);
  if (in_all_lanes(choose(above > 0, -REAL(INFINITY), ends[0].value) == -REAL(INFINITY)) &&
      in_all_lanes(choose(below > 0, -REAL(INFINITY), ends[1].value) == -REAL(INFINITY))) {
    return terms;
  }
  const real first = choose(above > 0, -REAL(INFINITY), ends[0].value - terms.value);
  const real second = choose(below > 0, -REAL(INFINITY), ends[1].value - terms.value);
  const real larger = expm1(choose(first > second, first, second));
  const real smaller = exp(choose(first > second, second, first));
  const real rest = -larger - smaller;
  // Shares under the rounding of 1 matter where their slopes are all that is left.
  const real outside = times(exp(first), ends[0].slope) + times(exp(second), ends[1].slope);
  return make_terms(terms.value + log(rest), (terms.slope - outside) / rest, 0);
}

// The tails have no closed slopes in a shape, so those in both parameters are differences. An error
// in a slope costs a sampler speed, and never accuracy.
static inline RowTerms interval_terms(const Composition* c, Row row, real from, real to,
                                      bool with_slopes) {
  const int parameters = (has_slot(c, SLOT_FIRST) ? 1 : 0) + (has_slot(c, SLOT_SECOND) ? 1 : 0);
  RowTerms terms = make_terms(0, 0, 0);
  for (int k = 0; k <= (with_slopes ? 2 * parameters : 0); ++k) {
    const real step = k % 2 == 0 ? DIFFERENCE_STEP : -DIFFERENCE_STEP;
    Row nudged = row;
    if (k == 1 || k == 2) nudged.first = row.first + step * row.first;
    if (k > 2) nudged.second = row.second + step * row.second;
    const RowTerms part = log_interval(c, nudged, from, to);
    if (k == 0) {
      terms = part;
    } else if (k <= 2) {
      terms.first_slope = terms.first_slope + part.value / (2 * step * row.first);
    } else {
      terms.second_slope = terms.second_slope + part.value / (2 * step * row.second);
    }
  }
  return terms;
}

// Adds the probability of a censored row's interval, and takes away that of its bounds.
static inline void add_limits(const Composition* c, const Case* x, Row row, SlotTerms* sum,
                              bool with_slopes) {
  for (int k = c->other >= 0 ? 0 : 1; k < (c->lower >= 0 || c->upper >= 0 ? 2 : 1); ++k) {
    real from = -REAL(INFINITY);
    real to = REAL(INFINITY);
    if (k == 0) {
      const real other = x->fields[c->other];
      from = choose(other == x->y, from, choose(other < x->y, other, x->y));
      to = choose(other == x->y, to, choose(other < x->y, x->y, other));
    }
    if (k == 1 && c->lower >= 0) from = x->fields[c->lower];
    if (k == 1 && c->upper >= 0) to = x->fields[c->upper];
    add_terms(sum, REAL(1 - 2 * k), interval_terms(c, row, from, to, with_slopes), with_slopes);
  }
}

// A zero is one of SLOT_ZERO's, or the base family's. add_share() has the odds of the former, so
// this is log(1 + the latter's probability over those odds). `own` is that probability.
static inline void add_inflation(const Composition* c, const Case* x, real is_zero, RowTerms own,
                                 SlotTerms* sum, bool with_slopes) {
  real value;
  real share;  // of the base family in a zero
  if (c->predictor[SLOT_ZERO] >= 0) {
    const real gap = own.value - slot_eta(c, x, SLOT_ZERO);
    const real small = exp_of_negative(-fabs(gap));
    value = choose(gap > 0, gap, 0) + log1p(small);
    share = choose(gap > 0, 1, small) / (1 + small);
  } else {
    const real ratio = quotient(exp(own.value), x->auxiliaries[c->auxiliary[SLOT_ZERO]]);
    value = log1p(ratio);
    share = ratio / (1 + ratio);
  }
  sum->value = sum->value + times(is_zero, value);
  if (!with_slopes) return;
  own.value = 0;
  add_terms(sum, times(is_zero, share), own, true);
  sum->slopes[SLOT_ZERO] = sum->slopes[SLOT_ZERO] - times(is_zero, share);
}

// The base family's own terms, for the rows that have its density.
static inline void add_density(const Composition* c, const Case* x, Row row, real ordinary,
                               SlotTerms* sum, bool with_slopes) {
  RowTerms own = BASE(c, density)(row);
  if (c->per_trial != 0 && c->trials >= 0) {
    const real trials = x->fields[c->trials];
    own = make_terms(trials * (own.value - log1p(own.excess)), trials * own.slope, 0);
  } else if (c->mixture == MIXTURE_INFLATED && in_any_lane(own.excess > 0)) {
    own = make_terms(own.value - log1p(own.excess), own.slope, 0);
  }
  add_terms(sum, ordinary, own, with_slopes);
  if (c->mixture == MIXTURE_INFLATED) add_inflation(c, x, 1 - ordinary, own, sum, with_slopes);
  if (c->mixture != MIXTURE_HURDLE) return;
  row.y = 0;
  RowTerms zero = BASE(c, density)(row);
  const real any = -expm1(zero.value);
  const real odds = (1 - any) / any;
  zero.value = -log(any);
  zero.slope = zero.slope * odds;
  zero.first_slope = zero.first_slope * odds;
  add_terms(sum, ordinary, zero, with_slopes);
}

// Adds a trial at a slot's odds, for the rows whose `count` is not zero.
static inline void add_share(const Composition* c, const Case* x, int slot, real count,
                             real success, SlotTerms* sum) {
  if (!has_slot(c, slot) || !wants_part(c, c->predictor[slot] >= 0)) return;
  const real eta = slot_log_odds(c, x, slot);
  const real odds = exp_of_negative(-fabs(eta));
  const real miss = choose(eta > 0, success - 1, success);
  sum->value = sum->value + times(count, miss * eta - log1p(odds));
  sum->slopes[slot] =
      sum->slopes[slot] + times(count, miss + choose(eta > 0, odds, -odds) / (1 + odds));
}

// Turns slopes in the parameters, and in log odds, into those that SlotTerms has.
static inline void through_links(const Composition* c, const Case* x, Row row, Shift shift,
                                 SlotTerms* sum) {
  real* slopes = sum->slopes;
  slopes[SLOT_FIRST] = slopes[SLOT_FIRST] + shift.slope * slopes[SLOT_MU];
  for (int slot = SLOT_FIRST; slot <= SLOT_SECOND; ++slot) {
    if (c->predictor[slot] < 0 || c->link[slot] == LINK_IDENTITY) continue;
    const real value = slot == SLOT_FIRST ? row.first : row.second;
    slopes[slot] = slopes[slot] * (value - REAL(c->link[slot] - LINK_LOG));
  }
  for (int slot = SLOT_ZERO; slot <= SLOT_ONE; ++slot) {
    if (c->auxiliary[slot] >= 0) slopes[slot] = slopes[slot] / x->auxiliaries[c->auxiliary[slot]];
  }
}

static inline Row case_row(const Composition* c, const Case* x) {
  Row row = {x->y, x->eta[0], slot_value(c, x, SLOT_FIRST), slot_value(c, x, SLOT_SECOND)};
  if (c->per_trial == 0 && c->trials >= 0) row.second = x->fields[c->trials];
  return row;
}

// As RowTerms has it, less a term in y alone where y has the base family's density. Without
// `with_slopes`, the slopes mean nothing.
static inline void composite_terms(const Composition* c, const Case* x, bool with_slopes,
                                   SlotTerms* sum) {
  sum->value = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): this is C too
  for (int slot = 0; slot < SLOT_COUNT; ++slot) sum->slopes[slot] = 0;
  Row row = case_row(c, x);
  const Shift shift = c->predictor[SLOT_FIRST] >= 0 ? BASE(c, shift)(row.first) : x->shift;
  row.eta = row.eta + shift.value;
  const real special = c->special >= 0 ? x->fields[c->special] : REAL(0);
  const real is_special = choose(special > 0, 1, 0);
  const real ordinary = c->other >= 0 ? choose(x->fields[c->other] == x->y, 1, 0) : 1 - is_special;

  if (wants_part(c, true)) {
    if (c->mixture == MIXTURE_INFLATED || in_any_lane(ordinary > 0))
      add_density(c, x, row, ordinary, sum, with_slopes);
    add_limits(c, x, row, sum, with_slopes);
  }
  // At a count of zero, these two cancel.
  if (wants_part(c, c->predictor[SLOT_FIRST] >= 0 || c->predictor[SLOT_SECOND] >= 0)) {
    add_terms(sum, ordinary, BASE(c, shared)(row), with_slopes);
    add_terms(sum, ordinary, BASE(c, tabulated)(row), with_slopes);
  }
  add_share(c, x, SLOT_ZERO, 1, is_special, sum);
  add_share(c, x, SLOT_ONE, is_special, special - is_special, sum);
  if (with_slopes) through_links(c, x, row, shift, sum);
}

// Minus the second derivative in linear predictors a and b, by a difference of slopes.
static inline real composite_curvature(const Composition* c, Case* x, int a, int b) {
  const real eta = x->eta[b];
  real step = CURVATURE_STEP;
  if (b == 0 && c->unit == UNIT_FIRST) step = step * slot_value(c, x, SLOT_FIRST);
  if (b == 0 && c->unit == UNIT_ITSELF) step = step * fabs(eta) / 10;
  int slot = 0;
  while (c->predictor[slot] != a) ++slot;
  real fall = 0;
  real span = 0;
  for (int sign = -1; sign <= 1; sign += 2) {
    SlotTerms terms;
    x->eta[b] = eta + REAL(sign) * step;
    composite_terms(c, x, true, &terms);
    fall = fall - REAL(sign) * terms.slopes[slot];
    span = span + REAL(sign) * x->eta[b];
  }
  return fall / span;
}

static inline RowParameters case_parameters(const Composition* c, Row row, real weight) {
  const RowParameters parameters = {BASE(c, inverse_link)(row.eta), weight, row.first, row.second};
  return parameters;
}

// The outcome's, without any truncation.
static inline real composite_mean(const Composition* c, const Case* x) {
  Row row = case_row(c, x);
  real mean = BASE(c, mean)(case_parameters(c, row, 1));
  if (c->mixture == MIXTURE_NONE) return mean;
  if (c->mixture == MIXTURE_HURDLE) {
    row.y = 0;
    mean = mean / -expm1(BASE(c, density)(row).value);
  }
  const real log_odds = slot_log_odds(c, x, SLOT_ZERO);
  mean = mean * logit_mean(-log_odds);
  if (!has_slot(c, SLOT_ONE)) return mean;
  return mean + logit_mean(log_odds) * logit_mean(slot_log_odds(c, x, SLOT_ONE));
}

// A mean, a log likelihood or a likelihood, by its number in src/likelihood/pointwise.h.
static inline real composite_quantity(const Composition* c, const Case* x, int quantity) {
  if (quantity == 1) return composite_mean(c, x);
  SlotTerms terms;
  composite_terms(c, x, false, &terms);
  const real value = choose(terms.value > -REAL(INFINITY), terms.value, -REAL(INFINITY));
  return quantity == 2 ? value : exp(value);
}

#ifdef OUTCOMES
static inline double composite_outcome(const Composition* c, const Case* x, Stream* stream,
                                       double weight) {
  if (c->mixture != MIXTURE_NONE &&
      random_uniform(stream) < logit_mean(slot_log_odds(c, x, SLOT_ZERO))) {
    if (!has_slot(c, SLOT_ONE)) return 0;
    return random_uniform(stream) < logit_mean(slot_log_odds(c, x, SLOT_ONE)) ? 1 : 0;
  }
  const RowParameters parameters = case_parameters(c, case_row(c, x), weight);
  return c->mixture == MIXTURE_HURDLE ? BASE(c, positive_outcome)(stream, parameters)
                                      : BASE(c, outcome)(stream, parameters);
}
#endif
