// The loops behind FamilyKernels. Included inside an instruction set's namespace, after `kLanes`
// is defined, with <cstdint> and native/kernels.h included outside it.

// Each needs those before it.
// clang-format off
#include "native/simd.h"
#include "native/simd_math.h"
#include "row_terms.cl"
#include "families/index.h"
// clang-format on

// Everything that the function calls is inlined, so that bundles stay in registers.
#define FLAT __attribute__((flatten))

constexpr size_t kVectors = kTileRows / kLanes;  // in one column of a tile
using TileColumn = Doubles[kVectors];

static inline const TileColumn* tile_at(const Chunk& chunk, size_t index) {
  return reinterpret_cast<const TileColumn*>(chunk.tiles + index * chunk.tile_size());
}

// Asks for the next tile in small strides. Every loop over this tile takes its share of the steps,
// so memory works all the while: asking in any one loop alone made a pass a third slower.
struct Prefetcher {
  const char* next;
  size_t stride;  // in bytes

  void step() {
    __builtin_prefetch(next);
    next += stride;
  }
};

constexpr size_t kStepsPerBundle = 2 * kBundle;

static inline Prefetcher prefetcher(const Chunk& chunk, size_t tile, size_t steps) {
  const bool last = tile + 1 == chunk.tile_count();
  return {reinterpret_cast<const char*>(tile_at(chunk, last ? tile : tile + 1)),
          last ? 0 : chunk.tile_size() * sizeof(double) / steps};
}

// Steps in multiply() or multiply_transposed(), for this many columns.
static inline size_t product_steps(size_t columns) { return (columns + 1) * kVectors / 2; }

// eta[p] = X points[p], two vectors of rows at a time: eight sums keep two FMA units busy.
template <size_t Count>
static inline void multiply(const TileColumn* x, size_t columns, const double* points,
                            TileColumn* eta, Prefetcher& ahead) {
  for (size_t v = 0; v < kVectors; v += 2) {
    Doubles sums[Count][2] = {};
    for (size_t j = 0; j < columns; ++j) {
      ahead.step();
      UNROLLED for (size_t p = 0; p < Count; ++p) {
        const Doubles coefficient = splat(points[p * columns + j]);
        sums[p][0] += x[j][v] * coefficient;
        sums[p][1] += x[j][v + 1] * coefficient;
      }
    }
    UNROLLED for (size_t p = 0; p < Count; ++p) {
      eta[p][v] = sums[p][0];
      eta[p][v + 1] = sums[p][1];
    }
  }
}

// sums[j][p] += x[j] * r[p] for `Width` columns, lane by lane.
template <size_t Count, size_t Width>
static inline void add_products(const TileColumn* x, const TileColumn* r, Doubles* sums,
                                Prefetcher& ahead) {
  Doubles held[Width * Count];
  UNROLLED for (size_t i = 0; i < Width * Count; ++i) held[i] = sums[i];
  for (size_t v = 0; v < kVectors; ++v) {
    ahead.step();
    UNROLLED for (size_t j = 0; j < Width; ++j) {
      UNROLLED for (size_t p = 0; p < Count; ++p) held[j * Count + p] += x[j][v] * r[p][v];
    }
  }
  UNROLLED for (size_t i = 0; i < Width * Count; ++i) sums[i] = held[i];
}

// sums += X' r for the columns from `first` on.
template <size_t Count>
static inline void multiply_transposed(const Chunk& chunk, size_t tile, size_t first,
                                       const TileColumn* r, Doubles* sums, Prefetcher ahead) {
  const TileColumn* x = tile_at(chunk, tile);
  size_t j = first;
  for (; j + 2 <= chunk.columns; j += 2) add_products<Count, 2>(x + j, r, sums + j * Count, ahead);
  if (j < chunk.columns) add_products<Count, 1>(x + j, r, sums + j * Count, ahead);
}

// The weights of a tile, zero for its padding.
static inline void load_weights(const Chunk& chunk, size_t tile, Doubles* weights) {
  for (size_t v = 0; v < kVectors; ++v) {
    weights[v] = chunk.weighted ? tile_at(chunk, tile)[chunk.columns + 1][v] : splat(1);
  }
  for (size_t row = chunk.rows - tile * kTileRows; row < kTileRows; ++row) {
    weights[row / kLanes][row % kLanes] = 0;
  }
}

// Turns linear predictors into slopes, in place, and adds to the log likelihood.
template <class Family>
FLAT static void add_rows(const Doubles* y, Doubles* eta, real& value, real& excess,
                          Prefetcher& ahead) {
  for (size_t v = 0; v < kVectors; v += kBundle) {
    const RowTerms terms = Family::row_terms(load(y + v), load(eta + v));
    value = value + terms.value;
    excess = combine_excess(excess, terms.excess);
    store(terms.slope, eta + v);
    UNROLLED for (size_t i = 0; i < kStepsPerBundle; ++i) ahead.step();
  }
}

template <class Family>
FLAT static void add_weighted_rows(const Doubles* y, const Doubles* weights, Doubles* eta,
                                   real& value, Prefetcher& ahead) {
  for (size_t v = 0; v < kVectors; v += kBundle) {
    const RowTerms terms = Family::row_terms(load(y + v), load(eta + v));
    value = value + load(weights + v) * (terms.value - log1p(terms.excess));
    store(load(weights + v) * terms.slope, eta + v);
    UNROLLED for (size_t i = 0; i < kStepsPerBundle; ++i) ahead.step();
  }
}

