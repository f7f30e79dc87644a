// A slice whose X is sparse. inst/kernels/sparse.cl says how it is stored.
#pragma once

#include "opencl/chain_device.h"
#include "opencl/slice.h"

namespace bayesgpu::opencl {

class SparseSlice : public Slice {
 public:
  SparseSlice(const Data& data, const SliceContext& context);

  // For chains that stay on the device, whose kernels write the points and read the answers.
  struct ChainBuffers {  // NOLINT(bugprone-exception-escape): as Kernel
    cl::Buffer points;
    cl::Buffer totals;
    cl::Buffer first_piece;
    cl::Buffer line_sums;
  };
  size_t max_points() const { return max_batches_ * kBatchPoints; }
  ChainBuffers share_with_chains(size_t batches);
  Queue& queue() { return queue_; }

  // As in ChainDevice.
  void start_dense_product(size_t batches);
  void start_chain_pass(size_t batches, const ChainPass& pass);

 private:
  struct DeviceLines {  // NOLINT(bugprone-exception-escape): as Kernel
    cl::Buffer starts;
    cl::Buffer indices;
    cl::Buffer values;
    size_t count = 0;
    size_t lanes = 1;  // work-items for each line
  };

  template <class Real>
  void upload_entries(const Data& data);
  template <class Real>
  DeviceLines upload_lines(const Lines<Real, uint32_t>& lines);

  void start_sweep(size_t batches) override;
  void start_product(size_t streams, const cl::Buffer& eta) override;
  void start_sweep_by_column(size_t batches) override;
  void add_column_values(Evaluation& evaluation, size_t first, size_t count) override;
  void add_gram(const cl::Buffer& h, const CurvatureBlock& block) override;

  void finish_sweep(size_t batches);  // from the linear predictors in `stage_`

  // From `stage_` to `totals_`: X' slopes, with X's entries squared on request.
  void start_transposed(size_t streams, bool squared, ColumnRange columns);
  ColumnRange all_columns() const { return {0, plan_.shape.columns}; }

  // Of the dense columns alone, unless it is `whole`.
  void start_row_product(size_t streams, bool whole, const cl::Buffer& eta);

  // From `row_sums_` to `line_sums_`, for the pieces of some sparse columns.
  void allocate_line_sums();
  void start_line_sums(size_t batches, ColumnRange columns);
  void start_weighing(const cl::Buffer& h, size_t streams, bool replace);

  Kernel row_product_;
  Kernel dense_pieces_;
  Kernel sparse_pieces_;
  Kernel join_pieces_;
  Kernel weigh_rows_;
  Kernel row_values_;
  Kernel sum_lines_;
  Kernel chain_rows_;
  DeviceLines by_row_;
  DeviceLines by_piece_;
  cl::Buffer first_piece_;  // of each column
  size_t join_lanes_ = 1;
  cl::Buffer piece_sums_;

  // For the columns' values. The buffers are made when those are first wanted.
  std::vector<uint32_t> first_pieces_;
  cl::Buffer row_sums_;
  cl::Buffer line_sums_;
  void* host_line_sums_ = nullptr;

  cl::Buffer dense_product_;  // for chains on the device
  size_t dense_batches_ = 0;
};

}  // namespace bayesgpu::opencl
