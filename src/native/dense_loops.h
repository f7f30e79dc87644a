// Products with the tiles of a dense X. See tile_loops.h for how it is included.

// Steps in multiply() or multiply_transposed(), for this many columns.
static inline size_t product_steps(size_t columns) { return (columns + 1) * kVectors / 2; }

// eta[p] = X points[p], two vectors of rows at a time: eight sums keep two FMA units busy.
template <size_t Count>
static inline void multiply(const TileColumn* x, size_t columns, const double* points,
                            size_t point_size, TileColumn* eta, Prefetcher& ahead) {
  for (size_t v = 0; v < kVectors; v += 2) {
    Doubles sums[Count][2] = {};
    for (size_t j = 0; j < columns; ++j) {
      ahead.step();
      UNROLLED for (size_t p = 0; p < Count; ++p) {
        const Doubles coefficient = splat(points[p * point_size + j]);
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
static inline void multiply_transposed(const TileColumn* x, size_t first, size_t columns,
                                       const TileColumn* r, Doubles* sums, Prefetcher& ahead) {
  size_t j = first;
  for (; j + 2 <= columns; j += 2) add_products<Count, 2>(x + j, r, sums + j * Count, ahead);
  if (j < columns) add_products<Count, 1>(x + j, r, sums + j * Count, ahead);
}

// X and the sums of the gradient, as sweep_points() uses them.
template <size_t Count>
class DenseProducts {
 public:
  DenseProducts(const Chunk& chunk, const double* points, Line* scratch)
      : chunk_(chunk), points_(points), sums_(reinterpret_cast<Doubles*>(scratch)) {
    for (size_t i = 0; i < chunk.tile_columns() * chunk.shape.predictors * Count; ++i)
      sums_[i] = Doubles{};
  }

  size_t prefetch_steps() const {
    return product_steps(chunk_.tile_columns()) *
           (chunk_.owned != nullptr ? 1 : chunk_.shape.predictors);
  }

  void predict(size_t tile, Streams* eta, Prefetcher& ahead) const {
    const Shape& shape = chunk_.shape;
    Prefetcher held = ahead;
    for (size_t a = 0; a < shape.predictors; ++a) {
      const size_t first = chunk_.first_column(a);
      multiply<Count>(tile_at(chunk_, tile) + first, chunk_.end_column(a) - first,
                      points_ + a * shape.columns + first, shape.size(), eta[a], held);
    }
    ahead = held;
  }

  void add_gradient(size_t tile, const Streams* slopes, Prefetcher ahead) {
    for (size_t a = 0; a < chunk_.shape.predictors; ++a) {
      Doubles* sums = sums_ + a * chunk_.tile_columns() * Count;
      multiply_transposed<Count>(tile_at(chunk_, tile), chunk_.first_column(a),
                                 chunk_.end_column(a), slopes[a], sums, ahead);
    }
  }

  // Dense columns have no values of their own.
  void clear_values() {}
  void add_values(size_t /*tile*/, const Streams& /*values*/) {}
  double value(size_t /*j*/, size_t /*point*/) const { return 0; }

  double gradient(size_t j, size_t point) const { return sum_lanes(sums_[j * Count + point]); }

 private:
  const Chunk& chunk_;
  const double* points_;
  Doubles* sums_;
};

// Four columns of X' diag(h) X are X' r with r = h x: the gradient's loop does them.
static void add_dense_gram(const Chunk& chunk, const TileColumn* h, const GramRequest& request,
                           Line* scratch, double* matrix) {
  const size_t columns = chunk.shape.columns;
  auto* sums = reinterpret_cast<Doubles*>(scratch);
  for (size_t j = request.first; j < request.end; j += kPointsAtOnce) {
    const size_t width = request.end - j < kPointsAtOnce ? request.end - j : kPointsAtOnce;
    for (size_t i = j * kPointsAtOnce; i < columns * kPointsAtOnce; ++i) sums[i] = Doubles{};
    TileColumn r[kPointsAtOnce] = {};
    for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
      for (size_t p = 0; p < width; ++p) {
        const Doubles* x = tile_at(chunk, tile)[j + p];
        for (size_t v = 0; v < kVectors; ++v) r[p][v] = h[tile][v] * x[v];
      }
      Prefetcher ahead = prefetcher(chunk, tile, product_steps(columns));
      ahead.next += ahead.stride * (j * kVectors / 2);  // past the columns that are not read
      multiply_transposed<kPointsAtOnce>(tile_at(chunk, tile), j, chunk.tile_columns(), r, sums,
                                         ahead);
    }
    for (size_t p = 0; p < width; ++p) {
      for (size_t i = j + p; i < columns; ++i) {
        matrix[(j + p) * columns + i] += sum_lanes(sums[i * kPointsAtOnce + p]);
      }
    }
  }
}

static void add_dense_diagonal(const Chunk& chunk, const TileColumn* h, double* diagonal) {
  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
    for (size_t j = 0; j < chunk.tile_columns(); ++j) {
      const Doubles* x = tile_at(chunk, tile)[j];
      Doubles sum = {};
      for (size_t v = 0; v < kVectors; ++v) sum += h[tile][v] * x[v] * x[v];
      diagonal[j] += sum_lanes(sum);
    }
  }
}

static void place_rows(const Chunk& chunk, const double* anchor, const double* directions,
                       Line* eta, Line* squares) {
  const size_t columns = chunk.shape.columns;
  Prefetcher idle{nullptr, 0};
  Streams parts;
  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
    const TileColumn* x = tile_at(chunk, tile);
    multiply<1>(x, columns, anchor, 0, reinterpret_cast<TileColumn*>(eta) + tile, idle);
    TileColumn& sum = reinterpret_cast<TileColumn*>(squares)[tile];
    for (Doubles& part : sum) part = Doubles{};
    for (size_t j = 0; j < columns; j += kPointsAtOnce) {
      const size_t used = j + kPointsAtOnce < columns ? j + kPointsAtOnce : columns;
      multiply<kPointsAtOnce>(x, used, directions + j * columns, columns, parts, idle);
      for (const TileColumn& part : parts) {
        for (size_t v = 0; v < kVectors; ++v) sum[v] += part[v] * part[v];
      }
    }
  }
}
