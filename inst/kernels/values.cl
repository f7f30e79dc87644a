// The log likelihood alone, at many points, for dense rows with one linear predictor.
//
// A work-item takes one batch of points through eight rows at a time, as a matrix product does.
// Neighbouring items have the same rows and other points, so they share each load of X.

#define POINT_LANES 32
#define ROW_LANES (GROUP / POINT_LANES)

// Rows whose values in a column lie side by side, and are loaded at once.
#if TILE_ROWS >= 4
#define RUN 4
#define FOUR_ROWS(starts, r, place) (*(global const real4*)(starts[(r) / 4] + (place)))
#else
#define RUN 1
#define FOUR_ROWS(starts, r, place) \
  (real4)(starts[r][place], starts[(r) + 1][place], starts[(r) + 2][place], starts[(r) + 3][place])
#endif

// points: [column][4][batch], then [batch][auxiliary][4]
// partials: [slab][part][batch][4]. A launch covers one slab of the rows.
KERNEL values(global const real* restrict tiles, long rows, int columns,
              global const real4* restrict points, int batches, int slab, int slabs,
              global wide* restrict partials) {
  local wide sums[4 * GROUP];
  const int item = get_local_id(0);
  const int blocks = (batches + POINT_LANES - 1) / POINT_LANES;
  const int batch = get_group_id(0) % blocks * POINT_LANES + item % POINT_LANES;
  const long part = get_group_id(0) / blocks + slab * (get_num_groups(0) / blocks);
  const long parts = slabs * (get_num_groups(0) / blocks);
  const long end = batch < batches ? rows : 0;
  global const real* own = (global const real*)points + batch;
  global const real* auxiliaries = auxiliaries_of(points, columns, batches, batch, 0);

  Tally tallies[4];
#pragma unroll
  for (int p = 0; p < 4; ++p) tallies[p] = empty_tally();

  for (long first = 8 * (part * ROW_LANES + item / POINT_LANES); first < end;
       first += 8 * parts * ROW_LANES) {
    real4 eta[8];
#pragma unroll
    for (int r = 0; r < 8; ++r) eta[r] = 0;
    global const real* starts[8 / RUN];
#pragma unroll
    for (int s = 0; s < 8 / RUN; ++s) {
      starts[s] = row_at(tiles, columns, min(first + s * RUN, (rows - 1) / RUN * RUN));
    }
#pragma unroll 1
    for (int j = 0; j < columns; ++j) {
      global const real* column = own + 4 * j * batches;
      const real4 coefficients =
          (real4)(column[0], column[batches], column[2 * batches], column[3 * batches]);
#pragma unroll
      for (int r = 0; r < 8; r += 4) {
        const real4 x = FOUR_ROWS(starts, r, j * TILE_ROWS);
        eta[r] += x.x * coefficients;
        eta[r + 1] += x.y * coefficients;
        eta[r + 2] += x.z * coefficients;
        eta[r + 3] += x.w * coefficients;
      }
    }

    const int count = (int)min(rows - first, 8L);
#pragma unroll 1
    for (int r = 0; r < count; ++r) {
      const Outcome outcome = outcome_at(row_at(tiles, columns, first + r), columns);
      const RowTerms terms[4] = {terms_of(outcome, eta[0].x, auxiliaries),
                                 terms_of(outcome, eta[0].y, auxiliaries + 1),
                                 terms_of(outcome, eta[0].z, auxiliaries + 2),
                                 terms_of(outcome, eta[0].w, auxiliaries + 3)};
#pragma unroll
      for (int p = 0; p < 4; ++p) add_value(tallies + p, outcome, terms[p]);
        // Shifting keeps every index constant, and so the predictors in registers.
#pragma unroll
      for (int i = 1; i < 8; ++i) eta[i - 1] = eta[i];
    }
  }

#pragma unroll
  for (int p = 0; p < 4; ++p) sums[p * GROUP + item] = tally_value(tallies[p]);
  barrier(CLK_LOCAL_MEM_FENCE);
  // PoCL 5 often miscompiles a loop over all four points that only some work-items enter.
  for (int p = item / POINT_LANES; p < 4 && batch < batches; p += ROW_LANES) {
    wide sum = widen(0);
    for (int i = item % POINT_LANES; i < GROUP; i += POINT_LANES)
      sum = wide_add(sum, sums[p * GROUP + i]);
    partials[(part * batches + batch) * 4 + p] = sum;
  }
}
