// The log likelihood alone, at many points, for dense rows with one linear predictor.
//
// This is a matrix product. A group takes a block of rows and of points through the columns, a few
// at a time, in local memory. A work-item has eight of those rows, and one batch of the points.

#define POINT_LANES 32
#define ROW_LANES (GROUP / POINT_LANES)
#define BLOCK_ROWS (8 * ROW_LANES)
#define STEP_COLUMNS 8
#define X_PITCH (BLOCK_ROWS + 4)  // so that a row's columns are in different banks
#define X_LOADS (STEP_COLUMNS * BLOCK_ROWS / GROUP)
#define POINT_LOADS (STEP_COLUMNS * 4 * POINT_LANES / GROUP)

// What one work-item carries to local memory in a step.
typedef struct {
  real x[X_LOADS];
  real coefficients[POINT_LOADS];
} Step;

// The row and the column of a work-item's load, such that neighbours read neighbouring values.
static inline int2 place_of_load(int load, int shift) {
  const int index = load * GROUP + get_local_id(0);
  const int run = index >> shift;
  return (int2)((run / STEP_COLUMNS << shift) + (index & ((1 << shift) - 1)), run % STEP_COLUMNS);
}

// Past the last row or column it reads the last again, and those values go unused.
static inline Step load_columns(global const real* tiles, long rows, Tiling tiling, long first_row,
                                int first_column, global const real* own, int batches) {
  Step step;
  EACH(n, X_LOADS) {
    const int2 place = place_of_load(n, tiling.shift);
    const int column = min(first_column + place.y, tiling.columns - 1);
    step.x[n] = row_at(tiles, tiling, min(first_row + place.x, rows - 1))[column << tiling.shift];
  }
  EACH(n, POINT_LOADS) {
    const int line = 4 * first_column + n * ROW_LANES + get_local_id(0) / POINT_LANES;
    step.coefficients[n] = own[min(line, 4 * tiling.columns - 1) * batches];
  }
  return step;
}

// points: [column][4][batch], then [batch][auxiliary][4]
// partials: [slab][part][batch][4]. A launch covers one slab of the rows.
KERNEL values(global const real* restrict tiles, long rows, Tiling tiling,
              global const real4* restrict points, int batches, int slab, int slabs,
              global wide* restrict partials) {
  local real4 x[STEP_COLUMNS * X_PITCH / 4];
  local real coefficients[STEP_COLUMNS * 4 * POINT_LANES];
  local Outcome outcomes[BLOCK_ROWS];
  local wide sums[GROUP];
  tiling.shift = shift_of(tiling);
  const int item = get_local_id(0);
  const int point_lane = item % POINT_LANES;
  const int own_rows = item / POINT_LANES * 8;
  local const real4* own_x = x + item / POINT_LANES * 2;
  const int blocks = (batches + POINT_LANES - 1) / POINT_LANES;
  const int batch = get_group_id(0) % blocks * POINT_LANES + point_lane;
  const long part = get_group_id(0) / blocks + slab * (get_num_groups(0) / blocks);
  const long parts = slabs * (get_num_groups(0) / blocks);
  const bool has_points = batch < batches;
  global const real* own = (global const real*)points + min(batch, batches - 1);
  global const real* auxiliaries = auxiliaries_of(points, tiling.columns, batches, batch, 0);

  Tally tallies[4];
  EACH(p, 4) tallies[p] = empty_tally();

  for (long first = part * BLOCK_ROWS; first < rows; first += parts * BLOCK_ROWS) {
    Step next;
    if (tiling.columns > 0) next = load_columns(tiles, rows, tiling, first, 0, own, batches);
    Outcome outcome = {0, 0, 0};
    if (item < BLOCK_ROWS && first + item < rows) {
      outcome = outcome_at(row_at(tiles, tiling, first + item), tiling);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < BLOCK_ROWS) outcomes[item] = outcome;
    barrier(CLK_LOCAL_MEM_FENCE);
    real4 eta[8];
    EACH(r, 8) eta[r] = outcomes[own_rows + r].offset;

    for (int column = 0; column < tiling.columns; column += STEP_COLUMNS) {
      EACH(n, X_LOADS) {
        const int2 place = place_of_load(n, tiling.shift);
        ((local real*)x)[place.y * X_PITCH + place.x] = next.x[n];
      }
      EACH(n, POINT_LOADS) coefficients[n * GROUP + item] = next.coefficients[n];
      barrier(CLK_LOCAL_MEM_FENCE);
      // The next columns are on their way while these are worked on.
      if (column + STEP_COLUMNS < tiling.columns) {
        next = load_columns(tiles, rows, tiling, first, column + STEP_COLUMNS, own, batches);
      }
      const int count = has_points ? min(tiling.columns - column, STEP_COLUMNS) : 0;
#pragma unroll 4
      for (int j = 0; j < count; ++j) {
        const real4 by = get4(coefficients + j * 4 * POINT_LANES, point_lane, POINT_LANES);
        EACH(r, 2) {
          const real4 four_rows = own_x[j * (X_PITCH / 4) + r];
          eta[4 * r] += four_rows.x * by;
          eta[4 * r + 1] += four_rows.y * by;
          eta[4 * r + 2] += four_rows.z * by;
          eta[4 * r + 3] += four_rows.w * by;
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

#pragma unroll 1
    for (int r = 0; r < (has_points ? 8 : 0); ++r) {
      const real y = outcomes[own_rows + r].y;
      const real weight = outcomes[own_rows + r].weight;
      if (weight != 0) {
        add_value(tallies, weight, terms_of(y, eta[0].x, auxiliaries));
        add_value(tallies + 1, weight, terms_of(y, eta[0].y, auxiliaries + 1));
        add_value(tallies + 2, weight, terms_of(y, eta[0].z, auxiliaries + 2));
        add_value(tallies + 3, weight, terms_of(y, eta[0].w, auxiliaries + 3));
        if (tiling.weighted || ++tallies[0].pending == ROWS_PER_LOG) {
          EACH(p, 4) take_logarithm(tallies + p, weight);
        }
      }
      // Shifting keeps every index constant, and so the predictors in registers.
      EACH(i, 7) eta[i] = eta[i + 1];
    }
  }

#pragma unroll 1
  for (int p = 0; p < 4; ++p) {
    take_logarithm(tallies, 1);
    sums[item] = tallies[0].value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < POINT_LANES && has_points) {
      wide sum = widen(0);
      for (int i = item; i < GROUP; i += POINT_LANES) sum = wide_add(sum, sums[i]);
      partials[(part * batches + batch) * 4 + p] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(i, 3) tallies[i] = tallies[i + 1];
  }
}
