// The Langevin steps in the head and in the auxiliary parameters.

// Each has room for all the head's directions, and for the auxiliary parameters.
#define VECTOR(c, which) (STATE(c, vectors) + (which) * (directions(c) + AUXILIARIES))
#define WHITENED(c) VECTOR(c, 0)
#define STEP(c) VECTOR(c, 1)
#define ROOTS(c) VECTOR(c, 2)  // 1 over the factor's diagonal; 0 for a direction that others span

static inline int directions(const Chain* c) { return c->is->head * (c->is->pools + 1); }
static inline double noise_of(double pull) { return sqrt(pull * (2 - pull)); }

// From the first `count` whitened slopes to the step. `roots` says which are used.
static inline void start_langevin(const Chain* c, int count, global const double* roots,
                                  double value) {
  global ChainScalars* at = SCALARS(c);
  const double share = next_uniform(c) / (c->is->linear ? 0.1 : 0.3);
  const double pull = fmin(share * share, 1.0);
  global double* steps = STEP(c);
  global const double* whitened = WHITENED(c);
  double log_ratio = -value;
  for (int j = 0; j < count; ++j) {
    const double noise = roots[j] != 0 ? steps[j] : 0;
    steps[j] = pull * whitened[j] + noise_of(pull) * noise;
    log_ratio += noise * noise / 2;
  }
  at->pull = pull;
  at->log_ratio = log_ratio;
  at->used += (count + 1) / 2;
}

// Every work-item calls it, before that.
static inline void draw_noise(const Chain* c, int count) {
  SHARED_OUT(j, 0, count) STEP(c)[j] = normal_at(c, SCALARS(c)->used + 1, j);
  wait_for_group();
}

// The density at `next` is the pass's value, `own_value` and `rest`.
static inline void end_langevin(const Chain* c, int count, double own_value, double rest) {
  global ChainScalars* at = SCALARS(c);
  double squares = 0;
  for (int j = 0; j < count; ++j) {
    const double back = STEP(c)[j] + at->pull * WHITENED(c)[j];
    squares += back * back;
  }
  const double log_ratio = at->log_ratio + (tally(c, AUXILIARIES) + own_value + rest) -
                           squares / (2 * at->pull * (2 - at->pull));
  if (decide(c, log_ratio)) {
    at->rows_value = tally(c, AUXILIARIES);
    at->own_value = own_value;
    for (int i = 0; i < c->is->own; ++i)
      STATE(c, gradients)[i] = STATE(c, gradients)[c->is->own + i];
  }
  settle_own(c);
}

// With a work-group for each of a chain's `pool_sums`. For each pool, those are the posterior's
// slope at `next` along each direction, and then the log prior of the effects.
KERNEL sum_pools(CHAIN_ARGUMENTS) {
  local double shared[GROUP];
  OPEN_CHAIN(c);
  const int which = get_group_id(0) / layout->chains;
  const int k = which / (layout->head + 1);
  const int h = which % (layout->head + 1);
  global const PoolLayout* pool = layout->pool + k;
  global const double* effects = STATE(c, next) + pool->first;
  const int size = pool->levels * pool->width;
  double sum = 0;
  SHARED_OUT(e, 0, size) {
    const int a = e % pool->width;
    double pull = 0;
    for (int b = 0; b < pool->width; ++b)
      pull += precision_of(c, k)[a * pool->width + b] * effects[e - a + b];
    sum += h < layout->head
               ? plan[pool->follow + h * size + e] * (pull - coefficient_slope(c, pool->first + e))
               : -pull * effects[e] / 2;
  }
  sum = group_sum(sum, shared);
  if (IS_FIRST) STATE(c, pool_sums)[which] = sum;
}

static inline double effects_log_prior(const Chain* c) {
  double sum = 0;
  for (int k = 1; k <= c->is->pools; ++k) sum += STATE(c, pool_sums)[k * (c->is->head + 1) - 1];
  return sum;
}

// An entry of head_curvature() in src/sampler/gibbs/plan.cpp.
static inline double head_curvature(const Chain* c, double rho, int i, int j) {
  const int head = c->is->head;
  double entry = rho * c->plan[c->is->head_curvature + j * directions(c) + i];
  if (i < head || i / head != j / head) return entry;
  global const PoolLayout* pool = c->is->pool + i / head - 1;
  for (int cell = 0; cell < pool->width * pool->width; ++cell) {
    entry += precision_of(c, i / head - 1)[cell] *
             c->plan[pool->forms + (cell * head + j % head) * head + i % head];
  }
  return entry;
}

// Every work-item calls these three, and `shared` has room for the directions. The first is
// Cholesky's method, a column at a time.
static inline void factor_head(const Chain* c, local double* shared) {
  const int n = directions(c);
  const double rho = rho_of(c);
  global double* lower = STATE(c, factor);
  SHARED_OUT(cell, 0, n * n) {
    if (cell % n >= cell / n) lower[cell] = head_curvature(c, rho, cell % n, cell / n);
  }
  wait_for_group();
  for (int j = 0; j < n; ++j) {
    const double least = c->is->head_tolerance * fabs(lower[j * n + j]);
    SHARED_OUT(i, j, n) {
      double sum = lower[j * n + i];
      for (int k = 0; k < j; ++k) sum -= lower[k * n + j] * lower[k * n + i];
      shared[i] = sum;
    }
    wait_for_group();
    const double inverse = isfinite(shared[j]) && shared[j] > least ? rsqrt(shared[j]) : 0;
    SHARED_OUT(i, j + 1, n) lower[j * n + i] = inverse != 0 ? shared[i] * inverse : 0;
    if (IS_FIRST) ROOTS(c)[j] = inverse;
    wait_for_group();
  }
}

