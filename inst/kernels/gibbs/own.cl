// The own parameters, which are no group's: from a point to a pass, and from its answer to a
// density.

#define OWN(c) ((global const OwnParameter*)(c)->places)

// As rounded_auxiliary() in src/likelihood/shared_terms.cpp.
static inline double stored_auxiliary(const Chain* c, int a) {
  const double value = STATE(c, natural)[c->is->own - AUXILIARIES + a];
  if (!ROWS_SINGLE) return value;
  int exponent = 0;
  frexp(value, &exponent);
  const int shift = ORDINAL ? min(21, 24 - exponent) : 21 - exponent;
  return ldexp(rint(ldexp(value, shift)), -shift);
}

// Puts them, as they are at `next`, among the pass's points.
static inline void publish_own(const Chain* c) {
  global double* natural = STATE(c, natural);
  for (int i = 0; i < c->is->own; ++i) {
    const int a = i - (c->is->own - AUXILIARIES);
    const double x = STATE(c, next)[OWN(c)[i].place];
    if (a < 0) {
      natural[i] = x;
      c->points[coefficient_place(c, OWN(c)[i].place)] = (RowNumber)x;
      continue;
    }
    natural[i] = !ORDINAL ? exp(x) : a == 0 ? x : natural[i - 1] + exp(x);
    c->points[later_place(c, AUXILIARIES, a)] = (RowNumber)stored_auxiliary(c, a);
  }
}

static inline void settle_own(const Chain* c) {
  for (int i = 0; i < c->is->own; ++i) settled(c, OWN(c)[i].place);
  publish_own(c);
}

// Adds terms that no linear predictor enters to the auxiliary parameters' slopes, and returns their
// value. Every work-item calls it, and the first has the answer.
static inline double add_host_terms(const Chain* c, global double* slopes) {
  double value = 0;
#if defined(SHARED) || defined(TABULATED)
  Row row = {0, 0, stored_auxiliary(c, 0), AUXILIARIES > 1 ? stored_auxiliary(c, 1) : 1};
#endif
#ifdef SHARED
  if (IS_FIRST) {
    const RowTerms terms = SHARED(row);
    value = c->is->weight * terms.value;
    slopes[0] += c->is->weight * terms.first_slope;
    if (AUXILIARIES > 1) slopes[1] += c->is->weight * terms.second_slope;
  }
#endif
#ifdef TABULATED
  const int size = c->is->table_size;
  global const double* table = c->plan + c->is->table;
  global double* each = STATE(c, scratch);
  SHARED_OUT(t, 0, size) {
    row.y = table[t];
    if (ORDINAL) {
      row.first = row.y > 0 ? stored_auxiliary(c, (int)row.y - 1) : -FAR_THRESHOLD;
      row.second = row.y < AUXILIARIES ? stored_auxiliary(c, (int)row.y) : FAR_THRESHOLD;
    }
    const RowTerms terms = TABULATED(row);
    each[3 * t] = times(table[size + t], terms.value - log1p(terms.excess));
    each[3 * t + 1] = times(table[size + t], terms.first_slope);
    each[3 * t + 2] = times(table[size + t], terms.second_slope);
  }
  wait_for_group();
  for (int t = 0; IS_FIRST && t < size; ++t) {
    const int first = ORDINAL ? (int)table[t] - 1 : 0;
    value += each[3 * t];
    if (first >= 0) slopes[first] += each[3 * t + 1];
    if (first + 1 < AUXILIARIES) slopes[first + 1] += each[3 * t + 2];
  }
#endif
  return value;
}

// After a pass at `next`, as Posterior::evaluate(): sets the gradient in the own parameters, and
// returns what the density has beyond the pass's value. Work-items are as above.
static inline double own_terms(const Chain* c, global double* gradient) {
  const int first_auxiliary = c->is->own - AUXILIARIES;
  SHARED_OUT(i, 0, c->is->own) {
    gradient[i] =
        i < first_auxiliary ? coefficient_slope(c, OWN(c)[i].place) : tally(c, i - first_auxiliary);
  }
  wait_for_group();
  double value = add_host_terms(c, gradient + first_auxiliary);
  global const double* natural = STATE(c, natural);
  for (int i = 0; IS_FIRST && i < c->is->own; ++i) {
    global const OwnParameter* own = OWN(c) + i;
    global const double* form = c->plan + own->form;
    double x = natural[i];
    for (int j = 0; j < own->count; ++j) x += form[j] * natural[own->first + j];
    const double2 prior = prior_at(c->plan + c->is->priors + 4 * i, x);
    value += prior.x;
    gradient[i] += prior.y;
    for (int j = 0; j < own->count; ++j) gradient[own->first + j] += form[j] * prior.y;
  }
  for (int i = c->is->own - 1; IS_FIRST && i >= first_auxiliary + ORDINAL; --i) {
    const double logarithm = STATE(c, next)[OWN(c)[i].place];
    if (ORDINAL) gradient[i - 1] += gradient[i];
    gradient[i] = gradient[i] * exp(logarithm) + 1;
    value += logarithm;
  }
  wait_for_group();
  return value;
}

// For each chain, before its first pass, or after others have used the pass's points.
KERNEL open_chain(CHAIN_ARGUMENTS) {
  OPEN_CHAIN(c);
  if (!IS_FIRST) return;
  SCALARS(c)->took = 0;
  settle_own(c);
  for (int k = 0; k < layout->pools; ++k) {
    for (int h = 0; h < layout->pool[k].hypers; ++h) settled(c, layout->pool[k].first_hyper + h);
    set_precision(c, layout->pool + k, precision_of(c, k));
  }
}

// For each chain, after a whole pass at `now`.
KERNEL read_density(CHAIN_ARGUMENTS) {
  OPEN_CHAIN(c);
  const double value = own_terms(c, STATE(c, gradients));
  if (!IS_FIRST) return;
  SCALARS(c)->rows_value = tally(c, AUXILIARIES);
  SCALARS(c)->own_value = value;
}
