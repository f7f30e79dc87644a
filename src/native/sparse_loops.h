// Products with the rows of a sparse X. See tile_loops.h for how it is included.

// An entry meets all the points at once, so their values lie side by side.
constexpr size_t kPointLanes = kLanes < kPointsAtOnce ? kLanes : kPointsAtOnce;
constexpr size_t kPointVectors = kPointsAtOnce / kPointLanes;
using PointVector = double __attribute__((vector_size(8 * kPointLanes)));
using AtPoints = PointVector[kPointVectors];

// X and the sums of the gradient, as sweep_points() uses them.
template <size_t Count>
class SparseProducts {
 public:
  SparseProducts(const Chunk& chunk, const double* points, Line* scratch)
      : chunk_(chunk),
        dense_(chunk, points, scratch),
        coefficients_(reinterpret_cast<AtPoints*>(scratch + chunk.dense_sum_lines())),
        sums_(coefficients_ + chunk.shape.coefficients()),
        values_(sums_ + chunk.shape.coefficients()) {
    for (size_t j = 0; j < chunk.shape.coefficients(); ++j) {
      UNROLLED for (size_t p = 0; p < kPointsAtOnce; ++p) {
        const double coefficient = p < Count ? points[p * chunk.shape.size() + j] : 0;
        coefficients_[j][p / kPointLanes][p % kPointLanes] = coefficient;
        sums_[j][p / kPointLanes][p % kPointLanes] = 0;
      }
    }
  }

  size_t prefetch_steps() const { return dense_.prefetch_steps(); }

  void predict(size_t tile, Streams* eta, Prefetcher& ahead) const {
    dense_.predict(tile, eta, ahead);
    const size_t* starts = chunk_.starts + tile * kTileRows;
    const size_t rows = rows_in(chunk_, tile);
    const double* values = chunk_.values;
    const uint32_t* indices = chunk_.indices;
    for (size_t a = 0; a < chunk_.shape.predictors; ++a) {
      const AtPoints* coefficients = coefficients_ + a * chunk_.shape.columns;
      for (size_t row = 0; row < kTileRows; ++row) {
        const size_t source = row < rows ? row : rows - 1;
        AtPoints sum = {};
        for (size_t e = starts[source], end = starts[source + 1]; e < end; ++e) {
          UNROLLED for (size_t v = 0; v < kPointVectors; ++v) {
            sum[v] += values[e] * coefficients[indices[e]][v];
          }
        }
        UNROLLED for (size_t p = 0; p < Count; ++p) {
          cell(eta[a][p], row) += sum[p / kPointLanes][p % kPointLanes];
        }
      }
    }
  }

  void add_gradient(size_t tile, const Streams* slopes, Prefetcher ahead) {
    dense_.add_gradient(tile, slopes, ahead);
    const size_t* starts = chunk_.starts + tile * kTileRows;
    const size_t rows = rows_in(chunk_, tile);
    const double* values = chunk_.values;
    const uint32_t* indices = chunk_.indices;
    for (size_t a = 0; a < chunk_.shape.predictors; ++a) {
      AtPoints* sums = sums_ + a * chunk_.shape.columns;
      for (size_t row = 0; row < rows; ++row) {
        // Put together in registers: a vector that is loaded just after its parts were stored
        // waits.
        AtPoints slope = {};
        UNROLLED for (size_t p = 0; p < Count; ++p) {
          slope[p / kPointLanes][p % kPointLanes] = cell(slopes[a][p], row);
        }
        for (size_t e = starts[row], end = starts[row + 1]; e < end; ++e) {
          UNROLLED for (size_t v = 0; v < kPointVectors; ++v) {
            sums[indices[e]][v] += values[e] * slope[v];
          }
        }
      }
    }
  }

  void clear_values() {
    for (size_t j = 0; j < chunk_.shape.columns; ++j) {
      for (PointVector& part : values_[j]) part = PointVector{};
    }
  }

  void add_values(size_t tile, const Streams& values) {
    const size_t* starts = chunk_.starts + tile * kTileRows;
    const uint32_t* indices = chunk_.indices;
    AtPoints* sums = values_;
    for (size_t row = 0, rows = rows_in(chunk_, tile); row < rows; ++row) {
      AtPoints value = {};
      UNROLLED for (size_t p = 0; p < Count; ++p) {
        value[p / kPointLanes][p % kPointLanes] = cell(values[p], row);
      }
      for (size_t e = starts[row], end = starts[row + 1]; e < end; ++e) {
        UNROLLED for (size_t v = 0; v < kPointVectors; ++v) sums[indices[e]][v] += value[v];
      }
    }
  }

  double value(size_t j, size_t point) const {
    return values_[j][point / kPointLanes][point % kPointLanes];
  }

  double gradient(size_t j, size_t point) const {
    const size_t a = chunk_.shape.predictors > 1 ? j / chunk_.shape.columns : 0;
    const size_t column = j - a * chunk_.shape.columns;
    if (column < chunk_.dense_columns)
      return dense_.gradient(a * chunk_.dense_columns + column, point);
    return sums_[j][point / kPointLanes][point % kPointLanes];
  }

 private:
  const Chunk& chunk_;
  DenseProducts<Count> dense_;
  AtPoints* coefficients_;
  AtPoints* sums_;
  AtPoints* values_;
};

static void add_sparse_gram(const Chunk& chunk, const TileColumn* h, bool only_diagonal,
                            double* matrix) {
  if (only_diagonal) add_dense_diagonal(chunk, h, matrix);
  for (size_t row = 0; row < chunk.rows; ++row) {
    const double weight = cell(h[row / kTileRows], row % kTileRows);
    const size_t end = chunk.starts[row + 1];
    const auto add_entries = [&](double weighted, size_t from, size_t to, double* column) {
      for (size_t f = from; f < to; ++f) column[chunk.indices[f]] += weighted * chunk.values[f];
    };
    const auto dense = [&](size_t j) {
      return cell(tile_at(chunk, row / kTileRows)[j], row % kTileRows);
    };
    for (size_t j = 0; !only_diagonal && j < chunk.dense_columns; ++j) {
      double* column = matrix + j * chunk.shape.columns;
      for (size_t i = j; i < chunk.dense_columns; ++i) column[i] += weight * dense(j) * dense(i);
      add_entries(weight * dense(j), chunk.starts[row], end, column);
    }
    for (size_t e = chunk.starts[row]; e < end; ++e) {
      double* column = only_diagonal ? matrix : matrix + chunk.indices[e] * chunk.shape.columns;
      add_entries(weight * chunk.values[e], e, only_diagonal ? e + 1 : end, column);
    }
  }
}
