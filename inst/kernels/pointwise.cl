// A block of rows under every draw. Beside the macros of precision.cl:
//   INVERSE_LINK
//   MEAN          the family's own mean, if it has one
//   TABULATED     its other terms, if it has any
//   OUTCOME       its random outcome, in double precision only
//   LEVELS        of an ordinal or categorical outcome, or else 0
//
// draws:  [variable][draw]; coefficients are less their first draw
// fields: [field][row], the fields being those below
// block:  value d of a row's series s is at (s * rows + row) * series_step + d * draw_step

#define RESPONSE 0
#define WEIGHT 1
#define ADDEND 2
#define SETTING 3
#define FIRST_ETA 4  // each linear predictor at the first draw, with the offset; then the FIELDS

// These are Quantity's numbers in src/likelihood/pointwise.h.
#define EXPECTED_VALUE 1
#define LOG_LIKELIHOOD 2
#define RANDOM_OUTCOME 3

#define DRAWS_PER_ITEM 8
#define IS_CATEGORICAL (LEVELS > 0 && !ORDINAL)

// Of the widest draws, from the first few. A factor that has underflowed counts as rounded too.
static inline real term_size(real x, global const real* coefficients, int count) {
  real largest = REAL(1e-30);
  EACH(d, DRAWS_PER_ITEM) largest = fmax(largest, fabs(coefficients[min(d, count - 1)]));
  return 4 * (fabs(x) + REAL(1e-30)) * largest;
}

// Whether rounding terms of this total `size` would blur the spread of these linear predictors.
// What they share with the thresholds is no spread.
static inline bool is_blurred(const real* eta, real size, global const real* thresholds,
                              int count) {
  real lowest = REAL(INFINITY);
  real highest = -REAL(INFINITY);
  EACH(d, DRAWS_PER_ITEM) {
    const real value = eta[d] - (ORDINAL ? thresholds[min(d, count - 1)] : 0);
    lowest = fmin(lowest, value);
    highest = fmax(highest, value);
  }
  return !(3 * size < LEAST_RESOLVED * (highest - lowest));
}

// The linear predictors. In single precision, a row that needs doubles gets a NaN.
KERNEL predict(global const uint* restrict starts, global const uint* restrict indices,
               global const real* restrict entries, global const real* restrict fields, int rows,
               global const real* restrict draws, global const real* restrict auxiliary_draws,
               int count, long columns, global real* restrict block, long series_step,
               long draw_step) {
  const int row_groups = (rows + GROUP - 1) / GROUP;
  const int row = get_group_id(0) % row_groups * GROUP + get_local_id(0);
  const int first = get_group_id(0) / row_groups * DRAWS_PER_ITEM;
  if (row >= rows) return;
  for (long a = 0; a < PREDICTORS; ++a) {
    const real first_eta = fields[(FIRST_ETA + a) * rows + row];
    real size = fabs(first_eta);
    real eta[DRAWS_PER_ITEM];
    EACH(d, DRAWS_PER_ITEM) eta[d] = 0;
    for (uint entry = starts[row]; entry < starts[row + 1]; ++entry) {
      global const real* coefficients = draws + (a * columns + indices[entry]) * count;
      const real x = entries[entry];
      EACH(d, DRAWS_PER_ITEM) eta[d] += x * coefficients[min(first + d, count - 1)];
      if (SINGLE && first == 0) size += term_size(x, coefficients, count);
    }
    // A censored row has no baseline hazard, at any draw.
    const bool is_zero = COMPOSITE && a > 0 && first_eta == 0;
    if (SINGLE && first == 0 && (is_zero ? false : is_blurred(eta, size, auxiliary_draws, count)))
      eta[0] = REAL(NAN);
    EACH(d, DRAWS_PER_ITEM) {
      if (first + d < count)
        block[(a * rows + row) * series_step + (first + d) * draw_step] = first_eta + eta[d];
    }
  }
}

// `cell` is one row's series at one draw. It holds the linear predictors, and is overwritten.
#if COMPOSITE

static inline void read_case(const Composition* c, Series cell, global const real* fields, int rows,
                             Series auxiliaries, Case* x) {
  x->y = fields[RESPONSE * rows];
  for (int a = 0; a < PREDICTORS; ++a) x->eta[a] = AT(cell, a);
  for (int f = 0; f < FIELDS; ++f) x->fields[f] = fields[(FIRST_ETA + PREDICTORS + f) * rows];
  for (int k = 0; k < AUXILIARIES; ++k) x->auxiliaries[k] = AT(auxiliaries, k);
  begin_case(c, x);
}

#else

#if !IS_CATEGORICAL
static inline real log_likelihood_of(real y, real eta, Series auxiliaries) {
  Row row = {y, eta, 1, 1};
#if ORDINAL
  row.first = y > 0 ? AT(auxiliaries, (int)y - 1) : -FAR_THRESHOLD;
  row.second = y < AUXILIARIES ? AT(auxiliaries, (int)y) : FAR_THRESHOLD;
#else
  if (AUXILIARIES > 0) row.first = AT(auxiliaries, 0);
  if (AUXILIARIES > 1) row.second = AT(auxiliaries, 1);
#endif
  RowTerms terms = ROW_TERMS(row);
#ifdef TABULATED
  terms.value += TABULATED(row).value;
#endif
  return terms.value - log1p(terms.excess);
}
#endif

static inline void to_log_likelihood(Series cell, real y, Series auxiliaries) {
#if IS_CATEGORICAL
  real eta[PREDICTORS];
  for (int a = 0; a < PREDICTORS; ++a) eta[a] = AT(cell, a);
  const real value = categorical_logit(y, eta, PREDICTORS);
#else
  const real value = log_likelihood_of(y, AT(cell, 0), auxiliaries);
#endif
  AT(cell, 0) = isnan(value) ? -REAL(INFINITY) : value;
}

