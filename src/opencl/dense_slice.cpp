#include "opencl/dense_slice.h"

#include <algorithm>

namespace bayesgpu::opencl {
namespace {

constexpr size_t kBlockSize = kBlockSide * kBlockSide;

// As in inst/kernels/dense.cl.
size_t teams(const Plan& plan) { return ceil_div(plan.group, 64); }

}  // namespace

DenseSlice::DenseSlice(const Data& data, const SliceContext& context)
    : Slice(data, context),
      max_blocks_(plan_.blocks_per_launch(rows_)),
      gradient_(context.program, plan_.layout == Layout::kFused ? "sweep" : "dense_gradient"),
      product_(context.program, "dense_product"),
      curvature_blocks_(context.program, "curvature_blocks") {
  const size_t outputs = gradient_sums(max_batches_) + tally_sums(max_batches_);
  size_t partials =
      std::max(parts_ * outputs, std::max(parts_, max_blocks_) * teams(plan_) * kBlockSize);
  if (plan_.layout == Layout::kFused) {
    values_ = {context.program, "values"};
    const ValueLaunch launch = plan_.value_launch(rows_);
    partials = std::max(partials, launch.slabs * launch.parts * value_sums(max_value_batches_));
  }
  allocate_sums(partials,
                std::max({outputs, max_blocks_ * kBlockSize, value_sums(max_value_batches_)}));
}

void DenseSlice::start_values(size_t batches) {
  if (plan_.layout != Layout::kFused) {
    Slice::start_values(batches);
    return;
  }
  const ValueLaunch launch = plan_.value_launch(rows_);
  for (size_t slab = 0; slab < launch.slabs; ++slab) {
    queue_.launch(values_, launch.parts * ceil_div(batches, kBlockBatches), plan_.group, tiles_,
                  as_long(rows_), plan_.tiling(), points_, as_int(batches), as_int(slab),
                  as_int(launch.slabs), partials_);
  }
  start_total(launch.slabs * launch.parts, value_sums(batches));
}

void DenseSlice::start_sweep(size_t batches) {
  const size_t outputs = gradient_sums(batches) + tally_sums(batches);
  if (plan_.layout == Layout::kFused) {
    queue_.launch(gradient_, parts_ * batches, plan_.group, tiles_, as_long(rows_), plan_.tiling(),
                  as_int(plan_.slots), points_, as_int(batches), partials_);
  } else {
    const size_t streams = batches * plan_.shape.predictors;
    start_product(streams, stage_);
    start_slopes(batches, outputs, gradient_sums(batches));
    queue_.launch(gradient_, parts_ * ceil_div(tile_columns_, plan_.max_slots) * streams,
                  plan_.group, tiles_, as_long(rows_), plan_.tiling(), stage_, as_int(streams),
                  partials_, as_int(outputs));
  }
  start_total(parts_, outputs);
}

void DenseSlice::start_product(size_t streams, const cl::Buffer& eta) {
  queue_.launch(product_, ceil_div(rows_, plan_.group) * streams, plan_.group, tiles_,
                as_long(rows_), plan_.tiling(), points_, as_int(plan_.padded_columns()),
                as_int(streams), eta);
}

void DenseSlice::add_gram(const cl::Buffer& h, const CurvatureBlock& block) {
  const size_t columns = tile_columns_;
  for (size_t block_row = 0; block_row * kBlockSide < columns; ++block_row) {
    const size_t top = block_row * kBlockSide;
    const size_t bottom = std::min(top + kBlockSide, columns);
    for (size_t first = block.only_diagonal() ? block_row : 0; first <= block_row;
         first += max_blocks_) {
      const size_t blocks = std::min(max_blocks_, block_row + 1 - first);
      const size_t parts = std::max<size_t>(parts_ / blocks, 1);
      queue_.launch(curvature_blocks_, parts * blocks, plan_.group, tiles_, as_long(rows_),
                    plan_.tiling(), h, as_int(block_row), as_int(first), as_int(blocks), partials_);
      start_total(parts * teams(plan_), blocks * kBlockSize);
      start_read(blocks * kBlockSize);
      queue_.finish();
      for (size_t offset = 0; offset < blocks * kBlockSide; ++offset) {
        const size_t j = first * kBlockSide + offset;
        for (size_t i = std::max(top, j); i < bottom; ++i) {
          block.add(i, j, total(offset * kBlockSide + i - top));
        }
      }
      workers_.check_interrupt();
    }
  }
}

}  // namespace bayesgpu::opencl
