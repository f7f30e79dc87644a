// A chain of the block sampler on a device. These kernels make the moves of src/sampler/gibbs, with
// the same random numbers, in double precision. ROWS_SINGLE says whether a pass is in single.
//
// A kernel is launched with one work-group for each chain, or with one work-item for each of a
// chain's levels or effects. Between moves, `next` equals `now`, and the pass's points hold it.

#if ROWS_SINGLE
typedef float RowNumber;
typedef float2 RowSum;
static inline double sum_value(RowSum sum) { return (double)sum.x + (double)sum.y; }
#else
typedef double RowNumber;
typedef double RowSum;
static inline double sum_value(RowSum sum) { return sum; }
#endif

typedef struct {
  global const ChainLayout* is;
  global const double* plan;
  global const int* places;
  global double* state;
  global RowNumber* points;
  global const RowSum* totals;
  ChainStep step;
  int id;
} Chain;

// The last four arguments are a slice's; see ../tally.cl and ../sparse.cl.
#define CHAIN_ARGUMENTS                                                                  \
  global const ChainLayout *layout, global const double *plan, global const int *places, \
      global double *states, global RowNumber *points, global const RowSum *totals,      \
      global const uint *first_piece, global const RowSum *line_sums, ChainStep step

#define OPEN_CHAIN(c)                                                                  \
  const int id = get_group_id(0) % layout->chains;                                     \
  const Chain chain = {layout, plan,   places, states + (long)id * layout->state_size, \
                       points, totals, step,   id};                                    \
  const Chain* c = &chain

// Copies of such a function in each caller, or of a short loop's body, would take a driver many
// seconds to compile.
#define OUT_OF_LINE static __attribute__((noinline))
#define FEW(i, first, end) _Pragma("unroll 1") for (int i = (first); i < (end); ++i)

#define SCALARS(c) ((global ChainScalars*)(c)->state)
#define STATE(c, array) ((c)->state + (c)->is->array)
#define IS_FIRST (get_local_id(0) == 0)
#define SHARED_OUT(i, first, end) for (int i = (first) + get_local_id(0); i < (end); i += GROUP)

// Among the work-items of one chain.
static inline int item_of(const Chain* c) {
  return get_group_id(0) / c->is->chains * GROUP + get_local_id(0);
}