static inline void to_means(Series cell, Series auxiliaries) {
#if IS_CATEGORICAL
  real eta[PREDICTORS];
  for (int a = 0; a < PREDICTORS; ++a) eta[a] = AT(cell, a);
  AT(cell, 0) = exp(categorical_logit(0, eta, PREDICTORS));
  for (int a = 0; a < PREDICTORS; ++a) AT(cell, a + 1) = -eta[a];
#elif ORDINAL
  const real eta = AT(cell, 0);
  for (int y = 0; y < LEVELS; ++y) AT(cell, y) = exp(log_likelihood_of(y, eta, auxiliaries));
#else
  AT(cell, 0) = INVERSE_LINK(AT(cell, 0));
#endif
}

static inline RowParameters parameters_of(real mu, real weight, Series auxiliaries) {
  const RowParameters parameters = {mu, weight, AUXILIARIES > 0 ? AT(auxiliaries, 0) : 1,
                                    AUXILIARIES > 1 ? AT(auxiliaries, 1) : 1};
  return parameters;
}

#endif

// Linear predictors become the quantity, in `width` series. For random outcomes, they become mu or
// each level's probability.
KERNEL transform(int quantity, int width, global const real* restrict fields, int rows,
                 global real* restrict auxiliary_draws, global const real* restrict shared_terms,
                 int count, global real* restrict block, long series_step, long draw_step) {
  const int row = get_global_id(0) % rows;
  const int draw = get_global_id(0) / rows;
  if (draw >= count) return;
  const Series cell = {block + row * series_step + draw * draw_step, width, rows * series_step};
  const Series auxiliaries = {auxiliary_draws + draw, AUXILIARIES, count};
#if COMPOSITE
  const Composition c = COMPOSITION;
  Case x;
  read_case(&c, cell, fields + row, rows, auxiliaries, &x);
  // A NaN that asks for doubles must stay one.
  real flag = 0;
  for (int a = 0; SINGLE && a < PREDICTORS; ++a) flag += 0 * x.eta[a];
  if (quantity > 0 && quantity != RANDOM_OUTCOME)
    AT(cell, 0) = composite_quantity(&c, &x, quantity) + flag;
#else
  if (quantity == LOG_LIKELIHOOD) {
    to_log_likelihood(cell, fields[RESPONSE * rows + row], auxiliaries);
    AT(cell, 0) += shared_terms[draw];
  } else if (quantity > 0) {
    to_means(cell, auxiliaries);
#ifdef MEAN
    if (quantity == EXPECTED_VALUE) AT(cell, 0) = MEAN(parameters_of(AT(cell, 0), 1, auxiliaries));
#endif
  }
#endif
  for (int s = 0; quantity != RANDOM_OUTCOME && s < width; ++s) {
    AT(cell, s) = fields[WEIGHT * rows + row] * AT(cell, s) + fields[ADDEND * rows + row];
  }
}

#ifdef OUTCOMES
KERNEL draw_outcomes(uint seed, long first_row, global const real* restrict fields, int rows,
                     global real* restrict auxiliary_draws, int count, global real* restrict block,
                     long series_step, long draw_step) {
  const int row = get_global_id(0);
  if (row >= rows) return;
  Stream stream = stream_of(seed, first_row + row);
  for (int draw = 0; draw < count; ++draw) {
    const Series cell = {block + row * series_step + draw * draw_step, LEVELS, rows * series_step};
#if LEVELS > 0
    AT(cell, 0) = random_level(&stream, cell);
#elif COMPOSITE
    const Series auxiliaries = {auxiliary_draws + draw, AUXILIARIES, count};
    const Composition c = COMPOSITION;
    Case x;
    read_case(&c, cell, fields + row, rows, auxiliaries, &x);
    AT(cell, 0) = composite_outcome(&c, &x, &stream, fields[WEIGHT * rows + row]);
#else
    const Series auxiliaries = {auxiliary_draws + draw, AUXILIARIES, count};
    AT(cell, 0) =
        OUTCOME(&stream, parameters_of(AT(cell, 0), fields[WEIGHT * rows + row], auxiliaries));
#endif
  }
}
#endif

// These two take a `series_step` of 1. results: [series][row][figure]
KERNEL reduce_series(int reduction, global real* restrict probabilities, int probability_count,
                     global const real* restrict fields, int rows, int width, int count,
                     global real* restrict block, long draw_step, int figures,
                     global real* restrict results) {
  const long series = get_global_id(0);
  if (series >= rows * width) return;
  const Series x = {block + series, count, draw_step};
  const Series wanted = {probabilities, probability_count, 1};
  const Series out = {results + series * figures, figures, 1};
  reduce(reduction, x, wanted, (int)fields[SETTING * rows + series % rows], out);
}

// results: [series][power][draw]
KERNEL sum_powers(global const real* restrict fields, int rows, int width, int count,
                  global const real* restrict block, long draw_step,
                  global real* restrict results) {
  const int draw = get_global_id(0) % count;
  const long series = get_global_id(0) / count;
  if (series >= width) return;
  real sums[3] = {0, 0, 0};
  for (int row = 0; row < rows; ++row) {
    const real value = block[series * rows + row + draw * draw_step];
    const real term = fields[SETTING * rows + row] * value;
    sums[0] += term;
    sums[1] += term * value;
    sums[2] += term * value * value;
  }
  for (int power = 0; power < 3; ++power)
    results[(3 * series + power) * count + draw] = sums[power];
}
