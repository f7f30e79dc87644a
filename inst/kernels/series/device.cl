// A series on a device. See order.cl.

// Neighbouring work-items have neighbouring series, so a series' own values lie apart.
typedef struct {
  global real* values;
  int count;
  long stride;
} Series;

#define AT(series, i) (series).values[(i) * (series).stride]

// With many rows, a row's importance ratios are all near 1, and a float could not tell them apart.
#define RATIO_ORIGIN SINGLE

static inline void exp_of_gaps(Series x, real from) {
  for (int i = 0; i < x.count; ++i)
    AT(x, i) = SINGLE ? expm1(from - AT(x, i)) : exp(from - AT(x, i));
}
