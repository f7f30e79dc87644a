#include "opencl/chain_device.h"

#include <map>
#include <string>

#include "opencl/programs.h"
#include "opencl/sparse_slice.h"

namespace bayesgpu::opencl {
namespace {

// Much of a kernel is one work-item's, and a CPU runs the others in turn.
cl::Program build_chain_program(const Family& family, const Target& target, size_t& group) {
  std::vector<std::string> files = family_files(family);
  for (const char* name : {"layout", "chain", "priors", "own", "head", "levels", "scales"})
    files.push_back(std::string("gibbs/") + name);
  const std::string source = read_source(target.kernel_folder, files);
  std::string options = define("ROWS_SINGLE", target.single ? 1 : 0);
  if (family.has_shared_terms() && family.auxiliaries > 0)
    options += " -DSHARED=" + family.name + "_shared";
  if (family.has_tabulated_terms()) options += " -DTABULATED=" + family.function() + "_tabulated";
  size_t largest = target.device.type == DeviceType::kCpu ? 8 : target.device.max_group;
  for (group = 256;;) {
    while (group > largest) group /= 2;
    const BuiltProgram& built = program_for(
        target.device, source, family_options(family, 0, false, group) + options, target.store);
    if (built.largest_group >= group) return built.program;
    largest = built.largest_group;
  }
}

class SliceChains : public ChainDevice {
 public:
  SliceChains(SparseSlice& slice, const Family& family, const Target& target,
              const ChainTables& tables)
      : slice_(slice),
        queue_(slice.queue().sibling()),
        chains_(static_cast<size_t>(tables.layout.chains)),
        batches_(ceil_div(chains_, kBatchPoints)),
        first_draw_(tables.states.size() * sizeof(double)),
        program_(build_chain_program(family, target, group_)),
        rows_(slice.share_with_chains(batches_)),
        layout_(queue_.upload(&tables.layout, 1)),
        plan_(queue_.upload(tables.plan)),
        places_(queue_.upload(tables.places)),
        states_(queue_.allocate(first_draw_ + tables.draws * sizeof(double))),
        host_draws_(static_cast<double*>(queue_.pinned(tables.draws * sizeof(double)))) {
    queue_.write(states_, 0, first_draw_, tables.states.data());
    queue_.finish();
  }

  void launch_groups(const char* kernel, size_t groups, const ChainStep& step) override {
    translating_errors([&] {
      queue_.launch(kernels_.try_emplace(kernel, program_, kernel).first->second, groups * chains_,
                    group_, layout_, plan_, places_, states_, rows_.points, rows_.totals,
                    rows_.first_piece, rows_.line_sums, step);
    });
  }

  void launch_items(const char* kernel, size_t items, const ChainStep& step) override {
    launch_groups(kernel, ceil_div(items, group_), step);
  }

  void start_dense_product() override {
    translating_errors([&] { slice_.start_dense_product(batches_); });
  }

  void start_pass(const ChainPass& pass) override {
    translating_errors([&] { slice_.start_chain_pass(batches_, pass); });
  }

  void start_reading_draws(size_t count) override {
    reading_ = count;
    translating_errors([&] {
      queue_.read(states_, first_draw_, count * sizeof(double), host_draws_);
      queue_.flush();
    });
  }

  Vector await_draws() override {
    translating_errors([&] {
      queue_.finish();
      slice_.queue().finish();
    });
    return {host_draws_, host_draws_ + reading_};
  }

 private:
  SparseSlice& slice_;
  Queue queue_;
  size_t chains_;
  size_t batches_;
  size_t first_draw_;  // in bytes
  size_t group_ = 0;
  cl::Program program_;
  std::map<std::string, Kernel> kernels_;
  SparseSlice::ChainBuffers rows_;
  cl::Buffer layout_;
  cl::Buffer plan_;
  cl::Buffer places_;
  cl::Buffer states_;
  double* host_draws_;
  size_t reading_ = 0;
};

}  // namespace

std::unique_ptr<ChainDevice> open_chains(Likelihood& likelihood, const Family& family,
                                         const Target& target, const ChainTables& tables) {
  constexpr size_t kMemoryShare = 16;
  auto* slice = dynamic_cast<SparseSlice*>(likelihood.only_reader());
  const size_t bytes = (tables.plan.size() + tables.states.size() + tables.draws) * sizeof(double);
  if (slice == nullptr || !target.device.has_double ||
      static_cast<size_t>(tables.layout.chains) > slice->max_points() ||
      bytes > std::min(target.device.max_allocation, target.device.memory / kMemoryShare)) {
    return nullptr;
  }
  return translating_errors(
      [&] { return std::make_unique<SliceChains>(*slice, family, target, tables); });
}

}  // namespace bayesgpu::opencl
