#include "opencl/opencl_likelihood.h"

#include <utility>

#include "native/host_terms.h"
#include "opencl/dense_slice.h"
#include "opencl/programs.h"
#include "opencl/sparse_slice.h"

namespace bayesgpu::opencl {

namespace {

BuiltProgram& build(const Data& data, const Target& target, Plan& plan) {
  DeviceInfo device = target.device;
  // Only a built kernel tells how large a group its registers allow.
  while (true) {
    plan = make_plan(data, device, target.single);
    BuiltProgram& built = program_for(
        device, family_macros(data.family) + read_source(target.kernel_folder, plan.source_files()),
        plan.build_options(), target.store);
    if (built.largest_group >= plan.group) return built;
    device.max_group = built.largest_group;
  }
}

}  // namespace

void test_program_once(const Data& data, const Target& target, const std::function<void()>& test) {
  Plan plan;
  BuiltProgram* built = translating_errors([&] { return &build(data, target, plan); });
  if (!built->tested) test();
  built->tested = true;
}

std::unique_ptr<Likelihood> make_likelihood(const Data& data, const Target& target,
                                            Workers& workers, Timeline& timeline) {
  return translating_errors([&] {
    Plan plan;
    const cl::Program program = build(data, target, plan).program;
    std::vector<std::unique_ptr<Likelihood>> slices;
    const SliceContext context{plan,
                               program,
                               open_queue(program.getInfo<CL_PROGRAM_CONTEXT>(), timeline),
                               pinned_pool(target.device),
                               workers,
                               timeline};
    for (size_t row = 0, count = 0; row < data.rows; row += count) {
      count = plan.rows_in_slice(data, row);
      if (data.sparse) {
        slices.push_back(std::make_unique<SparseSlice>(data.slice(row, count), context));
      } else {
        slices.push_back(std::make_unique<DenseSlice>(data.slice(row, count), context));
      }
    }
    return native::with_host_terms(std::move(slices), data, target.single, workers);
  });
}

}  // namespace bayesgpu::opencl