static inline void wait_for_group(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// Every work-item calls it, and gets the sum.
static inline double group_sum(double value, local double* shared) {
  const int item = get_local_id(0);
  shared[item] = value;
  wait_for_group();
  for (int half_run = GROUP / 2; half_run > 0; half_run /= 2) {
    if (item < half_run) shared[item] += shared[item + half_run];
    wait_for_group();
  }
  const double sum = shared[0];
  wait_for_group();
  return sum;
}

// Of a coefficient among the points or the totals.
static inline long coefficient_place(const Chain* c, int j) {
  return ((long)(c->id / 4) * c->is->coefficients + j) * 4 + c->id % 4;
}

// Of what follows the coefficients, where each batch has `count`.
static inline long later_place(const Chain* c, int count, int j) {
  return ((long)((c->is->chains + 3) / 4) * c->is->coefficients + c->id / 4 * count + j) * 4 +
         c->id % 4;
}

static inline double coefficient_slope(const Chain* c, int j) {
  return sum_value(c->totals[coefficient_place(c, j)]);
}

static inline double tally(const Chain* c, int j) {
  return sum_value(c->totals[later_place(c, AUXILIARIES + 1, j)]);
}

static inline void propose_effect(const Chain* c, int j, double value) {
  STATE(c, next)[j] = value;
  c->points[coefficient_place(c, j)] = (RowNumber)value;
}

static inline void set_effect(const Chain* c, int j, double value) {
  STATE(c, now)[j] = value;
  propose_effect(c, j, value);
}

static inline double rho_of(const Chain* c) {
  if (c->is->power == 0) return 1;
  return exp(c->is->power * (STATE(c, now)[c->is->dispersion] - c->is->log_dispersion));
}

static inline global double* precision_of(const Chain* c, int k) {
  return STATE(c, precisions) + k * POOL_CELLS;
}

// As Random::pair() in src/support/random.h, for Purpose::kBlock.
static inline double2 uniform_pair(const Chain* c, ulong index) {
  uint4 x = (uint4)((uint)index, (uint)(index >> 32), c->step.iteration, 9);
  uint2 key = (uint2)(c->step.seed, c->step.first_stream + c->id);
  for (int round = 0; round < 10; ++round) {
    x = (uint4)(mul_hi(0xCD9E8D57U, x.z) ^ x.y ^ key.x, 0xCD9E8D57U * x.z,
                mul_hi(0xD2511F53U, x.x) ^ x.w ^ key.y, 0xD2511F53U * x.x);
    key += (uint2)(0x9E3779B9U, 0xBB67AE85U);
  }
  const ulong first = (ulong)x.x << 32 | x.y;
  const ulong second = (ulong)x.z << 32 | x.w;
  return ((double2)((double)(first >> 12), (double)(second >> 12)) + 0.5) * 0x1p-52;
}

// Number i of those that RandomStream::fill_normals() gives from random number `first` on.
OUT_OF_LINE double normal_at(const Chain* c, double first, int i) {
  const double2 u = uniform_pair(c, (ulong)first + i / 2);
  return sqrt(-2 * log(u.x)) * cospi(2 * u.y - i % 2 * 0.5);
}

static inline bool passes(double uniform, double log_ratio) {
  return isfinite(log_ratio) && (log_ratio >= 0 || uniform < exp(log_ratio));
}

// These take the chain's next random number, so only its first work-item may call them.
static inline double next_uniform(const Chain* c) {
  SCALARS(c)->used += 1;
  return uniform_pair(c, (ulong)SCALARS(c)->used - 1).x;
}

static inline double next_normal(const Chain* c) {
  SCALARS(c)->used += 1;
  return normal_at(c, SCALARS(c)->used - 1, 0);
}

static inline bool decide(const Chain* c, double log_ratio) {
  const bool took = passes(next_uniform(c), log_ratio);
  SCALARS(c)->took = took;
  SCALARS(c)->accepted += took;
  SCALARS(c)->proposed += 1;
  return took;
}

// Makes `now` and `next` both the one that the chain has chosen.
static inline double settled(const Chain* c, int j) {
  const double value = SCALARS(c)->took != 0 ? STATE(c, next)[j] : STATE(c, now)[j];
  STATE(c, now)[j] = value;
  STATE(c, next)[j] = value;
  return value;
}

// For each effect.
KERNEL settle_effects(CHAIN_ARGUMENTS) {
  OPEN_CHAIN(c);
  const int e = item_of(c);
  for (int k = 0; k < layout->pools; ++k) {
    global const PoolLayout* pool = layout->pool + k;
    if ((step.pool < 0 || k == step.pool) && e < pool->levels * pool->width) {
      points[coefficient_place(c, pool->first + e)] = (RowNumber)settled(c, pool->first + e);
    }
  }
}

// For each coordinate. It ends an iteration.
KERNEL record_draw(CHAIN_ARGUMENTS) {
  OPEN_CHAIN(c);
  global double* draw = states + (long)layout->chains * layout->state_size +
                        ((long)step.slot * layout->chains + id) * (layout->dimension + DRAW_EXTRAS);
  const int j = item_of(c);
  if (j < layout->dimension) draw[j] = STATE(c, now)[j];
  if (j > 0) return;
  global ChainScalars* at = SCALARS(c);
  draw[layout->dimension] = at->rows_value + at->own_value;
  draw[layout->dimension + 1] = at->accepted / at->proposed;
  at->used = 0;
  at->accepted = 0;
  at->proposed = 0;
}
