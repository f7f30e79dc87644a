// The loops behind FamilyKernels. Included inside an instruction set's namespace, after `kLanes`
// is defined, with <cstdint> and native/kernels.h included outside it.

#include "native/simd.h"
// The families are written against the types above.
#include "row_terms.cl"
// And against RowTerms.
#include "families/index.h"

// R builds at -O2, which would keep small arrays of accumulators in memory.
#define UNROLLED _Pragma("GCC unroll 8")

constexpr size_t kVectors = kTileRows / kLanes;  // in one column of a tile
using TileColumn = real[kVectors];

static inline const TileColumn* tile_at(const Chunk& chunk, size_t index) {
  return reinterpret_cast<const TileColumn*>(chunk.tiles + index * chunk.tile_size());
}

// eta[p] = X points[p], two vectors of rows at a time: eight sums keep two FMA units busy.
template <size_t Count>
static inline void multiply(const TileColumn* x, size_t columns, const double* points,
                            TileColumn* eta) {
  for (size_t v = 0; v < kVectors; v += 2) {
    real sums[Count][2] = {};
    for (size_t j = 0; j < columns; ++j) {
      UNROLLED for (size_t p = 0; p < Count; ++p) {
        const real coefficient = splat(points[p * columns + j]);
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

// sums[j][p] += x[j] * r[p] for `Width` columns, lane by lane. The tile is in cache by now, so
// this is also the time to ask for the same columns of the next, `ahead` columns on.
template <size_t Count, size_t Width>
static inline void add_products(const TileColumn* x, size_t ahead, const TileColumn* r,
                                real* sums) {
  real held[Width * Count];
  UNROLLED for (size_t i = 0; i < Width * Count; ++i) held[i] = sums[i];
  const Line* next = reinterpret_cast<const Line*>(x + ahead);
  for (size_t v = 0; v < kVectors; ++v) {
    UNROLLED for (size_t j = 0; j < Width; ++j) {
      __builtin_prefetch(next + (j * kVectors + v) * kLanes / kMaxLanes);
      UNROLLED for (size_t p = 0; p < Count; ++p) held[j * Count + p] += x[j][v] * r[p][v];
    }
  }
  UNROLLED for (size_t i = 0; i < Width * Count; ++i) sums[i] = held[i];
}

// sums += X' r for the columns from `first` on.
template <size_t Count>
static inline void multiply_transposed(const Chunk& chunk, size_t tile, size_t first,
                                       const TileColumn* r, real* sums) {
  const TileColumn* x = tile_at(chunk, tile);
  const size_t ahead = tile + 1 < chunk.tile_count() ? chunk.tile_size() / kTileRows : 0;
  size_t j = first;
  for (; j + 2 <= chunk.columns; j += 2) add_products<Count, 2>(x + j, ahead, r, sums + j * Count);
  if (j < chunk.columns) add_products<Count, 1>(x + j, ahead, r, sums + j * Count);
}

// The weights of a tile, zero for its padding.
static inline void load_weights(const Chunk& chunk, size_t tile, real* weights) {
  for (size_t v = 0; v < kVectors; ++v) {
    weights[v] = chunk.weighted ? tile_at(chunk, tile)[chunk.columns + 1][v] : splat(1);
  }
  for (size_t row = chunk.rows - tile * kTileRows; row < kTileRows; ++row) {
    weights[row / kLanes][row % kLanes] = 0;
  }
}

// Turns linear predictors into slopes, in place, and adds to the log likelihood.
template <class Family>
static inline void add_rows(const real* y, real* eta, real& value, real& excess) {
  real value_sum = value;
  real excess_sum = excess;
  _Pragma("GCC unroll 2") for (size_t v = 0; v < kVectors; ++v) {
    const RowTerms terms = Family::row_terms(y[v], eta[v]);
    value_sum += terms.value;
    excess_sum = combine_excess(excess_sum, terms.excess);
    eta[v] = terms.slope;
  }
  value = value_sum;
  excess = excess_sum;
}

template <class Family>
static inline void add_weighted_rows(const real* y, const real* weights, real* eta, real& value) {
  for (size_t v = 0; v < kVectors; ++v) {
    const RowTerms terms = Family::row_terms(y[v], eta[v]);
    value += weights[v] * (terms.value - log1p(terms.excess));
    eta[v] = weights[v] * terms.slope;
  }
}

template <class Family, size_t Count>
static void sweep_points(const Chunk& chunk, const double* points, bool with_gradient, real* sums,
                         double* out) {
  // A lane's excess stays under 2^512 for this many tiles.
  constexpr size_t kTilesPerLog = 512 / kVectors;
  const size_t columns = chunk.columns;
  for (size_t i = 0; i < columns * Count; ++i) sums[i] = real{};
  real value[Count] = {};
  real excess[Count] = {};
  TileColumn eta[Count];
  TileColumn weights;

  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
    const TileColumn* x = tile_at(chunk, tile);
    multiply<Count>(x, columns, points, eta);
    if (chunk.weighted || (tile + 1) * kTileRows > chunk.rows) {
      load_weights(chunk, tile, weights);
      for (size_t p = 0; p < Count; ++p) {
        add_weighted_rows<Family>(x[columns], weights, eta[p], value[p]);
      }
    } else {
      for (size_t p = 0; p < Count; ++p) add_rows<Family>(x[columns], eta[p], value[p], excess[p]);
    }
    if ((tile + 1) % kTilesPerLog == 0 || tile + 1 == chunk.tile_count()) {
      for (size_t p = 0; p < Count; ++p) {
        value[p] -= log1p(excess[p]);
        excess[p] = real{};
      }
    }
    if (with_gradient) multiply_transposed<Count>(chunk, tile, 0, eta, sums);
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
  kByCount[count - 1](chunk, points, with_gradient, reinterpret_cast<real*>(scratch), out);
}

// Four columns of X' diag(h) X are X' r with r = h x: the gradient's loop does them.
template <class Family>
static void curvature(const Chunk& chunk, const double* point, size_t first, size_t end,
                      Line* scratch, double* matrix) {
  const size_t columns = chunk.columns;
  real* sums = reinterpret_cast<real*>(scratch);
  TileColumn* h = reinterpret_cast<TileColumn*>(sums + columns * kPointsAtOnce);
  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
    const TileColumn* x = tile_at(chunk, tile);
    TileColumn eta[1];
    multiply<1>(x, columns, point, eta);
    load_weights(chunk, tile, h[tile]);
    for (size_t v = 0; v < kVectors; ++v) {
      h[tile][v] *= Family::row_terms(x[columns][v], eta[0][v]).curvature;
    }
  }

  for (size_t j = first; j < end; j += kPointsAtOnce) {
    const size_t width = end - j < kPointsAtOnce ? end - j : kPointsAtOnce;
    for (size_t i = j * kPointsAtOnce; i < columns * kPointsAtOnce; ++i) sums[i] = real{};
    TileColumn r[kPointsAtOnce] = {};
    for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
      for (size_t p = 0; p < width; ++p) {
        const real* x = tile_at(chunk, tile)[j + p];
        for (size_t v = 0; v < kVectors; ++v) r[p][v] = h[tile][v] * x[v];
      }
      multiply_transposed<kPointsAtOnce>(chunk, tile, j, r, sums);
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
  return (function == MathFunction::kExp ? exp(splat(x)) : log1p(splat(x)))[kLanes - 1];
}
