// The middle of a pass that is not fused: linear predictors become weighted slopes, in place.

#if !COMPOSITE
// As add_row(), for a row's linear predictors, which become its weighted slopes.
static inline void add_predictors(Tally* tally, real* auxiliary_slopes, Outcome outcome,
                                  bool weighted, real* eta, global const real* auxiliaries) {
#if PREDICTORS == 1
  eta[0] = add_row(tally, auxiliary_slopes, outcome, weighted, eta[0], auxiliaries);
#else
  const real value = ROW_TERMS(outcome.y, eta, PREDICTORS);
  tally->value = wide_add(tally->value, widen(times(outcome.weight, value)));
  for (int c = 0; c < PREDICTORS; ++c) eta[c] = times(outcome.weight, eta[c]);
#endif
}
#endif

// eta: [batch][predictor][row][4]. A part's tallies start at part * stride + first in `partials`.
KERNEL row_slopes(global const real* restrict tiles, long rows, Tiling tiling,
                  global const real4* restrict points, int padded_columns, int batches,
                  global real* restrict eta, global wide* restrict partials, int stride, int first,
                  int with_slopes) {
  local wide shared[GROUP];
  const int point = get_local_id(0) % 4;
  const int lane = get_local_id(0) / 4;
  const int batch = get_group_id(0) % batches;
  const long part = get_group_id(0) / batches;
  const long parts = get_num_groups(0) / batches;
  eta += batch * PREDICTORS * rows * 4 + point;

  Tally tally = empty_tally();
  real auxiliary_slopes[AUXILIARY_SLOTS] = {0};
  global const real* auxiliaries = auxiliaries_of(points, padded_columns, batches, batch, point);
#if COMPOSITE
  const Composition c = COMPOSITION;
  Case x;
  open_case(&c, auxiliaries, &x);
#endif
  for (long row = part * (GROUP / 4) + lane; row < rows; row += parts * (GROUP / 4)) {
#if COMPOSITE
    const real weight = read_case(row_at(tiles, tiling, row), tiling, eta + row * 4, rows * 4, &x);
    SlotTerms terms;
    composite_terms(&c, &x, with_slopes, &terms);
    tally.value = wide_add(tally.value, widen(times(weight, terms.value)));
    if (!with_slopes) continue;
    EACH(slot, SLOT_COUNT) {
      const real slope = times(weight, terms.slopes[slot]);
      if (c.predictor[slot] >= 0) eta[(c.predictor[slot] * rows + row) * 4] = slope;
      if (c.auxiliary[slot] >= 0) auxiliary_slopes[c.auxiliary[slot]] += slope;
    }
#else
    const Outcome outcome = outcome_at(row_at(tiles, tiling, row), tiling);
    real predictors[PREDICTORS];
    for (int c = 0; c < PREDICTORS; ++c) predictors[c] = eta[(c * rows + row) * 4];
    add_predictors(&tally, auxiliary_slopes, outcome, tiling.weighted, predictors, auxiliaries);
    for (int c = 0; c < PREDICTORS; ++c) eta[(c * rows + row) * 4] = predictors[c];
#endif
  }
  write_tallies(tally, auxiliary_slopes, point * (GROUP / 4) + lane, GROUP / 4, shared,
                partials + part * stride + first + batch * TALLIES * 4);
}

// Adds up each run of `lanes` work-items, a power of two. The first of a run gets the sum.
static inline real4 sum_lanes(real4 value, int lanes, local real4* shared) {
  const int item = get_local_id(0);
  for (int half_run = lanes / 2; half_run > 0; half_run /= 2) {
    shared[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item % lanes < half_run) value += shared[item + half_run];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return value;
}

static inline void write4(real4 value, global wide* out) {
  out[0] = widen(value.x);
  out[1] = widen(value.y);
  out[2] = widen(value.z);
  out[3] = widen(value.w);
}
