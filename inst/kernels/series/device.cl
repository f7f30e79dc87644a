// A series on a device. See order.cl.

// Neighbouring work-items have neighbouring series, so a series' own values lie apart.
typedef struct {
  global double* values;
  int count;
  long stride;
} Series;

#define AT(series, i) (series).values[(i) * (series).stride]

static inline void exp_of_gaps(Series x, double from) {
  for (int i = 0; i < x.count; ++i) AT(x, i) = exp(from - AT(x, i));
}
