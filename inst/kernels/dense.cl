// X beta and X' diag(h) X for dense rows.

#define STEP_ROWS 32
#define STEP_LOADS (STEP_ROWS * BLOCK / GROUP)
#define STEPS_PER_FOLD 8  // plain sums stay short, for single precision's sake

// A team of work-items covers a block, each with 4 x TEAM_SPAN entries. Teams share out the rows.
#define TEAM (GROUP < 64 ? GROUP : 64)
#define TEAMS (GROUP / TEAM)
#define TEAM_SPAN (BLOCK * 8 / TEAM)

// eta: [stream][row], where a stream is one linear predictor at four points.
KERNEL dense_product(global const real* restrict tiles, long rows, Tiling tiling,
                     global const real4* restrict points, int padded_columns, int streams,
                     global real4* restrict eta) {
  const int stream = get_group_id(0) % streams;
  const long row = (long)(get_group_id(0) / streams) * GROUP + get_local_id(0);
  if (row >= rows) return;
  global const real* x = row_at(tiles, tiling, row);
  points += (long)stream * padded_columns;
  real4 sum = 0;
  for (int j = 0; j < tiling.columns; ++j) sum += x[j << tiling.shift] * points[j];
  eta[stream * rows + row] = sum;
}

// What one work-item carries from X to local memory: part of a row.
typedef struct {
  real left[STEP_LOADS];
  real right[STEP_LOADS];
  real h;
} Load;

static inline Load load_step(global const real* tiles, long rows, Tiling tiling,
                             global const real* h, long row, int left_column, int right_column) {
  global const real* x = row_at(tiles, tiling, min(row, rows - 1));
  Load load;
  EACH(s, STEP_LOADS) {
    load.left[s] =
        x[min(left_column + s * (GROUP / STEP_ROWS), tiling.columns - 1) << tiling.shift];
    load.right[s] =
        x[min(right_column + s * (GROUP / STEP_ROWS), tiling.columns - 1) << tiling.shift];
  }
  load.h = row < rows ? h[row] : 0;
  return load;
}

// Computes `blocks` blocks of one block row, from block column `first_block`. Entries past the last
// column mean nothing.
// partials: [part][team][block][column in the block][row in the block]
KERNEL curvature_blocks(global const real* restrict tiles, long rows, Tiling tiling,
                        global const real* restrict h, int block_row, int first_block, int blocks,
                        global wide* restrict partials) {
  local real left[STEP_ROWS][BLOCK + 1];
  local real right[STEP_ROWS][BLOCK + 1];
  const int item = get_local_id(0);
  const int block = get_group_id(0) % blocks;
  const long part = get_group_id(0) / blocks;
  const long stride = get_num_groups(0) / blocks * STEP_ROWS;
  const int lane = item % STEP_ROWS;
  const int band = item / STEP_ROWS;
  const int left_column = block_row * BLOCK + band;
  const int right_column = (first_block + block) * BLOCK + band;
  const int i = item % 8;
  const int j = item % TEAM / 8;

  wide sums[4 * TEAM_SPAN];
  real recent[4 * TEAM_SPAN];
  EACH(o, 4 * TEAM_SPAN) {
    sums[o] = widen(0);
    recent[o] = 0;
  }

  // The next step's rows are on their way while these are worked on.
  long first = part * STEP_ROWS;
  Load next = load_step(tiles, rows, tiling, h, first + lane, left_column, right_column);
  for (int step = 1; first < rows; ++step) {
    EACH(s, STEP_LOADS) {
      left[lane][band + s * (GROUP / STEP_ROWS)] = next.h * next.left[s];
      right[lane][band + s * (GROUP / STEP_ROWS)] = next.right[s];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    first += stride;
    next = load_step(tiles, rows, tiling, h, first + lane, left_column, right_column);
    for (int n = 0; n < STEP_ROWS / TEAMS; ++n) {
      const int r = n * TEAMS + item / TEAM;
      EACH(o, 4 * TEAM_SPAN) recent[o] += left[r][i + o % 4 * 8] * right[r][j + o / 4 * (TEAM / 8)];
    }
    if (SINGLE && step % STEPS_PER_FOLD == 0) {
      EACH(o, 4 * TEAM_SPAN) {
        sums[o] = wide_add(sums[o], widen(recent[o]));
        recent[o] = 0;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  global wide* out = partials + ((part * TEAMS + item / TEAM) * blocks + block) * BLOCK * BLOCK;
  EACH(o, 4 * TEAM_SPAN) {
    out[(j + o / 4 * (TEAM / 8)) * BLOCK + i + o % 4 * 8] = wide_add(sums[o], widen(recent[o]));
  }
}