template <class Family>
FLAT static void scale_by_curvature(const Doubles* y, const Doubles* eta, Doubles* weights) {
  for (size_t v = 0; v < kVectors; v += kBundle) {
    store(load(weights + v) * Family::row_terms(load(y + v), load(eta + v)).curvature, weights + v);
  }
}

FLAT static void settle_excess(real& value, real& excess) {
  value = value - log1p(excess);
  excess = 0;
}

template <class Family, size_t Count>
static void sweep_points(const Chunk& chunk, const double* points, bool with_gradient,
                         Doubles* sums, double* out) {
  // A lane's excess stays under 2^512 for this many tiles.
  constexpr size_t kTilesPerLog = 512 * kBundle / kVectors;
  const size_t columns = chunk.columns;
  for (size_t i = 0; i < columns * Count; ++i) sums[i] = Doubles{};
  real value[Count] = {};
  real excess[Count] = {};
  TileColumn eta[Count];
  TileColumn weights;
  const size_t steps = product_steps(columns) * (with_gradient ? 2 : 1) +
                       Count * kVectors / kBundle * kStepsPerBundle;

  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
    const TileColumn* x = tile_at(chunk, tile);
    Prefetcher ahead = prefetcher(chunk, tile, steps);
    multiply<Count>(x, columns, points, eta, ahead);
    if (chunk.weighted || (tile + 1) * kTileRows > chunk.rows) {
      load_weights(chunk, tile, weights);
      for (size_t p = 0; p < Count; ++p) {
        add_weighted_rows<Family>(x[columns], weights, eta[p], value[p], ahead);
      }
    } else {
      for (size_t p = 0; p < Count; ++p)
        add_rows<Family>(x[columns], eta[p], value[p], excess[p], ahead);
    }
    if ((tile + 1) % kTilesPerLog == 0 || tile + 1 == chunk.tile_count()) {
      for (size_t p = 0; p < Count; ++p) settle_excess(value[p], excess[p]);
    }
    if (with_gradient) multiply_transposed<Count>(chunk, tile, 0, eta, sums, ahead);
  }

  for (size_t p = 0; p < Count; ++p) {
    for (size_t j = 0; with_gradient && j < columns; ++j) *out++ = sum_lanes(sums[j * Count + p]);
    *out++ = sum_lanes(value[p]);
  }
}

template <class Family>
static void sweep(const Chunk& chunk, const double* points, size_t count, bool with_gradient,
                  Line* scratch, double* out) {
  static constexpr decltype(&sweep_points<Family, 1>) kByCount[kPointsAtOnce] = {
      sweep_points<Family, 1>, sweep_points<Family, 2>, sweep_points<Family, 3>,
      sweep_points<Family, 4>};
  kByCount[count - 1](chunk, points, with_gradient, reinterpret_cast<Doubles*>(scratch), out);
}

// Four columns of X' diag(h) X are X' r with r = h x: the gradient's loop does them.
template <class Family>
static void curvature(const Chunk& chunk, const double* point, size_t first, size_t end,
                      Line* scratch, double* matrix) {
  const size_t columns = chunk.columns;
  auto* sums = reinterpret_cast<Doubles*>(scratch);
  auto* h = reinterpret_cast<TileColumn*>(sums + columns * kPointsAtOnce);
  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
    const TileColumn* x = tile_at(chunk, tile);
    TileColumn eta[1];
    Prefetcher ahead = prefetcher(chunk, tile, product_steps(columns));
    multiply<1>(x, columns, point, eta, ahead);
    load_weights(chunk, tile, h[tile]);
    scale_by_curvature<Family>(x[columns], eta[0], h[tile]);
  }

  for (size_t j = first; j < end; j += kPointsAtOnce) {
    const size_t width = end - j < kPointsAtOnce ? end - j : kPointsAtOnce;
    for (size_t i = j * kPointsAtOnce; i < columns * kPointsAtOnce; ++i) sums[i] = Doubles{};
    TileColumn r[kPointsAtOnce] = {};
    for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
      for (size_t p = 0; p < width; ++p) {
        const Doubles* x = tile_at(chunk, tile)[j + p];
        for (size_t v = 0; v < kVectors; ++v) r[p][v] = h[tile][v] * x[v];
      }
      Prefetcher ahead = prefetcher(chunk, tile, product_steps(columns));
      ahead.next += ahead.stride * (j * kVectors / 2);  // past the columns that are not read
      multiply_transposed<kPointsAtOnce>(chunk, tile, j, r, sums, ahead);
    }
    for (size_t p = 0; p < width; ++p) {
      for (size_t i = j + p; i < columns; ++i) {
        matrix[(j + p) * columns + i] += sum_lanes(sums[i * kPointsAtOnce + p]);
      }
    }
  }
}

static FamilyKernels kernels(const std::string& family) {
#define MATCH(name) \
  if (family == #name) return {sweep<name>, curvature<name>};
  BAYESGPU_FAMILIES(MATCH)
#undef MATCH
  return {nullptr, nullptr};
}

static double compute(MathFunction function, double x) {
  return (function == MathFunction::kExp ? exp(x) : log1p(x)).part[kBundle - 1][kLanes - 1];
}
