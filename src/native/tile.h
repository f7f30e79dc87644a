// A tile of rows, in the vectors of one instruction set. See tile_loops.h for how it is included.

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
    // Not into the first cache, where a wide tile would push out the one in use.
    __builtin_prefetch(next, 0, 2);
    next += stride;
  }
};

constexpr size_t kStepsPerBundle = 2 * kBundle;

static inline Prefetcher prefetcher(const Chunk& chunk, size_t tile, size_t steps) {
  const bool last = tile + 1 == chunk.tile_count();
  return {reinterpret_cast<const char*>(tile_at(chunk, last ? tile : tile + 1)),
          last ? 0 : chunk.tile_size() * sizeof(double) / steps};
}

// The linear predictors, or slopes, of a tile: one column for each point.
using Streams = TileColumn[kPointsAtOnce];

static inline double& cell(TileColumn& column, size_t row) {
  return reinterpret_cast<double*>(column)[row];
}

static inline double cell(const TileColumn& column, size_t row) {
  return reinterpret_cast<const double*>(column)[row];
}

// The rows of a tile that are not padding.
static inline size_t rows_in(const Chunk& chunk, size_t tile) {
  const size_t left = chunk.rows - tile * kTileRows;
  return left < kTileRows ? left : kTileRows;
}

// The weights of a tile, zero for its padding.
static inline void load_weights(const Chunk& chunk, size_t tile, TileColumn& weights) {
  for (size_t v = 0; v < kVectors; ++v) {
    weights[v] = chunk.weighted ? tile_at(chunk, tile)[chunk.tile_columns() + 1][v] : splat(1);
  }
  for (size_t row = rows_in(chunk, tile); row < kTileRows; ++row) cell(weights, row) = 0;
}
