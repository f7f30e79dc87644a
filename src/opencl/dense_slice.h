// A slice whose X is in its tiles.
#pragma once

#include "opencl/slice.h"

namespace bayesgpu::opencl {

class DenseSlice : public Slice {
 public:
  DenseSlice(const Data& data, const SliceContext& context);

 private:
  void start_sweep(size_t batches) override;
  void start_values(size_t batches) override;
  void start_product(size_t streams, const cl::Buffer& eta) override;
  void add_gram(const cl::Buffer& h, const CurvatureBlock& block) override;

  size_t max_blocks_;
  Kernel gradient_;  // the fused pass, or the last stage
  Kernel values_;    // if the pass is fused
  Kernel product_;
  Kernel curvature_blocks_;
};

}  // namespace bayesgpu::opencl