// From `shared`, which it overwrites, to WHITENED.
static inline void solve_head(const Chain* c, bool transposed, local double* shared) {
  const int n = directions(c);
  global const double* roots = ROOTS(c);
  global const double* lower = STATE(c, factor);
  wait_for_group();
  for (int done = 0; done < n; ++done) {
    const int j = transposed ? n - 1 - done : done;
    const double solved = roots[j] != 0 ? shared[j] * roots[j] : 0;
    SHARED_OUT(i, transposed ? 0 : j + 1, transposed ? j : n) {
      shared[i] -= solved * lower[transposed ? i * n + j : j * n + i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  SHARED_OUT(j, 0, n) WHITENED(c)[j] = roots[j] != 0 ? shared[j] * roots[j] : 0;
  wait_for_group();
}

static inline void whiten_head_slopes(const Chain* c, global const double* gradient,
                                      local double* shared) {
  const int head = c->is->head;
  SHARED_OUT(j, 0, directions(c)) {
    shared[j] = j < head ? gradient[j] : STATE(c, pool_sums)[j - head + (j - head) / head];
  }
  solve_head(c, false, shared);
}

// For each chain. It leaves the amount of each direction in WHITENED.
KERNEL propose_head(CHAIN_ARGUMENTS) {
  local double shared[MAX_DIRECTIONS];
  OPEN_CHAIN(c);
  factor_head(c, shared);
  whiten_head_slopes(c, STATE(c, gradients), shared);
  draw_noise(c, directions(c));
  if (IS_FIRST) {
    start_langevin(c, directions(c), ROOTS(c),
                   SCALARS(c)->rows_value + SCALARS(c)->own_value + effects_log_prior(c));
  }
  wait_for_group();
  SHARED_OUT(j, 0, directions(c)) shared[j] = STEP(c)[j];
  solve_head(c, true, shared);
  if (!IS_FIRST) return;
  for (int h = 0; h < layout->head; ++h) STATE(c, next)[OWN(c)[h].place] += WHITENED(c)[h];
  publish_own(c);
}

// For each effect.
KERNEL follow_head(CHAIN_ARGUMENTS) {
  OPEN_CHAIN(c);
  const int e = item_of(c);
  for (int k = 0; k < layout->pools; ++k) {
    global const PoolLayout* pool = layout->pool + k;
    const int size = pool->levels * pool->width;
    if (e >= size) continue;
    double effect = STATE(c, now)[pool->first + e];
    for (int h = 0; h < layout->head; ++h)
      effect -= WHITENED(c)[(k + 1) * layout->head + h] * plan[pool->follow + h * size + e];
    propose_effect(c, pool->first + e, effect);
  }
}

// The rest are for each chain.
KERNEL decide_head(CHAIN_ARGUMENTS) {
  local double shared[MAX_DIRECTIONS];
  OPEN_CHAIN(c);
  global double* gradient = STATE(c, gradients) + layout->own;
  const double value = own_terms(c, gradient);
  whiten_head_slopes(c, gradient, shared);
  if (IS_FIRST) end_langevin(c, directions(c), value, effects_log_prior(c));
}

// Returns the hyperparameters' log prior, which sigma may enter.
static inline double whiten_auxiliary_slopes(const Chain* c, global const double* gradient) {
  double2 prior = 0;
  for (int k = 0; k < c->is->pools; ++k) prior += hyper_prior(c, c->is->pool + k);
  for (int a = 0; a < c->is->own - c->is->head; ++a) {
    const bool is_sigma = c->is->power < 0 && OWN(c)[c->is->head + a].place == c->is->dispersion;
    WHITENED(c)
    [a] = (gradient[c->is->head + a] + (is_sigma ? prior.y : 0)) /
          sqrt(c->plan[c->is->auxiliary_curvature + a]);
  }
  return prior.x;
}

KERNEL propose_auxiliaries(CHAIN_ARGUMENTS) {
  OPEN_CHAIN(c);
  const int count = layout->own - layout->head;
  global const double* curvature = plan + layout->auxiliary_curvature;
  draw_noise(c, count);
  if (!IS_FIRST) return;
  const double prior = whiten_auxiliary_slopes(c, STATE(c, gradients));
  start_langevin(c, count, curvature, SCALARS(c)->rows_value + SCALARS(c)->own_value + prior);
  for (int a = 0; a < count; ++a)
    STATE(c, next)[OWN(c)[layout->head + a].place] += STEP(c)[a] / sqrt(curvature[a]);
  publish_own(c);
}

KERNEL decide_auxiliaries(CHAIN_ARGUMENTS) {
  OPEN_CHAIN(c);
  global double* gradient = STATE(c, gradients) + layout->own;
  const double value = own_terms(c, gradient);
  if (IS_FIRST)
    end_langevin(c, layout->own - layout->head, value, whiten_auxiliary_slopes(c, gradient));
}
