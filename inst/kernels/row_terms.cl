// What a family says about one row. Like the families, this is both OpenCL C and C++.
//
// A family's file defines `static inline RowTerms row_terms(real y, real eta)`, where `real` is an
// OpenCL scalar or a C++ SIMD vector. So it may not branch: it calls choose(condition, yes,
// no), and writes constants as integers or as REAL(0.5). Terms that a kernel does not use are
// optimised away.
//
// The row's log likelihood is `value - log1p(excess)`, with `excess` between 0 and 1. The split
// lets a back end take one logarithm for many rows, through combine_excess().
typedef struct {  // NOLINT(modernize-use-using): this is C too
  real value;
  real excess;
  real slope;      // the first derivative in the linear predictor
  real curvature;  // minus the second
} RowTerms;

// log1p(a) + log1p(b) = log1p(combine_excess(a, b)). It at most doubles 1 + a.
static inline real combine_excess(real a, real b) { return a * b + (a + b); }
