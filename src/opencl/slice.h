// The likelihood of as many rows as fit in one buffer of a device: all but the products with X.
#pragma once

#include "likelihood/curvature_block.h"
#include "opencl/plan.h"
#include "opencl/queue.h"
#include "support/workers.h"

namespace bayesgpu::opencl {

struct SliceContext {
  const Plan& plan;
  const cl::Program& program;
  cl::CommandQueue queue;
  std::shared_ptr<PinnedPool> pool;
  Workers& workers;
  Timeline& timeline;
};

// inst/kernels/tally.cl describes the layout of points and sums.
class Slice : public Likelihood {
 public:
  Shape shape() const override { return plan_.shape; }
  double resolution() const override {
    return plan_.single ? kSingleResolution : kDoubleResolution;
  }
  void submit(const Evaluation& evaluation) override;
  void await(Evaluation& evaluation) override;
  void reweight(const Data& data) override;

 protected:
  Slice(const Data& data, const SliceContext& context);

  // These queue their work. A stream is one linear predictor for a batch of points.
  // The first two go from `points_` to `totals_`. Values alone are value_sums() for each batch.
  virtual void start_sweep(size_t batches) = 0;
  virtual void start_values(size_t batches);
  virtual void start_product(size_t streams, const cl::Buffer& eta) = 0;  // X points

  // A sweep that also reads back the columns' values, and their use for `count` points.
  virtual void start_sweep_by_column(size_t batches) { start_sweep(batches); }
  virtual void add_column_values(Evaluation& /*evaluation*/, size_t /*first*/, size_t /*count*/) {}

  // Adds X' diag(h) X. It may overwrite `points_`.
  virtual void add_gram(const cl::Buffer& h, const CurvatureBlock& block) = 0;

  // The middle stage of a pass that is not fused. A part's tallies go to `partials_`, at
  // part * stride + first. Without `with_slopes`, only the log likelihood need be right.
  void start_slopes(size_t batches, size_t stride, size_t first, bool with_slopes = true);

  // Makes room for this many sums.
  void allocate_sums(size_t partials, size_t totals);

  size_t gradient_sums(size_t batches) const {
    return batches * plan_.shape.coefficients() * kBatchPoints;
  }
  size_t tally_sums(size_t batches) const {
    return batches * (plan_.shape.auxiliaries + 1) * kBatchPoints;
  }

  size_t value_sums(size_t batches) const {
    return plan_.layout == Layout::kFused ? batches * kBatchPoints : tally_sums(batches);
  }

  // `fill(set)` calls `set(place, value)` for each of `count` numbers that is not zero.
  template <class Fill>
  void send_points(size_t count, Fill fill) {
    const auto fill_as = [&](auto* out) {
      using Real = std::remove_pointer_t<decltype(out)>;
      std::fill_n(out, count, Real{0});
      fill([=](size_t place, double value) { out[place] = static_cast<Real>(value); });
    };
    if (plan_.single) {
      fill_as(static_cast<float*>(host_points_));
    } else {
      fill_as(static_cast<double*>(host_points_));
    }
    queue_.write(points_, 0, count * plan_.real_bytes(), host_points_);
  }

  // Adds partials_[part][output] over the parts, into `totals_` from `first` on.
  void start_total(size_t parts, size_t outputs, size_t first = 0);
  void start_read(size_t outputs) { queue_.read(totals_, 0, outputs * kWideBytes, host_totals_); }
  double total(size_t output) const { return wide_value(host_totals_, output); }
  double wide_value(const void* sums, size_t place) const;

  Plan plan_;
  size_t first_;  // as the view that it was made from counts rows
  size_t rows_;
  size_t tile_columns_;
  size_t parts_;
  size_t max_batches_;
  size_t max_value_batches_;
  Workers& workers_;
  Queue queue_;
  cl::Buffer tiles_;
  cl::Buffer points_;
  cl::Buffer partials_;
  cl::Buffer totals_;
  cl::Buffer stage_;  // linear predictors, then slopes, unless the pass is fused

 private:
  template <class Real>
  void upload_tiles(const Data& data, const SliceContext& context);

  template <class Real>
  void upload_outcomes(Data data);

  size_t point_values(size_t batches) const;

  // Each takes as many points, from `first` on, as one launch holds.
  size_t points_from(const Evaluation& evaluation, size_t first) const;
  void send_batches(const Evaluation& evaluation, size_t first, size_t count);
  void start_pass(const Evaluation& evaluation, size_t first);
  void finish_pass(Evaluation& evaluation, size_t first);

  void add_curvature(Evaluation& evaluation);

  Kernel total_;
  Kernel row_curvature_;
  Kernel row_slopes_;
  void* host_points_ = nullptr;
  void* host_totals_ = nullptr;
};

}  // namespace bayesgpu::opencl
