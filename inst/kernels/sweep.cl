// The log likelihood and its gradient at four points, reading each value of X once.
//
// A group takes one tile at a time. Its work-items form bands, each with a lane for every row of
// the tile, and a band holds its share of the columns in private memory. So a tile is read in
// order, and local memory does not grow with the number of columns.

#define FOLDED_BANDS 16

// Unrolled, the slots are registers, and those not in use hold zeros. Past what a register file
// holds, a loop is quicker to build.
#if SLOTS <= 16
#define EACH_SLOT(s) EACH(s, SLOTS)
#else
#define EACH_SLOT(s) for (int s = 0; s < slots; ++s)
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

// It leaves alone what the tile lacks, so that nothing has to wait for these loads to end.
static inline void fetch(Holding* held, global const real* tile, Tiling tiling, int slots) {
  const int item = get_local_id(0);
  const int lanes = 1 << tiling.shift;
  const int values = tiling.columns << tiling.shift;
  EACH_SLOT(s) {
    if (s * GROUP + item < values) held->x[s] = tile[s * GROUP + item];
  }
  const bool evaluates = item < 4 * lanes;
  global const real* y = tile + values + (item & (lanes - 1));
  if (evaluates) held->outcome.y = *y;
  if (evaluates && tiling.weighted) held->outcome.weight = y[lanes];
  if (evaluates && tiling.has_offset) held->outcome.offset = y[lanes << tiling.weighted];
}

// tally.cl describes `points` and `partials`. Each point is padded to `slots` columns for each
// band. Neighbouring groups take the same tiles for different batches, so they share the cache.
// There may not be more parts than tiles, nor 2^31 rows.
KERNEL sweep(global const real* restrict tiles, long rows, Tiling tiling, int slots,
             global const real4* restrict points, int batches, global wide* restrict partials) {
  local real shared[4 * GROUP];
  local real slopes[GROUP];
  local wide values[GROUP];

  tiling.shift = shift_of(tiling);
  const int item = get_local_id(0);
  const int lanes = 1 << tiling.shift;
  const int bands = GROUP >> tiling.shift;
  const int lane = item & (lanes - 1);
  const int band = item >> tiling.shift;
  const int batch = get_group_id(0) % batches;
  const int part = get_group_id(0) / batches;
  const int parts = get_num_groups(0) / batches;
  const bool evaluates = band < 4;  // the row `lane` at the point `band`
  global const real* auxiliaries = auxiliaries_of(points, slots * bands, batches, batch, band % 4);

  // Four bands share their coefficients, which frees registers for a second group on each unit.
  points += (long)batch * slots * bands;
#if NARROW
  local real4 coefficients[4 * SLOTS];
  for (int j = item; j < SLOTS * bands; j += GROUP) {
    coefficients[j] = j % SLOTS < slots ? points[j % SLOTS * bands + j / SLOTS] : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#define COEFFICIENTS(s) coefficients[band * SLOTS + (s)]
#else
  real4 coefficients[SLOTS];
  EACH_SLOT(s) coefficients[s] = s < slots ? points[s * bands + band] : 0;
#define COEFFICIENTS(s) coefficients[s]
#endif

  real4 gradient[SLOTS];
  EACH_SLOT(s) gradient[s] = 0;
  Tally tally = empty_tally();
  real auxiliary_slopes[AUXILIARY_SLOTS] = {0};

  // The next tile is on its way while this one is worked on.
  Holding next = {{0}, {0, 1, 0}};
  tiles += (long)part * tile_size(tiling);
  fetch(&next, tiles, tiling, slots);
  for (int left = (int)rows - part * lanes; left > 0; left -= parts * lanes) {
    const Holding held = next;
    tiles += (long)parts * tile_size(tiling);
    if (left > parts * lanes) fetch(&next, tiles, tiling, slots);

    real4 share = 0;
    EACH_SLOT(s) share += held.x[s] * COEFFICIENTS(s);
    put4(shared, item, share);
    barrier(CLK_LOCAL_MEM_FENCE);
#if !NARROW
    if (band < FOLDED_BANDS) {
#pragma unroll 1
      for (int other = item + FOLDED_BANDS * lanes; other < GROUP; other += FOLDED_BANDS * lanes) {
        share += get4(shared, other, GROUP);
      }
      put4(shared, item, share);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    if (evaluates) {
      real slope = 0;
      if (lane < left) {
        local const real* shares = shared + band * GROUP + lane;
        real eta = 0;
#pragma unroll 1
        for (int b = 0; b < min(bands, FOLDED_BANDS); b += 4, shares += 4 * lanes) {
          eta += (shares[0] + shares[lanes]) + (shares[2 * lanes] + shares[3 * lanes]);
        }
        slope = add_row(&tally, auxiliary_slopes, held.outcome, tiling.weighted, eta, auxiliaries);
      }
      slopes[item] = slope;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const real4 slope = get4(slopes, lane, lanes);
    EACH_SLOT(s) gradient[s] += held.x[s] * slope;
  }

  // Add up the lanes. Each sum starts at another lane, so that items read different banks.
  const int columns = tiling.columns;
  partials += (long)part * batches * (columns + TALLIES) * 4;
  global wide* out = partials + (long)batch * columns * 4;
#pragma unroll 1
  for (int s = 0; s < slots; ++s) {
    put4(shared, item, gradient[SLOTS <= 16 ? 0 : s]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int sum = item; sum < 4 * bands && s * bands + sum / 4 < columns; sum += GROUP) {
      local const real* run = shared + (sum % 4) * GROUP + (sum / 4) * lanes;
      real total = 0;
      for (int i = 0; i < lanes; ++i) total += run[(i + sum / 4) & (lanes - 1)];
      out[s * bands * 4 + sum] = widen(total);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#if SLOTS <= 16
    // Shifting keeps every index constant, and so the sums in registers.
    EACH(i, SLOTS - 1) gradient[i] = gradient[i + 1];
#endif
  }
  write_tallies(tally, auxiliary_slopes, evaluates ? item : -1, lanes, values,
                partials + ((long)batches * columns + batch * TALLIES) * 4);
}
