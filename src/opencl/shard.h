// The likelihood of as many rows as fit in one buffer of a device.
#pragma once

#include "likelihood/likelihood.h"
#include "opencl/plan.h"
#include "opencl/queue.h"
#include "support/workers.h"

namespace bayesgpu::opencl {

class Shard : public Likelihood {
 public:
  Shard(const Data& data, const Plan& plan, const cl::Program& program, Workers& workers,
        Timeline& timeline);

  Shape shape() const override { return {plan_.columns}; }
  double resolution() const override {
    return plan_.single ? kSingleResolution : kDoubleResolution;
  }
  void submit(const Evaluation& evaluation) override;
  void await(Evaluation& evaluation) override;

 private:
  template <class Real>
  void upload(const Data& data);

  // Each takes as many points, from `first` on, as one launch holds.
  size_t points_from(const Evaluation& evaluation, size_t first) const;
  size_t send_points(const Evaluation& evaluation, size_t first);
  void start_sweep(const Evaluation& evaluation, size_t first);
  void finish_sweep(Evaluation& evaluation, size_t first);

  void add_curvature(Evaluation& evaluation);
  void start_total(size_t parts, size_t outputs);
  double total(size_t output) const;

  Plan plan_;
  size_t rows_;
  size_t parts_;
  size_t max_batches_;
  size_t max_blocks_;
  Workers& workers_;
  cl::Context context_;
  Kernel sweep_;
  Kernel total_;
  Kernel row_curvature_;
  Kernel curvature_blocks_;
  cl::Buffer tiles_;
  cl::Buffer points_;
  cl::Buffer partials_;
  cl::Buffer totals_;
  Queue queue_;
  void* host_points_ = nullptr;
  void* host_totals_ = nullptr;
};

}  // namespace bayesgpu::opencl
