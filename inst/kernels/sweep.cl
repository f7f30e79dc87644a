// The log likelihood and its gradient at four points, reading each value of X once.
//
// A group takes one tile at a time. Its work-items form BANDS bands of TILE_ROWS lanes: a lane is a
// row, and a band holds every BANDS-th column in private memory. So a tile is read in order, and
// local memory does not grow with the number of columns.

#define BANDS (GROUP / TILE_ROWS)
#define FOLDED_BANDS (BANDS < 16 ? BANDS : 16)

// Unrolled, the slots are registers. Past what a register file holds, a loop is quicker to build.
#if SLOTS <= 16
#define EACH_SLOT(s) _Pragma("unroll") for (int s = 0; s < SLOTS; ++s)
#else
#define EACH_SLOT(s) for (int s = 0; s < SLOTS; ++s)
#endif

static inline void put4(local real* four_planes, int item, real4 value) {
  four_planes[item] = value.x;
  four_planes[GROUP + item] = value.y;
  four_planes[2 * GROUP + item] = value.z;
  four_planes[3 * GROUP + item] = value.w;
}

static inline real4 get4(local const real* four_planes, int item, int plane) {
  return (real4)(four_planes[item], four_planes[plane + item], four_planes[2 * plane + item],
                 four_planes[3 * plane + item]);
}

// What one work-item holds of a tile.
typedef struct {
  real x[SLOTS];
  Outcome outcome;
} Holding;

static inline Holding fetch(global const real* tile, int columns, int item) {
  const int lane = item % TILE_ROWS;
  const bool evaluates = item < 4 * TILE_ROWS;
  Holding held;
  EACH_SLOT(s) {
    const bool exists = s < SLOTS - 1 || s * BANDS + item / TILE_ROWS < columns;
    held.x[s] = exists ? tile[s * GROUP + item] : 0;
  }
  const Outcome none = {0, 1, 0};
  held.outcome = evaluates ? outcome_at(tile + lane, columns) : none;
  return held;
}

// tally.cl describes `points` and `partials`. Each point is padded to SLOTS * BANDS columns.
// Neighbouring groups take the same tiles for different batches, so they share the cache.
// There may not be more parts than tiles.
KERNEL sweep(global const real* restrict tiles, long rows, int columns,
             global const real4* restrict points, int batches, global wide* restrict partials) {
  local real shared[4 * GROUP];
  local real slopes[4 * TILE_ROWS];
  local wide values[4 * TILE_ROWS];

  const int item = get_local_id(0);
  const int lane = item % TILE_ROWS;
  const int band = item / TILE_ROWS;
  const int batch = get_group_id(0) % batches;
  const int part = get_group_id(0) / batches;
  const int parts = get_num_groups(0) / batches;
  const long tile_count = (rows + TILE_ROWS - 1) / TILE_ROWS;
  const bool evaluates = band < 4;  // the row `lane` at the point `band`
  global const real* auxiliaries = auxiliaries_of(points, SLOTS * BANDS, batches, batch, band % 4);

  // A few bands share their coefficients, which frees registers for a second group on each unit.
  points += (long)batch * SLOTS * BANDS;
#if BANDS <= 16
  local real4 coefficients[SLOTS * BANDS];
  for (int j = item; j < SLOTS * BANDS; j += GROUP) coefficients[j] = points[j];
  barrier(CLK_LOCAL_MEM_FENCE);
#define COEFFICIENTS(s) coefficients[(s)*BANDS + band]
#else
  real4 coefficients[SLOTS];
  EACH_SLOT(s) coefficients[s] = points[s * BANDS + band];
#define COEFFICIENTS(s) coefficients[s]
#endif

  real4 gradient[SLOTS];
  EACH_SLOT(s) gradient[s] = 0;
  Tally tally = empty_tally();
  real auxiliary_slopes[AUXILIARY_SLOTS] = {0};

  // The next tile is on its way while this one is worked on.
  Holding next = fetch(tiles + part * tile_size(columns), columns, item);
  for (long index = part; index < tile_count; index += parts) {
    const Holding held = next;
    if (index + parts < tile_count) {
      next = fetch(tiles + (index + parts) * tile_size(columns), columns, item);
    }

    real4 share = 0;
    EACH_SLOT(s) share += held.x[s] * COEFFICIENTS(s);
    put4(shared, item, share);
    barrier(CLK_LOCAL_MEM_FENCE);
#if BANDS > FOLDED_BANDS
    if (band < FOLDED_BANDS) {
      for (int b = band + FOLDED_BANDS; b < BANDS; b += FOLDED_BANDS) {
        share += get4(shared, b * TILE_ROWS + lane, GROUP);
      }
      put4(shared, item, share);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    if (evaluates) {
      real slope = 0;
      if (index * TILE_ROWS + lane < rows) {
        real eta = 0;
        for (int b = 0; b < FOLDED_BANDS; ++b) eta += shared[band * GROUP + b * TILE_ROWS + lane];
        slope = add_row(&tally, auxiliary_slopes, held.outcome, eta, auxiliaries);
      }
      slopes[item] = slope;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const real4 slope = get4(slopes, lane, TILE_ROWS);
    EACH_SLOT(s) gradient[s] += held.x[s] * slope;
  }

  // Add up the lanes. Each sum starts at another lane, so that items read different banks.
  partials += (long)part * batches * (columns + TALLIES) * 4;
  global wide* out = partials + (long)batch * columns * 4;
  EACH_SLOT(s) {
    put4(shared, item, gradient[s]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int sum = item; sum < 4 * BANDS && s * BANDS + sum / 4 < columns; sum += GROUP) {
      local const real* lanes = shared + (sum % 4) * GROUP + (sum / 4) * TILE_ROWS;
      real total = 0;
      for (int i = 0; i < TILE_ROWS; ++i) total += lanes[(i + sum / 4) % TILE_ROWS];
      out[s * BANDS * 4 + sum] = widen(total);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  write_tallies(tally, auxiliary_slopes, evaluates ? item : -1, TILE_ROWS, values,
                partials + ((long)batches * columns + batch * TALLIES) * 4);
}
