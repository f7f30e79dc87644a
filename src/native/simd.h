// SIMD types. Included inside an instruction set's namespace, after `kLanes` is defined.

// R builds at -O2, which would keep small arrays of vectors in memory.
#define UNROLLED _Pragma("GCC unroll 8")

// One register.
using Doubles = double __attribute__((vector_size(8 * kLanes)));
using Bits = uint64_t __attribute__((vector_size(8 * kLanes)));

static inline Doubles splat(double x) { return x - Doubles{}; }

static inline double sum_lanes(Doubles x) {
  double sum = 0;
  for (size_t i = 0; i < kLanes; ++i) sum += x[i];
  return sum;
}

// A family's mathematics is one long chain of dependent operations, which leaves a core waiting.
// Each operation on several registers in turn gives it independent work.
constexpr size_t kBundle = 4;

template <class Register, class Scalar>
struct Bundle {
  Register part[kBundle];

  Bundle() = default;
  Bundle(Scalar x) {  // NOLINT(google-explicit-constructor): constants mix in, as in OpenCL C
    UNROLLED for (Register& each : part) each = x - Register{};
  }
};

using real = Bundle<Doubles, double>;
using bits = Bundle<Bits, uint64_t>;
using mask = Bundle<decltype(Doubles{} < Doubles{}), int64_t>;

#define REAL(constant) real(constant)

#define EACH_PART(Result, expression)                                        \
  Result result;                                                             \
  UNROLLED for (size_t i = 0; i < kBundle; ++i) result.part[i] = expression; \
  return result

#define OPERATOR(Result, op, Operand)                                    \
  static inline Result operator op(const Operand& a, const Operand& b) { \
    EACH_PART(Result, a.part[i] op b.part[i]);                           \
  }

OPERATOR(real, +, real)
OPERATOR(real, -, real)
OPERATOR(real, *, real)
OPERATOR(real, /, real)
OPERATOR(mask, <, real)
OPERATOR(mask, >, real)
OPERATOR(mask, ==, real)
OPERATOR(bits, +, bits)
OPERATOR(bits, -, bits)
OPERATOR(bits, &, bits)
OPERATOR(bits, |, bits)

static inline real operator-(const real& a) { EACH_PART(real, -a.part[i]); }
static inline bits operator<<(const bits& a, int n) { EACH_PART(bits, a.part[i] << n); }
static inline bits operator>>(const bits& a, int n) { EACH_PART(bits, a.part[i] >> n); }
static inline bits to_bits(const real& a) { EACH_PART(bits, reinterpret_cast<Bits>(a.part[i])); }
static inline real to_real(const bits& a) { EACH_PART(real, reinterpret_cast<Doubles>(a.part[i])); }
static inline real load(const Doubles* from) { EACH_PART(real, from[i]); }

static inline real choose(const mask& condition, const real& yes, const real& no) {
  EACH_PART(real, condition.part[i] ? yes.part[i] : no.part[i]);
}

static inline bool in_any_lane(const mask& condition) {
  const auto joined = condition.part[0] | condition.part[1] | condition.part[2] | condition.part[3];
  int64_t any = 0;
  UNROLLED for (size_t i = 0; i < kLanes; ++i) any |= joined[i];
  return any != 0;
}

static inline bool in_all_lanes(const mask& condition) {
  const auto joined = condition.part[0] & condition.part[1] & condition.part[2] & condition.part[3];
  int64_t all = -1;
  UNROLLED for (size_t i = 0; i < kLanes; ++i) all &= joined[i];
  return all != 0;
}

static inline void store(const real& a, Doubles* to) {
  UNROLLED for (size_t i = 0; i < kBundle; ++i) to[i] = a.part[i];
}

static inline double sum_lanes(const real& a) {
  Doubles sum = {};
  for (const Doubles& part : a.part) sum += part;
  return sum_lanes(sum);
}

#undef OPERATOR
#undef EACH_PART
