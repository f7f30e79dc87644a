// The moves of a pool's effects. src/multilevel/levels.h defines a level's I, h and R.

typedef struct {
  int width;
  double root[MAX_POOL_WIDTH][MAX_POOL_WIDTH];
  double mean[MAX_POOL_WIDTH];  // R^-1 rho h
} Level;

// Of a pool's numbers.
static inline int level_size(global const PoolLayout* pool) {
  return pool->width * (pool->width + 1);
}

// `numbers` are the level's I and h.
static inline void condition(Level* level, int width, global const double* numbers,
                             global const double* precision, double rho) {
  level->width = width;
  FEW(i, 0, width) {
    double mean = rho * numbers[width * width + i];
    FEW(j, 0, i + 1) {
      double sum = rho * numbers[i * width + j] + precision[i * width + j];
      FEW(k, 0, j) sum -= level->root[i][k] * level->root[j][k];
      level->root[i][j] = j < i ? sum / level->root[j][j] : sqrt(sum);
      if (j < i) mean -= level->root[i][j] * level->mean[j];
    }
    level->mean[i] = mean / level->root[i][i];
  }
}

static inline void to_normals(const Level* level, global const double* effects, double* normals) {
  FEW(i, 0, level->width) {
    normals[i] = -level->mean[i];
    FEW(k, i, level->width) normals[i] += level->root[k][i] * effects[k];
  }
}

// In place.
static inline void to_effects(const Level* level, double* x) {
  for (int i = level->width - 1; i >= 0; --i) {
    x[i] += level->mean[i];
    FEW(k, i + 1, level->width) x[i] -= level->root[k][i] * x[k];
    x[i] /= level->root[i][i];
  }
}

// Half of b' M b.
static inline double half_form(global const double* matrix, int width, global const double* b) {
  double sum = 0;
  FEW(cell, 0, width * width) sum += matrix[cell] * b[cell / width] * b[cell % width];
  return sum / 2;
}

// Writes the numbers of the quadratic that has the last pass's gradient at `next`.
static inline void set_pulls(const Chain* c, global const PoolLayout* pool, int j, double rho,
                             global double* numbers) {
  const int width = pool->width;
  const int first = pool->first + j * width;
  global const double* information = c->plan + pool->numbers + j * level_size(pool);
  FEW(a, 0, width) {
    double pull = coefficient_slope(c, first + a) / rho;
    FEW(b, 0, width) {
      numbers[a * width + b] = information[a * width + b];
      pull += information[a * width + b] * STATE(c, next)[first + b];
    }
    numbers[width * width + a] = pull;
  }
}

// The scratch holds each level's numbers. In a move with an accept step, this follows them.
typedef struct {
  double value;  // of the level's rows at `now`; after the accept step, its change
  double held;   // the part of the log ratio that is known before the pass; then 1 if accepted
} LevelTrial;

static inline global LevelTrial* trials(const Chain* c, global const PoolLayout* pool) {
  return (global LevelTrial*)(STATE(c, scratch) + pool->levels * level_size(pool));
}

// Of a level's rows in the last pass, from the sums of its first column's pieces.
static inline double level_value(const Chain* c, global const PoolLayout* pool, int j,
                                 global const uint* first_piece, global const RowSum* line_sums) {
  first_piece += pool->column;
  const long lines = first_piece[pool->levels * pool->width] - first_piece[0];
  double sum = 0;
  for (uint piece = first_piece[j * pool->width]; piece < first_piece[j * pool->width + 1]; ++piece)
    sum += sum_value(line_sums[(c->id / 4 * lines + piece - first_piece[0]) * 4 + c->id % 4]);
  return sum;
}

// As BlockChain::draw_level_pull(): the pull, and the random number that follows it.
static inline double2 level_pull(const Chain* c) {
  const double used = SCALARS(c)->used;
  const double share = uniform_pair(c, (ulong)used).x / 0.1;
  if (share < 1) return (double2)(share * share / 2, used + 1);
  return (double2)((1 + uniform_pair(c, (ulong)used + 1).x) / 2, used + 2);
}

#define OPEN_LEVEL                                          \
  OPEN_CHAIN(c);                                            \
  global const PoolLayout* pool = layout->pool + step.pool; \
  const int j = item_of(c);                                 \
  if (j >= pool->levels) return;                            \
  const int width = pool->width;                            \
  const int first = pool->first + j * width

// These are for each level.
KERNEL propose_levels(CHAIN_ARGUMENTS) {
  OPEN_LEVEL;
  global double* numbers = STATE(c, scratch) + j * level_size(pool);
  global const double* precision = precision_of(c, step.pool);
  const double2 pull = level_pull(c);
  const double rho = rho_of(c);
  Level level;
  double x[MAX_POOL_WIDTH];
  set_pulls(c, pool, j, rho, numbers);
  condition(&level, width, numbers, precision, rho);
  to_normals(&level, STATE(c, now) + first, x);
  double held = half_form(precision, width, STATE(c, now) + first);
  FEW(a, 0, width) {
    const double noise = normal_at(c, pull.y, j * width + a);
    x[a] = (1 - pull.x) * x[a] + noise_of(pull.x) * noise;
    held += noise * noise / 2;
  }
  to_effects(&level, x);
  FEW(a, 0, width) propose_effect(c, first + a, x[a]);
  trials(c, pool)[j].value = level_value(c, pool, j, first_piece, line_sums);
  trials(c, pool)[j].held = held;
}

