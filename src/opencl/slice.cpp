#include "opencl/slice.h"

#include <algorithm>

#include "likelihood/shared_terms.h"

namespace bayesgpu::opencl {
namespace {

constexpr size_t kUploadBytes = size_t{1} << 22;  // the host holds two such pieces of packed rows
constexpr size_t kMaxLanesPerTotal = 32;

}  // namespace

Slice::Slice(const Data& data, const SliceContext& context)
    : plan_(context.plan),
      first_(data.first),
      rows_(data.rows),
      tile_columns_(plan_.tile_columns),
      parts_(plan_.sweep_parts(rows_)),
      max_batches_(plan_.batches_per_launch(rows_, data.total_entries())),
      max_value_batches_(plan_.layout == Layout::kFused ? plan_.value_launch(rows_).max_batches
                                                        : max_batches_),
      workers_(context.workers),
      queue_(context.queue, context.timeline, context.pool),
      total_(context.program, "total"),
      row_curvature_(context.program, "row_curvature") {
  const size_t point_bytes =
      point_values(std::max(max_batches_, max_value_batches_)) * plan_.real_bytes();
  points_ = queue_.allocate(point_bytes);
  host_points_ = queue_.pinned(point_bytes);
  if (plan_.layout != Layout::kFused) {
    row_slopes_ = {context.program, "row_slopes"};
    stage_ = queue_.allocate(max_batches_ * plan_.shape.predictors * rows_ * plan_.stream_bytes());
  }
  if (plan_.single) {
    upload_tiles<float>(data.dense_part(), context);
  } else {
    upload_tiles<double>(data.dense_part(), context);
  }
}

void Slice::allocate_sums(size_t partials, size_t totals) {
  partials_ = queue_.allocate(partials * kWideBytes);
  totals_ = queue_.allocate(totals * kWideBytes);
  host_totals_ = queue_.pinned(totals * kWideBytes);
}

template <class Real>
void Slice::upload_tiles(const Data& data, const SliceContext& context) {
  const size_t tile_bytes = data.fields() * plan_.tile_rows * sizeof(Real);
  const size_t tile_count = ceil_div(rows_, plan_.tile_rows);
  tiles_ = queue_.allocate(tile_count * tile_bytes);
  const size_t step = std::min(ceil_div(kUploadBytes, tile_bytes), tile_count);
  const size_t halves = step < tile_count ? 2 : 1;
  Queue transfers(context.queue, context.timeline, context.pool);
  auto* staging = static_cast<Real*>(transfers.pinned(halves * step * tile_bytes));
  // One half is packed while the other is on its way.
  for (size_t tile = 0; tile < tile_count; tile += step) {
    Real* half = staging + tile / step % 2 * step * tile_bytes / sizeof(Real);
    pack_tiles(data.slice(tile * plan_.tile_rows, step * plan_.tile_rows), plan_.tile_rows, half,
               workers_);
    transfers.finish();
    transfers.write(tiles_, tile * tile_bytes, std::min(step, tile_count - tile) * tile_bytes,
                    half);
    transfers.flush();
  }
  transfers.finish();
}

void Slice::reweight(const Data& data) {
  if (!plan_.weighted || data.weights == nullptr) Likelihood::reweight(data);
  const Data own = data.dense_part().slice(first_ - data.first, rows_);
  translating_errors(
      [&] { plan_.single ? upload_outcomes<float>(own) : upload_outcomes<double>(own); });
}

// In each tile, the response and the weight lie side by side.
template <class Real>
void Slice::upload_outcomes(Data data) {
  const size_t field_bytes = plan_.tile_rows * sizeof(Real);
  const size_t tile_bytes = data.fields() * field_bytes;
  data.intercept = false;
  data.predictors.clear();
  data.offset = nullptr;
  data.response_fields.clear();
  const size_t tile_count = ceil_div(rows_, plan_.tile_rows);
  std::vector<Real> packed(2 * tile_count * plan_.tile_rows);
  pack_tiles(data, plan_.tile_rows, packed.data(), workers_);
  queue_.write_runs(tiles_, tile_columns_ * field_bytes, tile_bytes, 2 * field_bytes, tile_count,
                    packed.data());
  queue_.finish();
}

void Slice::submit(const Evaluation& evaluation) {
  if (evaluation.wants_curvature() || evaluation.count() == 0) return;
  translating_errors([&] {
    start_pass(evaluation, 0);
    queue_.flush();
  });
}

void Slice::await(Evaluation& evaluation) {
  translating_errors([&] {
    if (evaluation.wants_curvature()) {
      add_curvature(evaluation);
      return;
    }
    for (size_t first = 0; first < evaluation.count(); first += points_from(evaluation, first)) {
      if (first > 0) start_pass(evaluation, first);
      finish_pass(evaluation, first);
      if (evaluation.by_column)
        add_column_values(evaluation, first, points_from(evaluation, first));
      workers_.check_interrupt();
    }
  });
}

size_t Slice::point_values(size_t batches) const {
  const Shape& shape = plan_.shape;
  return batches * (shape.predictors * plan_.padded_columns() + shape.auxiliaries) * kBatchPoints;
}

size_t Slice::points_from(const Evaluation& evaluation, size_t first) const {
  const size_t batches = evaluation.want == Want::kValue ? max_value_batches_ : max_batches_;
  return std::min(evaluation.count() - first, batches * kBatchPoints);
}

void Slice::send_batches(const Evaluation& evaluation, size_t first, size_t count) {
  const Shape& shape = plan_.shape;
  const size_t batches = ceil_div(count, kBatchPoints);
  const bool by_column = evaluation.want == Want::kValue && plan_.layout == Layout::kFused;
  const size_t padded = by_column ? shape.columns : plan_.padded_columns();
  const auto set_by_column = [&](auto set) {
    for (size_t j = 0; j < shape.columns; ++j) {
      for (size_t p = 0; p < count; ++p) {
        set((j * kBatchPoints + p % kBatchPoints) * batches + p / kBatchPoints,
            evaluation.points(j, first + p));
      }
    }
  };
  const auto set_by_batch = [&](auto set) {
    for (size_t stream = 0; stream < count * shape.predictors; ++stream) {
      const size_t p = stream / shape.predictors;
      const size_t a = stream % shape.predictors;
      const size_t start = (p / kBatchPoints * shape.predictors + a) * padded;
      const double* values = evaluation.points.column(first + p) + a * shape.columns;
      for (size_t j = 0; j < shape.columns; ++j)
        set((start + j) * kBatchPoints + p % kBatchPoints, values[j]);
    }
  };
  const auto stored = [&](double auxiliary) {
    return plan_.single ? rounded_auxiliary(auxiliary, plan_.family) : auxiliary;
  };
  send_points(point_values(batches), [&](auto set) {
    by_column ? set_by_column(set) : set_by_batch(set);
    for (size_t p = 0; p < count; ++p) {
      const size_t start =
          batches * shape.predictors * padded + p / kBatchPoints * shape.auxiliaries;
      const double* values = evaluation.points.column(first + p) + shape.coefficients();
      for (size_t c = 0; c < shape.auxiliaries; ++c) {
        set((start + c) * kBatchPoints + p % kBatchPoints, stored(values[c]));
      }
    }
  });
}

void Slice::start_pass(const Evaluation& evaluation, size_t first) {
  const size_t count = points_from(evaluation, first);
  const size_t batches = ceil_div(count, kBatchPoints);
  send_batches(evaluation, first, count);
  if (evaluation.want == Want::kValue) {
    start_values(batches);
    start_read(value_sums(batches));
  } else {
    evaluation.by_column ? start_sweep_by_column(batches) : start_sweep(batches);
    start_read(gradient_sums(batches) + tally_sums(batches));
  }
}

void Slice::start_values(size_t batches) {
  start_product(batches * plan_.shape.predictors, stage_);
  start_slopes(batches, tally_sums(batches), 0, false);
  start_total(parts_, tally_sums(batches));
}

void Slice::finish_pass(Evaluation& evaluation, size_t first) {
  queue_.finish();
  const size_t coefficients = plan_.shape.coefficients();
  const size_t auxiliaries = plan_.shape.auxiliaries;
  const size_t count = points_from(evaluation, first);
  for (size_t p = 0; p < count; ++p) {
    const size_t batch = p / kBatchPoints;
    if (evaluation.want == Want::kValue) {
      evaluation.values[first + p] +=
          total(value_sums(batch + 1) - kBatchPoints + p % kBatchPoints);
      continue;
    }
    const size_t gradient = gradient_sums(batch) + p % kBatchPoints;
    const size_t tally =
        gradient_sums(ceil_div(count, kBatchPoints)) + tally_sums(batch) + p % kBatchPoints;
    evaluation.values[first + p] += total(tally + auxiliaries * kBatchPoints);
    double* out = evaluation.gradients.column(first + p);
    for (size_t j = 0; j < coefficients; ++j) *out++ += total(gradient + j * kBatchPoints);
    for (size_t c = 0; c < auxiliaries; ++c) *out++ += total(tally + c * kBatchPoints);
  }
}

void Slice::add_curvature(Evaluation& evaluation) {
  const size_t predictors = plan_.shape.predictors;
  const cl::Buffer eta = queue_.allocate(rows_ * predictors * plan_.stream_bytes());
  const cl::Buffer h = queue_.allocate(rows_ * plan_.real_bytes());
  send_batches(evaluation, 0, 1);
  start_product(predictors, eta);
  for_each_block(evaluation, plan_.shape, plan_.family, [&](const CurvatureBlock& block) {
    // add_gram() may have replaced the auxiliary parameters.
    if (block.a > 0 && plan_.shape.auxiliaries > 0) send_batches(evaluation, 0, 1);
    queue_.launch(row_curvature_, ceil_div(rows_, plan_.group), plan_.group, tiles_, as_long(rows_),
                  plan_.tiling(), points_, as_int(plan_.padded_columns()), eta, as_int(block.a),
                  as_int(block.b), static_cast<cl_int>(evaluation.row_curvature), h);
    add_gram(h, block);
  });
}

void Slice::start_slopes(size_t batches, size_t stride, size_t first, bool with_slopes) {
  queue_.launch(row_slopes_, parts_ * batches, plan_.group, tiles_, as_long(rows_), plan_.tiling(),
                points_, as_int(plan_.padded_columns()), as_int(batches), stage_, partials_,
                as_int(stride), as_int(first), as_int(with_slopes ? 1 : 0));
}

void Slice::start_total(size_t parts, size_t outputs, size_t first) {
  size_t lanes = 1;
  while (lanes < kMaxLanesPerTotal && lanes * lanes < parts) lanes *= 2;
  queue_.launch(total_, ceil_div(outputs, plan_.group / lanes), plan_.group, partials_,
                as_int(parts), as_int(outputs), as_int(lanes), totals_, as_int(first));
}

double Slice::wide_value(const void* sums, size_t place) const {
  if (!plan_.single) return static_cast<const double*>(sums)[place];
  const float* pair = static_cast<const float*>(sums) + 2 * place;
  return static_cast<double>(pair[0]) + static_cast<double>(pair[1]);
}

}  // namespace bayesgpu::opencl
