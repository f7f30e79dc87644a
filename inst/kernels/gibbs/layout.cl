// Where the block sampler's kernels find a model, its plan and its chains. This is C++ too.
//
// There are three arrays: `plan` and `places`, which never change, and each chain's `state`. A
// field that is an array's name below says where that starts in one of them.

// The most effects of a level, and the most pools, that the kernels take.
#define MAX_POOL_WIDTH 6
#define MAX_POOLS 16

// Of the head, with each pool's that follow it. Each sweep factors their curvature.
#define MAX_DIRECTIONS 600

// NOLINTBEGIN(modernize-use-using): this is C too

// As Pool and PoolPlan.
typedef struct {
  int first;
  int column;  // the first effect's, in its linear predictor
  int levels;
  int width;
  int first_hyper;
  int hypers;
  int terms;
  int term_widths[MAX_POOL_WIDTH];
  int is_joint[MAX_POOL_WIDTH];
  int parent;  // with which it exchanges its effects, or -1
  int parent_effects[MAX_POOL_WIDTH];

  // In `plan`. A prior is its distribution, location, rate and shape.
  int priors;  // one for each effect
  int scales;
  int numbers;
  int follow;
  int forms;
  int collapsed_steps;
  int centred_steps;
  int parent_steps;

  int children;  // in `places`: where each of the parent's levels' lists starts, then the lists
} PoolLayout;

// The own parameters are the head, and then the other auxiliary parameters.
typedef struct {
  double power;  // as in Hierarchy
  double log_dispersion;
  double weight;  // of all rows
  double head_tolerance;
  int chains;
  int dimension;
  int coefficients;
  int own;
  int head;
  int linear;
  int dispersion;
  int table_size;
  int pools;

  // In `plan`. `table` is the responses of the family's tabulated terms, and then their weights.
  int priors;
  int head_curvature;
  int auxiliary_curvature;
  int table;

  // In a chain's `state`, after its ChainScalars.
  int now;
  int next;
  int natural;     // the own parameters at `next`
  int gradients;   // in those, at `now` and then at `next`
  int precisions;  // each pool's at `now`, and then one that is on trial
  int pool_sums;   // see head.cl
  int factor;
  int vectors;
  int scratch;
  int state_size;

  PoolLayout pool[MAX_POOLS];
} ChainLayout;

// `places` starts with one for each own parameter. Its prior is on its value plus a linear form in
// `count` other own parameters.
typedef struct {
  int place;  // in a point
  int first;
  int count;
  int form;  // in `plan`
} OwnParameter;

typedef struct {
  double used;  // random numbers, in this iteration
  double accepted;
  double proposed;
  double took;        // 1 if the last proposal was accepted
  double rows_value;  // the log likelihood that a pass gives, at `now`
  double own_value;   // the rest of it, and the own parameters' priors
  double pull;
  double log_ratio;
  double first_normal;  // the random number at which draw_levels() starts
} ChainScalars;

// What a launch is told.
typedef struct {
  unsigned int seed;
  unsigned int first_stream;
  unsigned int iteration;
  int pool;   // or -1 for all
  int inner;  // the pool that exchanges its effects with that one, or -1
  int slot;   // of the draw that is recorded
} ChainStep;

// NOLINTEND(modernize-use-using)

#define POOL_CELLS (MAX_POOL_WIDTH * MAX_POOL_WIDTH)

// The draws follow all chains' states, as [slot][chain]: a point, its value and the acceptance
// rate.
#define DRAW_EXTRAS 2
