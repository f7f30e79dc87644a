// Products with a sparse X. It is stored twice, by rows and by pieces of columns, so that both
// X beta and X' slopes gather, and no two work-items add to one place.

// Those from `first` to before `end`, of `all` lines or columns.
typedef struct {
  int first;
  int end;
  int all;
} Range;

// output[stream][line] is the sum of value * input[stream][index] over a line's first `most`
// entries, or of value^2 * input if `squared`. `lanes` work-items share a line.
KERNEL sparse_product(global const uint* restrict starts, global const uint* restrict indices,
                      global const real* restrict values, Range lines, int most, int lanes,
                      int squared, global const real4* restrict input, long inputs, int streams,
                      global real4* restrict output) {
  local real4 shared[GROUP];
  const int stream = get_group_id(0) % streams;
  const long line =
      lines.first + (long)(get_group_id(0) / streams) * (GROUP / lanes) + get_local_id(0) / lanes;
  const int lane = get_local_id(0) % lanes;
  input += stream * inputs;

  real4 sum = 0;
  if (line < lines.end) {
    const uint end = min(starts[line + 1], starts[line] + most);
    for (uint entry = starts[line] + lane; entry < end; entry += lanes) {
      const real x = values[entry];
      sum += (squared ? x * x : x) * input[indices[entry]];
    }
  }
  sum = sum_lanes(sum, lanes, shared);
  if (line < lines.end && lane == 0) output[(long)stream * lines.all + line] = sum;
}

// The rest of a product by rows, of which `begun` has each row's first `done` entries.
KERNEL finish_product(global const uint* restrict starts, global const uint* restrict indices,
                      global const real* restrict values, long rows, int done,
                      global const real4* restrict input, long inputs, int streams,
                      global const real4* restrict begun, global real4* restrict output) {
  const int stream = get_group_id(0) % streams;
  const long row = (long)(get_group_id(0) / streams) * GROUP + get_local_id(0);
  if (row >= rows) return;
  input += stream * inputs;
  real4 sum = begun[stream * rows + row];
  for (uint entry = starts[row] + done; entry < starts[row + 1]; ++entry)
    sum += values[entry] * input[indices[entry]];
  output[stream * rows + row] = sum;
}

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
