// What a family says about one row. Like the families, this is both OpenCL C and C++.
//
// `real` is an OpenCL scalar, a C++ double or a bundle of SIMD vectors. So code here may not branch
// on one: it calls choose(condition, yes, no), and writes constants as integers or as REAL(0.5). It
// may skip work that is needed by none, with in_any_lane(condition) and in_all_lanes(condition).
// In single precision, rounding that is the same in every row adds up. So a row's value may not
// use a rounded function of the auxiliary parameters alone, and divides with quotient() or
// over_sum().
//
// A family is the file families/<family>.cl. tools/configure/families.sh finds these in it, each
// at the start of a line and after `static inline`:
//   RowTerms <family>_<link>(Row row)      for each link
//   RowTerms <family>_shared(Row row)      terms that only auxiliary parameters enter, if any
//   RowTerms <family>_<link>_tabulated(Row row)
//                                          terms in those and a whole y, if any. The host takes
//                                          them once for each y, and from 128 up they must be
//                                          smooth in y
//   Tail <family>_<link>_tail(Row row)     its distribution function, for censoring and truncation
//   Shift <family>_shift(real first)       what is added to eta before the others see it, if any
//   real <family>_mean(RowParameters p)    the outcome's mean, if that is not mu
//   double <family>_outcome(Stream* stream, RowParameters p)
//   double <family>_positive_outcome(Stream* stream, RowParameters p)
// The last two are a random outcome, or NaN at a mu that the family cannot have; and for a hurdle,
// one that is not zero. They may branch, call series/random.cl, and stand within `#ifdef OUTCOMES`,
// as only scalar double precision has it.
// A comment line "Needs: a b" names all the families whose functions it calls, in their order. One
// that starts "Composite only" says that only composite.cl may call it.

// NOLINTBEGIN(modernize-use-using): this is C too

// `first` and `second` are the auxiliary parameters, or 1 where there are fewer. For an ordinal row
// they are the thresholds below and above its level.
typedef struct {
  real y;
  real eta;
  real first;
  real second;
} Row;

// The row's log likelihood is `value - log1p(excess)`, with `excess` between 0 and 3, up to a term
// in y alone. The split lets a back end take one logarithm for many rows. A row that the parameters
// rule out has a value that is not finite.
typedef struct {
  real value;
  real excess;
  real slope;      // the first derivative in the linear predictor
  real curvature;  // minus the second
  real first_slope;
  real second_slope;
} RowTerms;

// For what follows a fit. `weight` is a binomial row's trials, or a gaussian row's precision in
// units of 1 / sigma^2; it is 1 for a mean.
typedef struct {
  real mu;  // the linear predictor, through the inverse link
  real weight;
  real first;
  real second;
} RowParameters;

// The logarithm of P(Y > y) if `upper` is 1, or else of P(Y <= y): whichever is not near 1. As y
// rises, `upper` may only turn from 0 to 1.
typedef struct {
  real value;
  real slope;  // in the linear predictor
  real upper;
} Tail;

typedef struct {
  real value;
  real slope;  // in the first auxiliary parameter
} Shift;

// NOLINTEND(modernize-use-using)

// Stands for the missing threshold of the lowest and highest levels. Its square fits in a float.
#define FAR_THRESHOLD 1e15

static inline RowTerms make_terms(real value, real slope, real curvature) {
  const RowTerms terms = {value, 0, slope, curvature, 0, 0};
  return terms;
}

// log1p(a) + log1p(b) = log1p(combine_excess(a, b)). It multiplies 1 + a by at most 4.
static inline real combine_excess(real a, real b) { return a * b + (a + b); }

// A count of zero cancels even an infinite term.
static inline real times(real count, real term) { return choose(count == 0, 0, count * term); }

// These stand in for the functions that a family lacks.
static inline RowTerms no_terms(Row row) { return make_terms(0 * row.first, 0, 0); }
static inline real plain_mean(RowParameters p) { return p.mu; }

static inline Tail no_tail(Row row) {
  const Tail tail = {REAL(NAN), row.y, 0};
  return tail;
}

static inline Shift no_shift(real first) {
  const Shift shift = {0, 0 * first};
  return shift;
}
