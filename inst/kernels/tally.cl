// Reading a row's outcome, and adding up what the family says of it.
//
// A batch is four points, whose values lie side by side.
// points: [batch][predictor][padded column][4], then [batch][auxiliary][4]
// sums:   [batch][predictor][column][4] of the gradient, then [batch][tally][4]
// The tallies are the auxiliary parameters' slopes, then the log likelihood. A kernel's `partials`
// hold such sums for each part of the rows.

#define TALLIES (AUXILIARIES + 1)

// An ordinal row adds to slots y and y + 1, so the first and last belong to no threshold.
#define AUXILIARY_SLOTS (ORDINAL ? AUXILIARIES + 2 : 2)

// Rows whose excess is combined before a logarithm is taken: 4 to this power is far from overflow.
#define ROWS_PER_LOG (SINGLE ? 16 : 256)

// A tile holds TILE_ROWS values of each column, then of the response, the weight and the offset.
static inline long tile_size(int columns) {
  return (long)(columns + 1 + WEIGHTED + OFFSET) * TILE_ROWS;
}

static inline global const real* row_at(global const real* tiles, int columns, long row) {
  return tiles + row / TILE_ROWS * tile_size(columns) + row % TILE_ROWS;
}

typedef struct {
  real y;
  real weight;
  real offset;
} Outcome;

static inline Outcome outcome_at(global const real* row, int columns) {
  const Outcome outcome = {row[columns * TILE_ROWS], WEIGHTED ? row[(columns + 1) * TILE_ROWS] : 1,
                           OFFSET ? row[(columns + 1 + WEIGHTED) * TILE_ROWS] : 0};
  return outcome;
}

// Cross-validation holds rows out by a weight of zero, and their terms need not be finite.
static inline real weigh(Outcome outcome, real term) {
  return WEIGHTED ? times(outcome.weight, term) : term;
}

// One point's auxiliary parameters, which are four values apart.
static inline global const real* auxiliaries_of(global const real4* points, int padded_columns,
                                                int batches, int batch, int point) {
  points += (long)batches * PREDICTORS * padded_columns + batch * AUXILIARIES;
  return (global const real*)points + point;
}

typedef struct {
  wide value;
  real excess;
  int pending;  // rows in the excess
} Tally;

static inline Tally empty_tally(void) {
  const Tally tally = {widen(0), 0, 0};
  return tally;
}

static inline wide tally_value(Tally tally) {
  return wide_add(tally.value, widen(-log1p(tally.excess)));
}

#if PREDICTORS == 1

static inline RowTerms terms_of(Outcome outcome, real eta, global const real* auxiliaries) {
  Row row = {outcome.y, OFFSET ? eta + outcome.offset : eta, 1, 1};
#if ORDINAL
  const int level = (int)outcome.y;
  row.first = level > 0 ? auxiliaries[4 * (level - 1)] : REAL(-FAR_THRESHOLD);
  row.second = level < AUXILIARIES ? auxiliaries[4 * level] : REAL(FAR_THRESHOLD);
#else
  if (AUXILIARIES > 0) row.first = auxiliaries[0];
  if (AUXILIARIES > 1) row.second = auxiliaries[4];
#endif
  return ROW_TERMS(row);
}

static inline void add_value(Tally* tally, Outcome outcome, RowTerms terms) {
#if WEIGHTED
  const real value = terms.excess == 0 ? terms.value : terms.value - log1p(terms.excess);
  tally->value = wide_add(tally->value, widen(weigh(outcome, value)));
#else
  tally->value = wide_add(tally->value, widen(terms.value));
  tally->excess = combine_excess(tally->excess, terms.excess);
  if (++tally->pending == ROWS_PER_LOG) {
    tally->value = tally_value(*tally);
    tally->excess = 0;
    tally->pending = 0;
  }
#endif
}

// Returns the row's weighted slope.
static inline real add_row(Tally* tally, real* auxiliary_slopes, Outcome outcome, real eta,
                           global const real* auxiliaries) {
  const RowTerms terms = terms_of(outcome, eta, auxiliaries);
  const int slot = ORDINAL ? (int)outcome.y : 0;
  auxiliary_slopes[slot] += weigh(outcome, terms.first_slope);
  auxiliary_slopes[slot + 1] += weigh(outcome, terms.second_slope);
  add_value(tally, outcome, terms);
  return weigh(outcome, terms.slope);
}

#endif

// Every work-item calls this. `place` is point * lanes + lane, or -1 for one that has no tally.
static inline void write_tallies(Tally tally, const real* auxiliary_slopes, int place, int lanes,
                                 local wide* shared, global wide* out) {
  const int item = get_local_id(0);
  const wide value = tally_value(tally);
#if !ORDINAL
#pragma unroll
#endif
  for (int t = 0; t < TALLIES; ++t) {
    if (place >= 0) shared[place] = t < AUXILIARIES ? widen(auxiliary_slopes[ORDINAL + t]) : value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < 4) {
      wide total = widen(0);
      for (int i = 0; i < lanes; ++i) total = wide_add(total, shared[item * lanes + i]);
      out[4 * t + item] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
