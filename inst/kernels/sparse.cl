// Products with a sparse X. Its first columns may be dense, and are in the tiles. The rest is
// stored twice, by rows and by pieces of columns, so that both X beta and X' slopes gather, and no
// two work-items add to one place.

#define COLUMNS_TOGETHER 4

// Those from `first` to before `end`, of `all` lines or columns.
typedef struct {
  int first;
  int end;
  int all;
} Range;

// eta[stream][row], from the dense columns alone unless it is `whole`. `lanes` work-items share a
// row here, and a piece in the next two.
KERNEL row_product(global const real* restrict tiles, long rows, Tiling tiling,
                   global const uint* restrict starts, global const uint* restrict indices,
                   global const real* restrict values, int whole, int lanes,
                   global const real4* restrict points, long columns, int streams,
                   global real4* restrict eta) {
  local real4 shared[GROUP];
  const int stream = get_group_id(0) % streams;
  const long row = (long)(get_group_id(0) / streams) * (GROUP / lanes) + get_local_id(0) / lanes;
  const int lane = get_local_id(0) % lanes;
  points += stream * columns;

  real4 sum = 0;
  if (row < rows) {
    global const real* x = row_at(tiles, tiling, row);
    for (int j = lane; j < tiling.columns; j += lanes) sum += x[j << tiling.shift] * points[j];
    const uint end = whole ? starts[row + 1] : 0;
    for (uint entry = starts[row] + lane; entry < end; entry += lanes)
      sum += values[entry] * points[indices[entry]];
  }
  sum = sum_lanes(sum, lanes, shared);
  if (row < rows && lane == 0) eta[stream * rows + row] = sum;
}

// sums[stream][piece] is the sum over a piece of x * slopes[stream][row], or of x^2 * slopes if
// `squared`. A dense column's pieces have `piece_rows` each, and a few columns share the slopes.
KERNEL dense_pieces(global const real* restrict tiles, long rows, Tiling tiling, int piece_rows,
                    int lanes, int squared, global const real4* restrict slopes, int streams,
                    long all_pieces, global real4* restrict sums) {
  local real4 shared[GROUP];
  const int blocks = (tiling.columns + COLUMNS_TOGETHER - 1) / COLUMNS_TOGETHER;
  const int stream = get_group_id(0) % streams;
  const int first = get_group_id(0) / streams % blocks * COLUMNS_TOGETHER;
  const long piece = get_group_id(0) / streams / blocks * (GROUP / lanes) + get_local_id(0) / lanes;
  const long pieces = (rows + piece_rows - 1) / piece_rows;
  const int lane = get_local_id(0) % lanes;

  real4 own[COLUMNS_TOGETHER];
  EACH(j, COLUMNS_TOGETHER) own[j] = 0;
  const long end = min(rows, (piece + 1) * piece_rows);
  for (long row = piece * piece_rows + lane; row < end; row += lanes) {
    const real4 slope = slopes[stream * rows + row];
    EACH(j, COLUMNS_TOGETHER) {
      const real x = row_at(tiles, tiling, row)[min(first + j, tiling.columns - 1) << tiling.shift];
      own[j] += (squared ? x * x : x) * slope;
    }
  }
  EACH(j, COLUMNS_TOGETHER) {
    const real4 sum = sum_lanes(own[j], lanes, shared);
    if (piece < pieces && lane == 0 && first + j < tiling.columns)
      sums[stream * all_pieces + (first + j) * pieces + piece] = sum;
  }
}

