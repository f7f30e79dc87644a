#include "opencl/opencl_likelihood.h"

#include <utility>

#include "likelihood/shared_terms.h"
#include "opencl/dense_slice.h"
#include "opencl/programs.h"
#include "opencl/sparse_slice.h"

namespace bayesgpu::opencl {

std::unique_ptr<Likelihood> make_likelihood(const Data& data, const Target& target,
                                            Workers& workers, Timeline& timeline) {
  return translating_errors([&] {
    DeviceInfo device = target.device;
    Plan plan;
    cl::Program program;
    // Only a built kernel tells how large a group its registers allow.
    do {
      plan = make_plan(data, device, target.single);
      program = program_for(device, read_source(target.kernel_folder, plan.source_files()),
                            plan.build_options(), target.store);
      device.max_group = largest_group(program, device);
    } while (device.max_group < plan.group);

    std::vector<std::unique_ptr<Likelihood>> slices;
    const SliceContext context{plan, program,
                               open_queue(program.getInfo<CL_PROGRAM_CONTEXT>(), timeline), workers,
                               timeline};
    for (size_t row = 0, count = 0; row < data.rows; row += count) {
      count = plan.rows_in_slice(data, row);
      if (data.sparse) {
        slices.push_back(std::make_unique<SparseSlice>(data.slice(row, count), context));
      } else {
        slices.push_back(std::make_unique<DenseSlice>(data.slice(row, count), context));
      }
    }
    return with_shared_terms(std::move(slices), data);
  });
}

}  // namespace bayesgpu::opencl
