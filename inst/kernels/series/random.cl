// Random numbers for the families' outcomes. A row has a stream of its own, so that its outcomes
// depend on the seed and its place alone. Whoever includes this defines `ulong`, of 64 bits.

typedef struct {  // NOLINT(modernize-use-using): this is C too
  ulong state;
} Stream;

// Past this, a count's distribution is normal to within the rounding of a double.
#define NORMAL_COUNT 1e15

// Up to this mean, a count is found by adding up its probabilities.
#define SMALL_COUNT 30

// SplitMix64 (Steele, Lea and Flood 2014).
static inline ulong next_bits(Stream* stream) {
  ulong z = stream->state += 0x9E3779B97F4A7C15UL;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9UL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBUL;
  return z ^ (z >> 31);
}

static inline Stream stream_of(ulong seed, ulong row) {
  Stream stream = {seed};
  stream.state = next_bits(&stream) + row;
  stream.state = next_bits(&stream);
  return stream;
}

// In the open interval (0, 1).
static inline double random_uniform(Stream* stream) {
  return ((double)(next_bits(stream) >> 12) + 0.5) * 0x1p-52;
}

// Marsaglia's polar method.
static inline double random_normal(Stream* stream) {
  for (;;) {
    const double u = 2 * random_uniform(stream) - 1;
    const double v = 2 * random_uniform(stream) - 1;
    const double square = u * u + v * v;
    if (square < 1) return u * sqrt(-2 * log(square) / square);
  }
}

// Marsaglia and Tsang (2000), for a shape from 1 up.
static inline double random_large_gamma(Stream* stream, double shape) {
  if (!isfinite(shape)) return shape;
  const double d = shape - 1.0 / 3;
  const double c = 1 / sqrt(9 * d);
  for (;;) {
    const double z = random_normal(stream);
    const double root = 1 + c * z;
    const double v = root * root * root;
    const double u = random_uniform(stream);
    if (v > 0 && (u < 1 - 0.0331 * z * z * z * z || log(u) < z * z / 2 + d * (1 - v + log(v)))) {
      return d * v;
    }
  }
}

// A smaller shape's draw is a draw at the shape plus 1, times exp() of this.
static inline double log_gamma_factor(Stream* stream, double shape) {
  return shape < 1 ? log(random_uniform(stream)) / shape : 0;
}

static inline double random_gamma(Stream* stream, double shape) {
  if (shape >= 1) return random_large_gamma(stream, shape);
  const double factor = exp(log_gamma_factor(stream, shape));
  return factor * random_large_gamma(stream, shape + 1);
}

// The small factors meet as logarithms, since both may underflow.
static inline double random_beta(Stream* stream, double a, double b) {
  const double log_a = log_gamma_factor(stream, a);
  const double log_b = log_gamma_factor(stream, b);
  const double x = random_large_gamma(stream, a < 1 ? a + 1 : a);
  const double y = random_large_gamma(stream, b < 1 ? b + 1 : b);
  return x / (x + y * exp(log_b - log_a));
}

// The uniform of some rank among n is a beta variable, and settles all those on one side of it.
static inline double random_binomial(Stream* stream, double n, double p) {
  if (!(p >= 0 && p <= 1)) return (double)NAN;
  if (n == 1) return random_uniform(stream) < p ? 1 : 0;
  if (n * p * (1 - p) > NORMAL_COUNT) {
    return rint(n * p + sqrt(n * p * (1 - p)) * random_normal(stream));
  }
  double count = 0;
  double sign = 1;  // -1 while failures are counted
  for (;;) {
    if (p > 0.5) {
      count += sign * n;
      sign = -sign;
      p = 1 - p;
    }
    if (n * p <= SMALL_COUNT) break;
    const double rank = floor(n * p);
    const double split = random_beta(stream, rank, n + 1 - rank);
    count += split <= p ? sign * rank : 0;
    n = split <= p ? n - rank : rank - 1;
    p = split <= p ? (p - split) / (1 - split) : p / split;
  }
  double left = random_uniform(stream);
  double mass = exp(n * log1p(-p));
  int k = 0;
  for (; left > mass && mass > 0 && k < n; ++k) {
    left -= mass;
    mass *= (n - k) / (k + 1) * (p / (1 - p));
  }
  return count + sign * k;
}

// Likewise, the time of some event of a Poisson process is a gamma variable.
static inline double random_poisson(Stream* stream, double mean) {
  if (!(mean >= 0)) return (double)NAN;
  if (mean > NORMAL_COUNT) return rint(mean * (1 + random_normal(stream) / sqrt(mean)));
  double count = 0;
  while (mean > SMALL_COUNT) {
    const double rank = floor(mean);
    const double time = random_large_gamma(stream, rank);
    if (time > mean) return count + random_binomial(stream, rank - 1, mean / time);
    count += rank;
    mean -= time;
  }
  double left = random_uniform(stream);
  double mass = exp(-mean);
  int k = 0;
  for (; left > mass && mass > 0; ++k) {
    left -= mass;
    mass *= mean / (k + 1);
  }
  return count + k;
}

// NaN at a negative mean.
static inline double random_gamma_with_mean(Stream* stream, double mean, double shape) {
  return mean >= 0 ? mean * (random_gamma(stream, shape) / shape) : (double)NAN;
}

// A level's number, from 1.
static inline double random_level(Stream* stream, Series probabilities) {
  double left = random_uniform(stream);
  int level = 0;
  for (; level + 1 < probabilities.count && left > AT(probabilities, level); ++level) {
    left -= AT(probabilities, level);
  }
  return isnan(AT(probabilities, level)) ? (double)NAN : level + 1;
}
