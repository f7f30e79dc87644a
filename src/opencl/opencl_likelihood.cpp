#include "opencl/opencl_likelihood.h"

#include <utility>

#include "likelihood/shards.h"
#include "opencl/programs.h"
#include "opencl/shard.h"

namespace bayesgpu::opencl {

std::unique_ptr<Likelihood> make_likelihood(const Data& data, const Target& target,
                                            Workers& workers, Timeline& timeline) {
  return translating_errors([&] {
    const std::string source = read_source(target.kernel_folder, data.family);
    DeviceInfo device = target.device;
    Plan plan;
    cl::Program program;
    // Only a built kernel tells how large a group its registers allow.
    do {
      plan = make_plan(data, device, target.single);
      program = program_for(device, source, plan);
      device.max_group = largest_group(program, device);
    } while (device.max_group < plan.group);

    std::vector<std::unique_ptr<Likelihood>> shards;
    for (size_t row = 0; row < data.rows; row += plan.shard_rows) {
      shards.push_back(std::make_unique<Shard>(data.slice(row, plan.shard_rows), plan, program,
                                               workers, timeline));
    }
    return std::make_unique<ShardSum>(std::move(shards));
  });
}

}  // namespace bayesgpu::opencl
