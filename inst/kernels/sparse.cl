// Products with a sparse X. It is stored twice, by rows and by pieces of columns, so that both
// X beta and X' slopes gather, and no two work-items add to one place.

// output[stream][line] is the sum of value * input[stream][index] over a line's entries, or of
// value^2 * input if `squared`. `lanes` work-items share a line.
KERNEL sparse_product(global const uint* restrict starts, global const uint* restrict indices,
                      global const real* restrict values, long lines, int lanes, int squared,
                      global const real4* restrict input, long inputs, int streams,
                      global real4* restrict output) {
  local real4 shared[GROUP];
  const int stream = get_group_id(0) % streams;
  const long line = (long)(get_group_id(0) / streams) * (GROUP / lanes) + get_local_id(0) / lanes;
  const int lane = get_local_id(0) % lanes;
  input += stream * inputs;

  real4 sum = 0;
  if (line < lines) {
    const uint end = starts[line + 1];
    for (uint entry = starts[line] + lane; entry < end; entry += lanes) {
      const real x = values[entry];
      sum += (squared ? x * x : x) * input[indices[entry]];
    }
  }
  sum = sum_lanes(sum, lanes, shared);
  if (line < lines && lane == 0) output[stream * lines + line] = sum;
}

// Adds up the pieces of each column, into totals[stream][column][4].
KERNEL join_pieces(global const uint* restrict first_piece, int columns, int lanes,
                   global const real4* restrict pieces, int streams, global wide* restrict totals) {
  local real4 shared[GROUP];
  const int stream = get_group_id(0) % streams;
  const int column = get_group_id(0) / streams * (GROUP / lanes) + get_local_id(0) / lanes;
  const int lane = get_local_id(0) % lanes;
  pieces += (long)stream * first_piece[columns];

  real4 sum = 0;
  if (column < columns) {
    const uint end = first_piece[column + 1];
    for (uint piece = first_piece[column] + lane; piece < end; piece += lanes) sum += pieces[piece];
  }
  sum = sum_lanes(sum, lanes, shared);
  if (column < columns && lane == 0) write4(sum, totals + ((long)stream * columns + column) * 4);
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
