// X' slopes for dense rows with several linear predictors.

// A group takes one stream and SLOTS columns, over one part of the rows.
KERNEL dense_gradient(global const real* restrict tiles, long rows, Tiling tiling,
                      global const real4* restrict slopes, int streams,
                      global wide* restrict partials, int stride) {
  local real4 shared[GROUP];
  const int columns = tiling.columns;
  const int panels = (columns + SLOTS - 1) / SLOTS;
  const int stream = get_group_id(0) % streams;
  const int first = get_group_id(0) / streams % panels * SLOTS;
  const long part = get_group_id(0) / streams / panels;
  const long parts = get_num_groups(0) / streams / panels;

  real4 sums[SLOTS];
#pragma unroll
  for (int s = 0; s < SLOTS; ++s) sums[s] = 0;
  for (long row = part * GROUP + get_local_id(0); row < rows; row += parts * GROUP) {
    global const real* x = row_at(tiles, tiling, row) + (first << tiling.shift);
    const real4 slope = slopes[stream * rows + row];
#pragma unroll
    for (int s = 0; s < SLOTS; ++s)
      sums[s] += (first + s < columns ? x[s << tiling.shift] : 0) * slope;
  }

  partials += part * stride + ((long)stream * columns + first) * 4;
  for (int s = 0; s < SLOTS; ++s) {
    const real4 sum = sum_lanes(sums[0], GROUP, shared);
    if (get_local_id(0) == 0 && first + s < columns) write4(sum, partials + s * 4);
      // Shifting keeps every index constant, and so the sums in registers.
#pragma unroll
    for (int i = 1; i < SLOTS; ++i) sums[i - 1] = sums[i];
  }
}
