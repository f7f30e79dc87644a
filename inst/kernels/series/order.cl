// Putting a series in order, in place. No value may be NaN.
//
// A series is one row's value under every draw. This folder is both OpenCL C and C++, with a
// scalar `real`, and one work-item or thread has a series to itself. Whoever includes it defines:
//   Series                     with its `count`
//   AT(series, i)              value i, which can be assigned to
//   exp_of_gaps(series, from)  replaces each value with exp(from - value) - RATIO_ORIGIN

#define PIVOT_SAMPLE 15

static inline void swap_values(Series x, int i, int j) {
  const real held = AT(x, i);
  AT(x, i) = AT(x, j);
  AT(x, j) = held;
}

// Shell's sort, which needs no stack.
static inline void sort_range(Series x, int low, int high) {
  int gap = 1;
  while (gap < (high - low) / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (int i = low + gap; i < high; ++i) {
      const real value = AT(x, i);
      int j = i;
      for (; j >= low + gap && AT(x, j - gap) > value; j -= gap) AT(x, j) = AT(x, j - gap);
      AT(x, j) = value;
    }
  }
}

// Moves the values under `bound` to the front, and returns where they end.
static inline int partition_range(Series x, int low, int high, real bound, bool with_ties) {
  int end = low;
  for (int i = low; i < high; ++i) {
    const real value = AT(x, i);
    AT(x, i) = AT(x, end);
    AT(x, end) = value;
    end += (with_ties ? value <= bound : value < bound) ? 1 : 0;
  }
  return end;
}

// A little nearer the middle than `rank`, so that the part that holds the rank is the small one.
static inline real pick_pivot(Series x, int low, int high, int rank) {
  const int stride = (high - low) / PIVOT_SAMPLE;
  for (int i = 1; i < PIVOT_SAMPLE; ++i) swap_values(x, low + i, low + i * stride);
  sort_range(x, low, low + PIVOT_SAMPLE);
  const int place = (int)(PIVOT_SAMPLE * (real)(rank - low) / (real)(high - low));
  const int middle = PIVOT_SAMPLE / 2;
  return AT(x, low + place + (place < middle ? 1 : 0) - (place > middle ? 1 : 0));
}

// Puts the value of this rank, from 0, in its place, with none larger before it and none smaller
// after. That must hold of `low` already. Returns the value of the next rank, or infinity.
static inline real place_rank(Series x, int low, int rank) {
  int high = x.count;
  real next = REAL(INFINITY);
  bool tied = false;
  while (!tied && high - low > 2 * PIVOT_SAMPLE) {
    const real pivot = pick_pivot(x, low, high, rank);
    int end = partition_range(x, low, high, pivot, false);
    if (end == low) {
      end = partition_range(x, low, high, pivot, true);
      tied = rank < end;
    }
    if (rank >= end) {
      low = end;
    } else if (!tied) {
      high = end;
      next = pivot;
    }
  }
  if (!tied) sort_range(x, low, high);
  for (int i = rank + 1; i < high; ++i) next = AT(x, i) < next ? AT(x, i) : next;
  return next;
}
