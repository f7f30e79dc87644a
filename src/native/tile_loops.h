// The loops behind an InstructionSet. Included inside its namespace, after `kLanes` is defined,
// with native/kernels.h included outside it.

// Each needs those before it.
// clang-format off
#include "native/simd.h"
#include "native/simd_math.h"
#include "generated/family_code.h"
#include "likelihood/composite_code.h"
#include "native/tile.h"
#include "native/dense_loops.h"
#include "native/sparse_loops.h"
#include "native/family_loops.h"
#include "native/composite_loops.h"
#include "native/draw_loops.h"
// clang-format on

// Of one point. Returns their end.
template <class Products>
static double* write_sums(const Shape& shape, SweepJob wanted, const Products& x, size_t p,
                          const PointTerms& terms, double* out) {
  if (wanted.with_gradient) {
    for (size_t j = 0; j < shape.coefficients(); ++j) *out++ = x.gradient(j, p);
    for (size_t c = 0; c < shape.auxiliaries; ++c) *out++ = terms.auxiliary_slope(c);
  }
  for (size_t j = 0; wanted.by_column && j < shape.columns; ++j) *out++ = x.value(j, p);
  *out++ = terms.value();
  return out;
}

template <template <size_t> class Products, size_t Count>
static void sweep_points(const Chunk& chunk, const double* points, SweepJob wanted, Line* scratch,
                         double* out) {
  const bool with_gradient = wanted.with_gradient;
  const Shape& shape = chunk.shape;
  Products<Count> x(chunk, points, scratch);
  auto* eta = reinterpret_cast<Streams*>(scratch + chunk.sum_lines());
  PointTerms terms[Count];
  for (size_t p = 0; p < Count; ++p) terms[p].begin(chunk, points + p * shape.size());
  TileColumn weights;
  Streams values;
  if (wanted.by_column) x.clear_values();
  const size_t steps =
      x.prefetch_steps() * (with_gradient ? 2 : 1) + Count * kVectors / kBundle * kStepsPerBundle;

  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
    Prefetcher ahead = prefetcher(chunk, tile, steps);
    x.predict(tile, eta, ahead);
    const bool weighted = chunk.weighted || rows_in(chunk, tile) < kTileRows;
    if (weighted) load_weights(chunk, tile, weights);
    TileJob job{tile_at(chunk, tile)[chunk.tile_columns()], weighted ? weights : nullptr, shape,
                nullptr, with_gradient};
    for (size_t p = 0; p < Count; ++p) {
      job.row_values = wanted.by_column ? values[p] : nullptr;
      terms[p].add_tile(tile, job, *eta + p, ahead);
    }
    if (wanted.by_column) x.add_values(tile, values);
    if (with_gradient) x.add_gradient(tile, eta, ahead);
  }

  for (size_t p = 0; p < Count; ++p) out = write_sums(shape, wanted, x, p, terms[p], out);
}

template <template <size_t> class Products>
constexpr decltype(&sweep_points<Products, 1>) kSweepByCount[kPointsAtOnce] = {
    sweep_points<Products, 1>, sweep_points<Products, 2>, sweep_points<Products, 3>,
    sweep_points<Products, 4>};

static void sweep(const Chunk& chunk, const double* points, size_t count, SweepJob job,
                  Line* scratch, double* out) {
  const auto& by_count =
      chunk.starts != nullptr ? kSweepByCount<SparseProducts> : kSweepByCount<DenseProducts>;
  by_count[count - 1](chunk, points, job, scratch, out);
}

// Multiplies the weights in `h` by each row's curvature.
template <class Products>
static void scale_by_curvature(const Chunk& chunk, const GramRequest& request, Line* scratch,
                               TileColumn* h) {
  const Products x(chunk, request.point, scratch);
  auto* eta = reinterpret_cast<Streams*>(scratch + chunk.sum_lines());
  PointTerms terms;
  terms.begin(chunk, request.point);
  const bool absolute = request.kind == RowCurvature::kAbsolute && request.a == request.b;
  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) {
    Prefetcher ahead = prefetcher(chunk, tile, x.prefetch_steps() + 1);
    x.predict(tile, eta, ahead);
    const TileJob job{tile_at(chunk, tile)[chunk.tile_columns()], nullptr, chunk.shape, &request,
                      false};
    terms.add_tile(tile, job, *eta, ahead);
    for (size_t v = 0; v < kVectors; v += kBundle) {
      const real curvature = load(**eta + v);
      store(load(h[tile] + v) * (absolute ? fabs(curvature) : curvature), h[tile] + v);
    }
  }
}

static void gram(const Chunk& chunk, const GramRequest& request, Line* scratch, double* matrix) {
  auto* h = reinterpret_cast<TileColumn*>(scratch + chunk.sum_lines()) +
            chunk.shape.predictors * kPointsAtOnce;
  const bool sparse = chunk.starts != nullptr;
  for (size_t tile = 0; tile < chunk.tile_count(); ++tile) load_weights(chunk, tile, h[tile]);
  if (request.kind != RowCurvature::kUnit) {
    const auto scale =
        sparse ? scale_by_curvature<SparseProducts<1>> : scale_by_curvature<DenseProducts<1>>;
    scale(chunk, request, scratch, h);
  }
  if (sparse) {
    add_sparse_gram(chunk, h, request.only_diagonal, matrix);
  } else if (request.only_diagonal) {
    add_dense_diagonal(chunk, h, matrix);
  } else {
    add_dense_gram(chunk, h, request, scratch, matrix);
  }
}

static double compute(MathFunction function, double x) {
  static constexpr real (*kFunctions[])(const real&) = {exp, expm1, log, log1p, atan};
  return kFunctions[static_cast<size_t>(function)](x).part[kBundle - 1][kLanes - 1];
}

static InstructionSet instruction_set(const char* name) {
  return {name, find_family, sweep, gram, place_rows, fill_draws, exp_of_gaps, compute};
}