KERNEL sparse_pieces(global const uint* restrict starts, global const uint* restrict indices,
                     global const real* restrict values, Range pieces, int lanes, int squared,
                     global const real4* restrict slopes, long rows, int streams,
                     global real4* restrict sums) {
  local real4 shared[GROUP];
  const int stream = get_group_id(0) % streams;
  const long piece =
      pieces.first + (long)(get_group_id(0) / streams) * (GROUP / lanes) + get_local_id(0) / lanes;
  const int lane = get_local_id(0) % lanes;
  slopes += stream * rows;

  real4 sum = 0;
  if (piece < pieces.end) {
    const uint end = starts[piece + 1];
    for (uint entry = starts[piece] + lane; entry < end; entry += lanes) {
      const real x = values[entry];
      sum += (squared ? x * x : x) * slopes[indices[entry]];
    }
  }
  sum = sum_lanes(sum, lanes, shared);
  if (piece < pieces.end && lane == 0) sums[(long)stream * pieces.all + piece] = sum;
}

#if !COMPOSITE
// The block sampler's pass over the rows, as row_slopes() is but from the dense columns' product in
// `begun`. It writes any of the slopes; each row's value, as row_values() does; or else the
// tallies.
KERNEL chain_rows(global const real* restrict tiles, long rows, Tiling tiling,
                  global const uint* restrict starts, global const uint* restrict indices,
                  global const real* restrict entries, global const real4* restrict points,
                  int columns, int batches, global const real* restrict begun, int with_slopes,
                  global real* restrict slopes, int with_values, global real* restrict values,
                  int with_tallies, global wide* restrict partials) {
  local wide shared[GROUP];
  const int point = get_local_id(0) % 4;
  const int lane = get_local_id(0) / 4;
  const int batch = get_group_id(0) % batches;
  const long part = get_group_id(0) / batches;
  const long parts = get_num_groups(0) / batches;
  const long first = batch * PREDICTORS * rows * 4 + point;
  global const real* auxiliaries = auxiliaries_of(points, columns, batches, batch, point);
  global const real* effects =
      (global const real*)(points + (long)batch * PREDICTORS * columns) + point;

  Tally tally = empty_tally();
  real auxiliary_slopes[AUXILIARY_SLOTS] = {0};
  // A load that waits for another is most of the time. So the next row's place is on its way, and
  // entries are read in pairs.
  long row = part * (GROUP / 4) + lane;
  uint2 next = vload2(0, starts + min(row, rows - 1));
  for (; row < rows; row += parts * (GROUP / 4)) {
    const uint2 own = next;
    next = vload2(0, starts + min(row + parts * (GROUP / 4), rows - 1));
    const Outcome outcome = outcome_at(row_at(tiles, tiling, row), tiling);
    real eta[PREDICTORS];
    for (int c = 0; c < PREDICTORS; ++c) eta[c] = begun[first + (c * rows + row) * 4];
#pragma unroll 1
    for (uint entry = own.x; entry < own.y; entry += 2) {
      const uint second = min(entry + 1, own.y - 1);
      const real x[] = {entries[entry], (second - entry) * entries[second]};
      for (int c = 0; c < PREDICTORS; ++c) {
        eta[c] += x[0] * effects[((long)c * columns + indices[entry]) * 4];
        eta[c] += x[1] * effects[((long)c * columns + indices[second]) * 4];
      }
    }
    add_predictors(&tally, auxiliary_slopes, outcome, tiling.weighted, eta, auxiliaries);
    for (int c = 0; with_slopes && c < PREDICTORS; ++c)
      slopes[first + (c * rows + row) * 4] = eta[c];
    if (!with_values) continue;
    take_logarithm(&tally, 1);
    values[(batch * rows + row) * 4 + point] = rounded(tally.value);
    tally = empty_tally();
  }
  if (!with_tallies) return;
  write_tallies(tally, auxiliary_slopes, point * (GROUP / 4) + lane, GROUP / 4, shared,
                partials + (part * batches + batch) * TALLIES * 4);
}
#endif

