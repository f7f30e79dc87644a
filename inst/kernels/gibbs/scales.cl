// The moves of a pool's sds and correlations.

#define TRIES_PER_HYPER 5

// A work-item's share of Levels::log_marginal(), without the precision's own determinant.
static inline double share_of_marginal(global const PoolLayout* pool, global const double* numbers,
                                       global const double* precision, double rho) {
  double squares = 0;
  double product = 1;
  double logs = 0;
  SHARED_OUT(j, 0, pool->levels) {
    if (pool->width == 1) {
      const double total = rho * numbers[2 * j] + precision[0];
      squares += rho * rho * numbers[2 * j + 1] * numbers[2 * j + 1] / total;
      product *= total;
    } else {
      Level level;
      condition(&level, pool->width, numbers + j * level_size(pool), precision, rho);
      FEW(a, 0, pool->width) {
        squares += level.mean[a] * level.mean[a];
        product *= level.root[a][a] * level.root[a][a];
      }
    }
    if (product > 1e-100 && product < 1e100) continue;
    logs += log(product);
    product = 1;
  }
  return (squares - logs - log(product)) / 2;
}

// A random walk in the hyperparameters at `next`, as walk() in src/sampler/gibbs/scales.cpp. Only
// the first work-item uses these two.
typedef struct {
  double here;
  double held;
  int place;
} Walk;

// Returns the prior, with the determinant of the precision, which goes on trial. Try 0 stays put.
static inline double try_hyper(const Chain* c, global const PoolLayout* pool, int steps, int tried,
                               Walk* walk) {
  if (tried > 0) {
    const int j = (int)(next_uniform(c) * pool->hypers);
    walk->place = pool->first_hyper + j;
    walk->held = STATE(c, next)[walk->place];
    STATE(c, next)[walk->place] += c->plan[steps + j] * next_normal(c);
  }
  return hyper_prior(c, pool).x +
         pool->levels * set_precision(c, pool, precision_of(c, c->is->pools));
}

static inline void decide_hyper(const Chain* c, int tried, double there, Walk* walk) {
  if (tried == 0 || passes(next_uniform(c), there - walk->here)) {
    walk->here = there;
  } else {
    STATE(c, next)[walk->place] = walk->held;
  }
}

// With the effects integrated out of these quadratics. Every work-item calls it.
static inline void walk_collapsed(const Chain* c, global const PoolLayout* pool,
                                  global const double* numbers, double rho, int steps,
                                  local double* shared) {
  Walk walk = {0, 0, 0};
  FEW(tried, 0, TRIES_PER_HYPER * pool->hypers + 1) {
    double there = 0;
    if (IS_FIRST) there = try_hyper(c, pool, steps, tried, &walk);
    wait_for_group();
    there +=
        group_sum(share_of_marginal(pool, numbers, precision_of(c, c->is->pools), rho), shared);
    if (IS_FIRST) decide_hyper(c, tried, there, &walk);
    wait_for_group();
  }
}

// `took` says whether the hyperparameters at `next` stand.
static inline void settle_hypers(const Chain* c, int k, bool took) {
  global const PoolLayout* pool = c->is->pool + k;
  SCALARS(c)->took = took;
  FEW(h, 0, pool->hypers) settled(c, pool->first_hyper + h);
  set_precision(c, pool, precision_of(c, k));
}

// For each chain, between exact_numbers() and draw_levels().
KERNEL walk_exactly(CHAIN_ARGUMENTS) {
  local double shared[GROUP];
  OPEN_CHAIN(c);
  global const PoolLayout* pool = layout->pool + step.pool;
  const bool alone = step.inner < 0;
  walk_collapsed(c, pool, STATE(c, scratch), alone ? rho_of(c) : 1,
                 alone ? pool->collapsed_steps : layout->pool[step.inner].parent_steps, shared);
  if (!IS_FIRST) return;
  settle_hypers(c, step.pool, true);
  global ChainScalars* at = SCALARS(c);
  at->first_normal = at->used;
  at->used += (pool->levels * pool->width + 1) / 2;
  at->accepted += alone;
  at->proposed += alone;
}

// For each chain: a walk with the effects held, which stands, and then one that is a proposal.
KERNEL propose_scales(CHAIN_ARGUMENTS) {
  local double shared[GROUP];
  local double products[POOL_CELLS];
  OPEN_CHAIN(c);
  global const PoolLayout* pool = layout->pool + step.pool;
  const int width = pool->width;
  global const double* effects = STATE(c, now) + pool->first;
  global double* trial = precision_of(c, layout->pools);
  FEW(cell, 0, width * width) {
    double sum = 0;
    SHARED_OUT(j, 0, pool->levels) {
      sum += effects[j * width + cell / width] * effects[j * width + cell % width];
    }
    sum = group_sum(sum, shared);
    if (IS_FIRST) products[cell] = sum;
  }
  if (IS_FIRST) {
    Walk walk = {0, 0, 0};
    FEW(tried, 0, TRIES_PER_HYPER * pool->hypers + 1) {
      double there = try_hyper(c, pool, pool->centred_steps, tried, &walk);
      FEW(cell, 0, width * width) there -= products[cell] * trial[cell] / 2;
      decide_hyper(c, tried, there, &walk);
    }
    settle_hypers(c, step.pool, true);
  }
  wait_for_group();
  walk_collapsed(c, pool, plan + pool->numbers, rho_of(c), pool->collapsed_steps, shared);
  if (IS_FIRST) set_precision(c, pool, trial);
}

// For each level: it keeps its place in its conditional distribution.
KERNEL carry_levels(CHAIN_ARGUMENTS) {
  OPEN_LEVEL;
  global const double* numbers = plan + pool->numbers + j * level_size(pool);
  const double rho = rho_of(c);
  Level level;
  double x[MAX_POOL_WIDTH];
  condition(&level, width, numbers, precision_of(c, step.pool), rho);
  to_normals(&level, STATE(c, now) + first, x);
  condition(&level, width, numbers, precision_of(c, layout->pools), rho);
  to_effects(&level, x);
  double rise = half_form(numbers, width, STATE(c, now) + first);
  FEW(a, 0, width) {
    propose_effect(c, first + a, x[a]);
    rise += numbers[width * width + a] * (x[a] - STATE(c, now)[first + a]);
  }
  STATE(c, scratch)[j] = rho * (rise - half_form(numbers, width, STATE(c, next) + first));
}

// For each chain. The scratch has each quadratic's rise, which the walk has allowed for.
KERNEL decide_scales(CHAIN_ARGUMENTS) {
  local double shared[GROUP];
  OPEN_CHAIN(c);
  double rise = 0;
  SHARED_OUT(j, 0, layout->pool[step.pool].levels) rise += STATE(c, scratch)[j];
  rise = group_sum(rise, shared);
  if (!IS_FIRST) return;
  const bool took = decide(c, tally(c, AUXILIARIES) - SCALARS(c)->rows_value - rise);
  if (took) SCALARS(c)->rows_value = tally(c, AUXILIARIES);
  settle_hypers(c, step.pool, took);
}
