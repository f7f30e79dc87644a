// Sweeps whose chains stay on the device that has the rows. The host queues a batch of iterations,
// and hands out the draws of the one before it meanwhile.
#include <algorithm>
#include <utility>

#include "sampler/gibbs/device_tables.h"
#include "sampler/gibbs/scales.h"

namespace bayesgpu {
namespace {

// Ctrl-C and the heat guard wait for a batch, which should take a tenth of a second or less.
size_t batch_iterations(const SweepJob& job) {
  constexpr size_t kMostSweeps = 32;
  constexpr size_t kMostEntriesPerUnit = 50000000;
  constexpr size_t kMostNumbers = size_t{1} << 20;
  const size_t chains = job.starts.size();
  const size_t entries = job.sampling.rows.extent().entries * job.blocks.model.shape.predictors *
                         chains * (1 + job.blocks.pools.size());
  const size_t units = job.sampling.settings.split[0].target.device.compute_units;
  const size_t sweeps = std::min(kMostSweeps, units * kMostEntriesPerUnit / (entries + 1));
  return std::max<size_t>(std::min(sweeps * 10 / job.plan.sweeps_in_ten_draws,
                                   kMostNumbers / (chains * job.blocks.model.dimension())),
                          1);
}

class DeviceSweeps : public Sweeps {
 public:
  DeviceSweeps(const SweepJob& job, std::unique_ptr<opencl::ChainDevice> device)
      : job_(job),
        blocks_(job.blocks),
        device_(std::move(device)),
        step_{job.sampling.settings.seed, job.first_stream, job.first, -1, -1, 0},
        draw_size_(blocks_.model.dimension() + DRAW_EXTRAS),
        chains_(job.starts.size()) {
    for (const Pool& pool : blocks_.pools) largest_pool_ = std::max(largest_pool_, pool.size());
    publish();
    record(0);
    device_->start_reading_draws(chains_ * draw_size_);
    draws_ = device_->await_draws();
  }

  void iterate() override {
    if (++slot_ * chains_ * draw_size_ < draws_.size()) return;
    if (step_.iteration == job_.first) queue_batch();
    draws_ = device_->await_draws();
    slot_ = 0;
    passes_ = queued_passes_;
    if (step_.iteration < job_.end) queue_batch();
  }

  Vector point(size_t id) const override { return {draw(id), draw(id) + draw_size_ - DRAW_EXTRAS}; }
  double acceptance(size_t id) const override { return draw(id)[draw_size_ - 1]; }
  uint64_t passes() const override { return passes_; }

  double log_density(size_t id) const override {
    Vector unused(draw_size_);
    return draw(id)[draw_size_ - 2] + blocks_.model.hierarchy.log_prior(draw(id), unused.data());
  }

 private:
  const double* draw(size_t id) const { return &draws_[(slot_ * chains_ + id) * draw_size_]; }

  void for_chains(const char* kernel) { device_->launch_groups(kernel, 1, step_); }
  void for_effects(const char* kernel) { device_->launch_items(kernel, largest_pool_, step_); }
  void for_levels(const char* kernel) {
    device_->launch_items(kernel, blocks_.pools[static_cast<size_t>(step_.pool)].levels, step_);
  }

  void pass(const opencl::ChainPass& wanted) {
    device_->start_pass(wanted);
    ++queued_passes_;
  }

  void whole_pass() { pass({{0, blocks_.model.shape.columns}, false, true}); }
  void value_pass() { pass({{}, false, true}); }

  // An audit may have used the rows since the last batch.
  void publish() {
    for_chains("open_chain");
    for_effects("settle_effects");
    device_->start_dense_product();
    whole_pass();
    for_chains("read_density");
  }

  void record(size_t slot) {
    step_.slot = static_cast<int>(slot);
    device_->launch_items("record_draw", blocks_.model.dimension(), step_);
  }

  void queue_batch() {
    const size_t count = std::min<size_t>(batch_iterations(job_), job_.end - step_.iteration);
    publish();
    for (size_t slot = 0; slot < count; ++slot, ++step_.iteration) {
      for (uint64_t done = 0; done < job_.sweeps_in(step_.iteration); ++done) sweep();
      record(slot);
    }
    device_->start_reading_draws(count * chains_ * draw_size_);
  }

  // It starts and ends with the answer of a whole pass where the chains stand.
  void sweep() {
    if (!blocks_.head.empty()) move_head();
    if (!blocks_.auxiliaries.empty()) {
      for_chains("propose_auxiliaries");
      value_pass();
      for_chains("decide_auxiliaries");
    }
    for (size_t k = 0; k < blocks_.pools.size(); ++k) move_pool(k);
    step_.pool = -1;
    whole_pass();
    for_chains("read_density");
  }

  void move_head() {
    const size_t sums = blocks_.pools.size() * (blocks_.head.size() + 1);
    device_->launch_groups("sum_pools", sums, step_);
    for_chains("propose_head");
    for_effects("follow_head");
    device_->start_dense_product();
    whole_pass();
    device_->launch_groups("sum_pools", sums, step_);
    for_chains("decide_head");
    for_effects("settle_effects");
    device_->start_dense_product();
  }

  void move_pool(size_t k) {
    const Pool& pool = blocks_.pools[k];
    const bool linear = blocks_.model.linear;
    const size_t column = pool.first % blocks_.model.shape.columns;
    const opencl::ChainPass own{{column, column + pool.size()}, !linear, false};
    step_.pool = static_cast<int>(k);
    pass(own);
    if (linear) {
      draw_exactly();
    } else {
      for_levels("propose_levels");
      pass(own);
      for_levels("decide_levels");
      for_chains("count_levels");
    }
    if (const auto parent = exchange_partner(blocks_.model.hierarchy, k)) {
      step_.inner = std::exchange(step_.pool, static_cast<int>(*parent));
      draw_exactly();
      step_.pool = std::exchange(step_.inner, -1);
    }
    if (linear) return;
    for_chains("propose_scales");
    for_levels("carry_levels");
    value_pass();
    for_chains("decide_scales");
    for_effects("settle_effects");
  }

  void draw_exactly() {
    for_levels("exact_numbers");
    for_chains("walk_exactly");
    for_levels("draw_levels");
  }

  SweepJob job_;
  const Blocks& blocks_;
  std::unique_ptr<opencl::ChainDevice> device_;
  opencl::ChainStep step_;  // of the next launch
  size_t draw_size_;
  size_t chains_;
  size_t largest_pool_ = 0;
  Vector draws_;
  size_t slot_ = 0;
  uint64_t passes_ = 0;
  uint64_t queued_passes_ = 0;
};

}  // namespace

std::unique_ptr<Sweeps> device_sweeps(const SweepJob& job) {
  const Split& split = job.sampling.settings.split;
  const Data* data = job.sampling.rows.view();
  if (split.size() != 1 || data == nullptr) return nullptr;
  std::optional<opencl::ChainTables> tables = chain_tables(job, *data);
  if (!tables) return nullptr;
  tables->draws =
      batch_iterations(job) * job.starts.size() * (job.blocks.model.dimension() + DRAW_EXTRAS);
  auto device = opencl::open_chains(job.sampling.posterior.likelihood(), data->family,
                                    split[0].target, *tables);
  return device ? std::make_unique<DeviceSweeps>(job, std::move(device)) : nullptr;
}

}  // namespace bayesgpu