// Adds up the pieces of each column, into totals[stream][column][4].
KERNEL join_pieces(global const uint* restrict first_piece, Range columns, int lanes,
                   global const real4* restrict pieces, int streams, global wide* restrict totals) {
  local real4 shared[GROUP];
  const int stream = get_group_id(0) % streams;
  const int column =
      columns.first + get_group_id(0) / streams * (GROUP / lanes) + get_local_id(0) / lanes;
  const int lane = get_local_id(0) % lanes;
  pieces += (long)stream * first_piece[columns.all];

  real4 sum = 0;
  if (column < columns.end) {
    const uint end = first_piece[column + 1];
    for (uint piece = first_piece[column] + lane; piece < end; piece += lanes) sum += pieces[piece];
  }
  sum = sum_lanes(sum, lanes, shared);
  if (column < columns.end && lane == 0)
    write4(sum, totals + ((long)stream * columns.all + column) * 4);
}

// Multiplies each stream's rows by h or, if `replace`, sets them to it.
KERNEL weigh_rows(global const real* restrict h, long rows, int streams, int replace,
                  global real4* restrict eta) {
  const long row = get_global_id(0);
  if (row >= rows) return;
  for (int stream = 0; stream < streams; ++stream) {
    const long place = stream * rows + row;
    eta[place] = replace ? (real4)(h[row]) : h[row] * eta[place];
  }
}

// Each row's weighted log likelihood. eta: [batch][predictor][row][4]; values: [batch][row][4]
KERNEL row_values(global const real* restrict tiles, long rows, Tiling tiling,
                  global const real4* restrict points, int padded_columns, int batches,
                  global const real* restrict eta, global real* restrict values) {
  const long place = get_global_id(0);
  if (place >= batches * rows * 4) return;
  const long row = place / 4 % rows;
  const int batch = place / 4 / rows;
  const Outcome outcome = outcome_at(row_at(tiles, tiling, row), tiling);
#if COMPOSITE
  const Composition c = COMPOSITION;
  Case x;
  SlotTerms terms;
  open_case(&c, auxiliaries_of(points, padded_columns, batches, batch, place % 4), &x);
  read_case(row_at(tiles, tiling, row), tiling,
            eta + (batch * PREDICTORS * rows + row) * 4 + place % 4, rows * 4, &x);
  composite_terms(&c, &x, false, &terms);
  values[place] = times(outcome.weight, terms.value);
#elif PREDICTORS == 1
  const RowTerms terms =
      terms_of(outcome.y, eta[place] + outcome.offset,
               auxiliaries_of(points, padded_columns, batches, batch, place % 4));
  values[place] = times(outcome.weight, terms.value - log1p(terms.excess));
#else
  real predictors[PREDICTORS];
  for (int c = 0; c < PREDICTORS; ++c)
    predictors[c] = eta[((batch * PREDICTORS + c) * rows + row) * 4 + place % 4];
  values[place] = times(outcome.weight, ROW_TERMS(outcome.y, predictors, PREDICTORS));
#endif
}

// sums[batch][line][4] is the sum of values[batch][index][4] over a line's entries. Only the
// difference of two such sums matters, so they keep a double's digits. `lanes` work-items share
// each sum.
KERNEL sum_lines(global const uint* restrict starts, global const uint* restrict indices,
                 long first_line, long lines, int lanes, global const real* restrict values,
                 long rows, int batches, global wide* restrict sums) {
  local wide shared[GROUP];
  const int item = get_local_id(0);
  const int lane = item / 4 % lanes;
  const long stream = get_global_id(0) / 4 / lanes;  // a batch's line
  const bool wanted = stream < batches * lines;
  wide sum = widen(0);
  if (wanted) {
    const long line = first_line + stream % lines;
    values += stream / lines * rows * 4 + item % 4;
    for (uint entry = starts[line] + lane; entry < starts[line + 1]; entry += lanes) {
      sum = wide_add(sum, widen(values[4L * indices[entry]]));
    }
  }
  shared[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!wanted || lane > 0) return;
  for (int other = 1; other < lanes; ++other) sum = wide_add(sum, shared[item + 4 * other]);
  sums[stream * 4 + item % 4] = sum;
}
