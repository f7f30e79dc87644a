// X beta and X' diag(h) X for dense rows.

#define STEP_ROWS 32
#define ITEM_OUTPUTS (BLOCK * BLOCK / GROUP)

// eta: [stream][row], where a stream is one linear predictor at four points.
KERNEL dense_product(global const real* restrict tiles, long rows, int columns,
                     global const real4* restrict points, int padded_columns, int streams,
                     global real4* restrict eta) {
  const int stream = get_group_id(0) % streams;
  const long row = (long)(get_group_id(0) / streams) * GROUP + get_local_id(0);
  if (row >= rows) return;
  global const real* x = row_at(tiles, columns, row);
  points += (long)stream * padded_columns;
  real4 sum = 0;
  for (int j = 0; j < columns; ++j) sum += x[j * TILE_ROWS] * points[j];
  eta[stream * rows + row] = sum;
}

// Computes `blocks` blocks of one block row, from block column `first_block`.
// partials: [part][block][column in the block][row in the block]
KERNEL curvature_blocks(global const real* restrict tiles, long rows, int columns,
                        global const real* restrict h, int block_row, int first_block, int blocks,
                        global wide* restrict partials) {
  local real left[STEP_ROWS][BLOCK + 1];
  local real right[STEP_ROWS][BLOCK + 1];
  const int item = get_local_id(0);
  const int block_column = first_block + get_group_id(0) % blocks;
  const long part = get_group_id(0) / blocks;
  const long parts = get_num_groups(0) / blocks;

  wide sums[ITEM_OUTPUTS];
  for (int o = 0; o < ITEM_OUTPUTS; ++o) sums[o] = widen(0);

  for (long first = part * STEP_ROWS; first < rows; first += parts * STEP_ROWS) {
    for (int cell = item; cell < STEP_ROWS * BLOCK; cell += GROUP) {
      const int r = cell % STEP_ROWS;
      const int c = cell / STEP_ROWS;
      const long row = first + r;
      const int i = block_row * BLOCK + c;
      const int j = block_column * BLOCK + c;
      left[r][c] =
          row < rows && i < columns ? h[row] * row_at(tiles, columns, row)[i * TILE_ROWS] : 0;
      right[r][c] = row < rows && j < columns ? row_at(tiles, columns, row)[j * TILE_ROWS] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    real step[ITEM_OUTPUTS];
    for (int o = 0; o < ITEM_OUTPUTS; ++o) step[o] = 0;
    for (int r = 0; r < STEP_ROWS; ++r) {
      const real x = left[r][item % BLOCK];
      for (int o = 0; o < ITEM_OUTPUTS; ++o) step[o] += x * right[r][(o * GROUP + item) / BLOCK];
    }
    for (int o = 0; o < ITEM_OUTPUTS; ++o) sums[o] = wide_add(sums[o], widen(step[o]));
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  global wide* out = partials + (long)get_group_id(0) * BLOCK * BLOCK;
  for (int o = 0; o < ITEM_OUTPUTS; ++o) out[o * GROUP + item] = sums[o];
}
