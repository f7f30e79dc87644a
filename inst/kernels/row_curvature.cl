// Each row's h in the curvature X' diag(h) X, for predictors a and b at the first point of `eta`.
// `kind` is a RowCurvature of src/likelihood/likelihood.h.
KERNEL row_curvature(global const real* restrict tiles, long rows, Tiling tiling,
                     global const real4* restrict points, int padded_columns,
                     global const real4* restrict eta, int a, int b, int kind,
                     global real* restrict h) {
  const long row = get_global_id(0);
  if (row >= rows) return;
  const Outcome outcome = outcome_at(row_at(tiles, tiling, row), tiling);
#if COMPOSITE
  const Composition c = COMPOSITION;
  Case x;
  open_case(&c, auxiliaries_of(points, padded_columns, 1, 0, 0), &x);
  read_case(row_at(tiles, tiling, row), tiling, (global const real*)(eta + row), rows * 4, &x);
  real exact = kind == 2 ? 1 : composite_curvature(&c, &x, a, b);
  if (kind == 1) exact = fabs(exact);
#elif PREDICTORS == 1
  global const real* auxiliaries = auxiliaries_of(points, padded_columns, 1, 0, 0);
  real exact = terms_of(outcome.y, eta[row].x + outcome.offset, auxiliaries).curvature;
  if (kind == 1) exact = fabs(exact);
#else
  real predictors[PREDICTORS];
  for (int c = 0; c < PREDICTORS; ++c) predictors[c] = eta[c * rows + row].x;
  const real exact = categorical_curvature(predictors, PREDICTORS, a, b);
#endif
  h[row] = times(outcome.weight, kind == 2 ? 1 : exact);
}
