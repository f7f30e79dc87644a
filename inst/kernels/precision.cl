// The number types of a program. The host defines:
//   SINGLE       1 for float, 0 for double
//   GROUP        work-items in a group, a power of two
//   SLOTS        the most columns that a work-item of sweep() holds
//   NARROW       1 if sweep() has four bands, and so a tile has GROUP / 4 rows
//   BLOCK        the side of a block of the curvature
//   ROW_TERMS    the function of the family and link
//   PREDICTORS   linear predictors in a row
//   AUXILIARIES  auxiliary parameters
//   ORDINAL      1 if those are thresholds
//   FIELDS       of the response, beyond y and the weight
//   COMPOSITE    1 if composite.cl puts the family together

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define REAL(constant) ((real)(constant))
#define choose(condition, yes, no) ((condition) ? (yes) : (no))
#define in_any_lane(condition) (condition)
#define in_all_lanes(condition) (condition)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define exp_of_negative exp  // the native back end saves a step on it

// `wide` holds sums that need about the accuracy of a double, in eight bytes.
#if SINGLE

typedef float real;
typedef float4 real4;
typedef float2 wide;  // the unevaluated sum x + y

static inline wide widen(real a) { return (wide)(a, 0.0f); }
static inline real rounded(wide a) { return a.x; }

// a / (b + c). If b is a parameter, the rounding of the sum and of its reciprocal is alike in many
// rows, and adds up. One step of Newton's method leaves only each row's own.
static inline real over_sum(real a, real b, real c) {
  const real reciprocal = 1 / (b + c);
  const real rough = a * reciprocal;
  return fma(fma(-rough, fmin(b, c), fma(-rough, fmax(b, c), a)), reciprocal, rough);
}

// Likewise, since a device divides through a rounded 1 / b.
static inline real quotient(real a, real b) {
  const real reciprocal = 1 / b;
  const real rough = a * reciprocal;
  return fma(fma(-rough, b, a), reciprocal, rough);
}

// Knuth's two-sum recovers the rounding error of a.x + b.x.
static inline wide wide_add(wide a, wide b) {
  const float sum = a.x + b.x;
  const float from_b = sum - a.x;
  const float error = ((a.x - (sum - from_b)) + (b.x - from_b)) + (a.y + b.y);
  const float high = sum + error;
  return (wide)(high, error - (high - sum));
}

#else

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double4 real4;
typedef double wide;

static inline real over_sum(real a, real b, real c) { return a * (1 / (b + c)); }
static inline real quotient(real a, real b) { return a * (1 / b); }
static inline wide widen(real a) { return a; }
static inline real rounded(wide a) { return a; }
static inline wide wide_add(wide a, wide b) { return a + b; }

#endif
