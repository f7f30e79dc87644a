#include "opencl/shard.h"

#include <algorithm>

namespace bayesgpu::opencl {
namespace {

constexpr size_t kUploadBytes = size_t{1} << 22;  // the host never holds more of the packed rows
constexpr size_t kBlockSize = kBlockSide * kBlockSide;
constexpr size_t kMaxLanesPerTotal = 32;

cl_int as_int(size_t value) { return static_cast<cl_int>(value); }

}  // namespace

Shard::Shard(const Data& data, const Plan& plan, const cl::Program& program, Workers& workers,
             Timeline& timeline)
    : plan_(plan),
      rows_(data.rows),
      parts_(plan.sweep_parts(rows_)),
      max_batches_(plan.batches_per_launch(rows_)),
      max_blocks_(plan.blocks_per_launch(rows_)),
      workers_(workers),
      context_(program.getInfo<CL_PROGRAM_CONTEXT>()),
      sweep_(program, "sweep"),
      total_(program, "total"),
      row_curvature_(program, "row_curvature"),
      curvature_blocks_(program, "curvature_blocks"),
      queue_(context_, timeline) {
  const size_t max_points = max_batches_ * kBatchPoints;
  const size_t point_bytes = max_points * plan.padded_columns() * plan.real_bytes();
  const size_t outputs = max_points * (plan.columns + 1);
  const size_t total_bytes = std::max(outputs, max_blocks_ * kBlockSize) * kWideBytes;
  const size_t partials = std::max(parts_ * outputs, std::max(parts_, max_blocks_) * kBlockSize);
  points_ = cl::Buffer(context_, CL_MEM_READ_ONLY, point_bytes);
  partials_ = cl::Buffer(context_, CL_MEM_READ_WRITE, partials * kWideBytes);
  totals_ = cl::Buffer(context_, CL_MEM_WRITE_ONLY, total_bytes);
  host_points_ = queue_.pinned(point_bytes);
  host_totals_ = queue_.pinned(total_bytes);
  if (plan.single) {
    upload<float>(data);
  } else {
    upload<double>(data);
  }
}

template <class Real>
void Shard::upload(const Data& data) {
  const size_t tile_bytes = data.fields() * plan_.tile_rows * sizeof(Real);
  const size_t tile_count = ceil_div(rows_, plan_.tile_rows);
  tiles_ = cl::Buffer(context_, CL_MEM_READ_ONLY, tile_count * tile_bytes);
  const size_t step = std::min(ceil_div(kUploadBytes, tile_bytes), tile_count);
  std::vector<Real> staging(step * tile_bytes / sizeof(Real));
  for (size_t tile = 0; tile < tile_count; tile += step) {
    pack_tiles(data.slice(tile * plan_.tile_rows, step * plan_.tile_rows), plan_.tile_rows,
               staging.data(), workers_);
    const size_t bytes = std::min(step, tile_count - tile) * tile_bytes;
    queue_.write(tiles_, tile * tile_bytes, bytes, staging.data());
    queue_.finish();
  }
}

void Shard::submit(const Evaluation& evaluation) {
  if (evaluation.want == Want::kCurvature || evaluation.count() == 0) return;
  translating_errors([&] {
    start_sweep(evaluation, 0);
    queue_.flush();
  });
}

void Shard::await(Evaluation& evaluation) {
  translating_errors([&] {
    if (evaluation.want == Want::kCurvature) {
      add_curvature(evaluation);
      return;
    }
    for (size_t first = 0; first < evaluation.count(); first += points_from(evaluation, first)) {
      if (first > 0) start_sweep(evaluation, first);
      finish_sweep(evaluation, first);
      workers_.check_interrupt();
    }
  });
}

size_t Shard::points_from(const Evaluation& evaluation, size_t first) const {
  return std::min(evaluation.count() - first, max_batches_ * kBatchPoints);
}

// Returns the number of batches sent.
size_t Shard::send_points(const Evaluation& evaluation, size_t first) {
  const size_t count = points_from(evaluation, first);
  const size_t batches = ceil_div(count, kBatchPoints);
  const size_t batch_size = plan_.padded_columns() * kBatchPoints;
  const auto interleave = [&](auto* out) {
    using Real = std::remove_pointer_t<decltype(out)>;
    std::fill_n(out, batches * batch_size, Real{0});
    for (size_t p = 0; p < count; ++p) {
      Real* point = out + p / kBatchPoints * batch_size + p % kBatchPoints;
      for (size_t j = 0; j < plan_.columns; ++j) {
        point[j * kBatchPoints] = static_cast<Real>(evaluation.points(j, first + p));
      }
    }
  };
  if (plan_.single) {
    interleave(static_cast<float*>(host_points_));
  } else {
    interleave(static_cast<double*>(host_points_));
  }
  queue_.write(points_, 0, batches * batch_size * plan_.real_bytes(), host_points_);
  return batches;
}

void Shard::start_sweep(const Evaluation& evaluation, size_t first) {
  const size_t batches = send_points(evaluation, first);
  queue_.launch(sweep_, parts_ * batches, plan_.group, tiles_, static_cast<cl_long>(rows_),
                as_int(plan_.columns), points_, as_int(batches), partials_);
  start_total(parts_, batches * (plan_.columns + 1) * kBatchPoints);
}

void Shard::finish_sweep(Evaluation& evaluation, size_t first) {
  queue_.finish();
  const size_t columns = plan_.columns;
  for (size_t p = 0; p < points_from(evaluation, first); ++p) {
    const size_t base = p / kBatchPoints * (columns + 1) * kBatchPoints + p % kBatchPoints;
    evaluation.values[first + p] += total(base + columns * kBatchPoints);
    for (size_t j = 0; evaluation.want == Want::kGradient && j < columns; ++j) {
      evaluation.gradients(j, first + p) += total(base + j * kBatchPoints);
    }
  }
}

void Shard::add_curvature(Evaluation& evaluation) {
  const size_t columns = plan_.columns;
  const auto rows = static_cast<cl_long>(rows_);
  const cl::Buffer h(context_, CL_MEM_READ_WRITE, rows_ * plan_.real_bytes());
  send_points(evaluation, 0);
  queue_.launch(row_curvature_, parts_, plan_.group, tiles_, rows, as_int(columns), points_, h);

  for (size_t block_row = 0; block_row * kBlockSide < columns; ++block_row) {
    const size_t top = block_row * kBlockSide;
    const size_t bottom = std::min(top + kBlockSide, columns);
    for (size_t first = 0; first <= block_row; first += max_blocks_) {
      const size_t blocks = std::min(max_blocks_, block_row + 1 - first);
      const size_t parts = std::max<size_t>(parts_ / blocks, 1);
      queue_.launch(curvature_blocks_, parts * blocks, plan_.group, tiles_, rows, as_int(columns),
                    h, as_int(block_row), as_int(first), as_int(blocks), partials_);
      start_total(parts, blocks * kBlockSize);
      queue_.finish();
      for (size_t offset = 0; offset < blocks * kBlockSide; ++offset) {
        const size_t j = first * kBlockSide + offset;
        for (size_t i = std::max(top, j); i < bottom; ++i) {
          evaluation.curvature(i, j) += total(offset * kBlockSide + i - top);
        }
      }
      workers_.check_interrupt();
    }
  }
}

void Shard::start_total(size_t parts, size_t outputs) {
  size_t lanes = 1;
  while (lanes < kMaxLanesPerTotal && lanes * lanes < parts) lanes *= 2;
  queue_.launch(total_, ceil_div(outputs, plan_.group / lanes), plan_.group, partials_,
                as_int(parts), as_int(outputs), as_int(lanes), totals_);
  queue_.read(totals_, outputs * kWideBytes, host_totals_);
}

double Shard::total(size_t output) const {
  if (!plan_.single) return static_cast<const double*>(host_totals_)[output];
  const float* pair = static_cast<const float*>(host_totals_) + 2 * output;
  return static_cast<double>(pair[0]) + static_cast<double>(pair[1]);
}

}  // namespace bayesgpu::opencl