KERNEL decide_levels(CHAIN_ARGUMENTS) {
  OPEN_LEVEL;
  global double* numbers = STATE(c, scratch) + j * level_size(pool);
  global const double* precision = precision_of(c, step.pool);
  global LevelTrial* trial = trials(c, pool) + j;
  const double2 pull = level_pull(c);
  const double rho = rho_of(c);
  Level level;
  double from[MAX_POOL_WIDTH];
  double back[MAX_POOL_WIDTH];
  set_pulls(c, pool, j, rho, numbers);
  condition(&level, width, numbers, precision, rho);
  to_normals(&level, STATE(c, next) + first, from);
  to_normals(&level, STATE(c, now) + first, back);
  const double change = level_value(c, pool, j, first_piece, line_sums) - trial->value;
  double log_ratio = change + trial->held - half_form(precision, width, STATE(c, next) + first);
  FEW(a, 0, width) {
    const double reverse = (back[a] - (1 - pull.x) * from[a]) / noise_of(pull.x);
    log_ratio -= reverse * reverse / 2;
  }
  const ulong number = (ulong)pull.y + (pool->levels * width + 1) / 2 + j;
  const bool took = passes(uniform_pair(c, number).x, log_ratio);
  global const double* chosen = took ? STATE(c, next) : STATE(c, now);
  FEW(a, 0, width) set_effect(c, first + a, chosen[first + a]);
  trial->value = took ? change : 0;
  trial->held = took;
}

// For each chain, after that.
KERNEL count_levels(CHAIN_ARGUMENTS) {
  local double shared[GROUP];
  OPEN_CHAIN(c);
  global const PoolLayout* pool = layout->pool + step.pool;
  double change = 0;
  double accepted = 0;
  SHARED_OUT(j, 0, pool->levels) {
    change += trials(c, pool)[j].value;
    accepted += trials(c, pool)[j].held;
  }
  change = group_sum(change, shared);
  accepted = group_sum(accepted, shared);
  if (!IS_FIRST) return;
  global ChainScalars* at = SCALARS(c);
  at->used = level_pull(c).y + (pool->levels * pool->width + 1) / 2 + pool->levels;
  at->rows_value += change;
  at->accepted += accepted / pool->levels;
  at->proposed += 1;
}

// Of an outer pool's effect, its twin's natural units in one of its own.
static inline double exchange_rate(const Chain* c, global const PoolLayout* inner, int a) {
  return c->plan[inner->scales + inner->parent_effects[a]] /
         c->plan[c->is->pool[inner->parent].scales + a];
}

// For each level: the numbers of a density in which its effects are exactly normal. That is a
// linear model's likelihood or, with `step.inner`, that pool's prior with the nested effects' sums
// held.
KERNEL exact_numbers(CHAIN_ARGUMENTS) {
  OPEN_LEVEL;
  global double* numbers = STATE(c, scratch) + j * level_size(pool);
  if (step.inner < 0) {
    set_pulls(c, pool, j, rho_of(c), numbers);
    return;
  }
  global const PoolLayout* inner = layout->pool + step.inner;
  global const int* children = places + inner->children;
  FEW(a, 0, width) {
    global const double* row =
        precision_of(c, step.inner) + inner->parent_effects[a] * inner->width;
    double pull = 0;
    for (int child = children[j]; child < children[j + 1]; ++child) {
      FEW(b, 0, inner->width)
        pull += row[b] * STATE(c, now)[inner->first + children[child] * inner->width + b];
    }
    pull *= exchange_rate(c, inner, a);
    FEW(b, 0, width) {
      numbers[a * width + b] = (children[j + 1] - children[j]) * exchange_rate(c, inner, a) *
                               exchange_rate(c, inner, b) * row[inner->parent_effects[b]];
      pull += numbers[a * width + b] * STATE(c, now)[first + b];
    }
    numbers[width * width + a] = pull;
  }
}

// For each level, from those numbers.
KERNEL draw_levels(CHAIN_ARGUMENTS) {
  OPEN_LEVEL;
  Level level;
  double x[MAX_POOL_WIDTH];
  condition(&level, width, STATE(c, scratch) + j * level_size(pool), precision_of(c, step.pool),
            step.inner < 0 ? rho_of(c) : 1);
  FEW(a, 0, width) x[a] = normal_at(c, SCALARS(c)->first_normal, j * width + a);
  to_effects(&level, x);
  for (int a = 0; step.inner >= 0 && a < width; ++a) {
    global const PoolLayout* inner = layout->pool + step.inner;
    global const int* children = places + inner->children;
    const double loss = exchange_rate(c, inner, a) * (x[a] - STATE(c, now)[first + a]);
    for (int child = children[j]; child < children[j + 1]; ++child) {
      const int twin = inner->first + children[child] * inner->width + inner->parent_effects[a];
      set_effect(c, twin, STATE(c, now)[twin] - loss);
    }
  }
  FEW(a, 0, width) set_effect(c, first + a, x[a]);
}
