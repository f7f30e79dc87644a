// Reading a row's outcome, and adding up what the family says of it.
//
// A batch is four points, whose values lie side by side.
// points: [batch][predictor][padded column][4], then [batch][auxiliary][4]
// sums:   [batch][predictor][column][4] of the gradient, then [batch][tally][4]
// The tallies are the auxiliary parameters' slopes, then the log likelihood. A kernel's `partials`
// hold such sums for each part of the rows.

#define TALLIES (AUXILIARIES + 1)

// An ordinal row adds to slots y and y + 1, so the first and last belong to no threshold.
#define AUXILIARY_SLOTS (ORDINAL || COMPOSITE ? AUXILIARIES + 2 : 2)

// Rows whose excess is combined before a logarithm is taken: 4 to this power is far from overflow.
#define ROWS_PER_LOG (SINGLE ? 16 : 256)

// A tile holds 2^shift values of each column, then of the response, the weight, the offset and
// the FIELDS. The rest of this is not built into a program, so one program serves many models.
typedef struct {
  int columns;
  int shift;
  int weighted;
  int has_offset;
} Tiling;

// A narrow program knows it, which saves registers.
static inline int shift_of(Tiling tiling) {
  return NARROW ? 3 + (GROUP > 32) + (GROUP > 64) + (GROUP > 128) : tiling.shift;
}

static inline int tile_size(Tiling tiling) {
  return (tiling.columns + 1 + tiling.weighted + tiling.has_offset + FIELDS) << tiling.shift;
}

// Its value in column j is at j << shift.
static inline global const real* row_at(global const real* tiles, Tiling tiling, long row) {
  return tiles + (row >> tiling.shift) * tile_size(tiling) + (row & ((1 << tiling.shift) - 1));
}

// Cross-validation holds rows out by a weight of zero, and their terms need not be finite.
typedef struct {
  real y;
  real weight;
  real offset;
} Outcome;

static inline Outcome outcome_at(global const real* row, Tiling tiling) {
  const int field = 1 << tiling.shift;
  row += tiling.columns * field;
  const Outcome outcome = {row[0], tiling.weighted ? row[field] : 1,
                           tiling.has_offset ? row[(1 + tiling.weighted) * field] : 0};
  return outcome;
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

// Moves the excess, of rows that have this weight, into the value.
static inline void take_logarithm(Tally* tally, real weight) {
  if (tally->excess != 0) {
    tally->value = wide_add(tally->value, widen(-weight * log1p(tally->excess)));
  }
  tally->excess = 0;
  tally->pending = 0;
}

#if COMPOSITE

// For one point, whose auxiliary parameters these are.
static inline void open_case(const Composition* c, global const real* auxiliaries, Case* x) {
  for (int k = 0; k < AUXILIARIES; ++k) x->auxiliaries[k] = auxiliaries[4 * k];
  begin_case(c, x);
}

// Its linear predictors are `stride` apart. Returns its weight.
static inline real read_case(global const real* row, Tiling tiling, global const real* eta,
                             long stride, Case* x) {
  const Outcome outcome = outcome_at(row, tiling);
  x->y = outcome.y;
  for (int a = 0; a < PREDICTORS; ++a) x->eta[a] = eta[a * stride] + (a == 0 ? outcome.offset : 0);
  row += tile_size(tiling) - (FIELDS << tiling.shift);
  for (int f = 0; f < FIELDS; ++f) x->fields[f] = row[f << tiling.shift];
  return outcome.weight;
}

#elif PREDICTORS == 1

static inline RowTerms terms_of(real y, real eta, global const real* auxiliaries) {
  Row row = {y, eta, 1, 1};
#if ORDINAL
  const int level = (int)y;
  row.first = level > 0 ? auxiliaries[4 * (level - 1)] : REAL(-FAR_THRESHOLD);
  row.second = level < AUXILIARIES ? auxiliaries[4 * level] : REAL(FAR_THRESHOLD);
#else
  if (AUXILIARIES > 0) row.first = auxiliaries[0];
  if (AUXILIARIES > 1) row.second = auxiliaries[4];
#endif
  return ROW_TERMS(row);
}

static inline void add_value(Tally* tally, real weight, RowTerms terms) {
  tally->value = wide_add(tally->value, widen(weight * terms.value));
  tally->excess = combine_excess(tally->excess, terms.excess);
}

// Returns the row's weighted slope.
static inline real add_row(Tally* tally, real* auxiliary_slopes, Outcome outcome, bool weighted,
                           real eta, global const real* auxiliaries) {
  if (outcome.weight == 0) return 0;
  const RowTerms terms = terms_of(outcome.y, eta + outcome.offset, auxiliaries);
  const int slot = ORDINAL ? (int)outcome.y : 0;
  auxiliary_slopes[slot] += outcome.weight * terms.first_slope;
  auxiliary_slopes[slot + 1] += outcome.weight * terms.second_slope;
  add_value(tally, outcome.weight, terms);
  if (weighted || ++tally->pending == ROWS_PER_LOG) take_logarithm(tally, outcome.weight);
  return outcome.weight * terms.slope;
}

#endif

// Every work-item calls this. `place` is point * lanes + lane, or -1 for one that has no tally.
static inline void write_tallies(Tally tally, const real* auxiliary_slopes, int place, int lanes,
                                 local wide* shared, global wide* out) {
  const int item = get_local_id(0);
  take_logarithm(&tally, 1);
  const wide value = tally.value;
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
