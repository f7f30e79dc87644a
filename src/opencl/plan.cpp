#include "opencl/plan.h"

#include <algorithm>

#include "support/errors.h"

namespace bayesgpu::opencl {
namespace {

constexpr size_t kMaxGroup = 256;
constexpr size_t kLocalBytes = size_t{20} << 10;  // the curvature's kernel needs the most
constexpr size_t kRegisterSlots = 8;
constexpr size_t kGroupsPerUnit = 2;
constexpr size_t kMinTilesPerGroup = 2;
constexpr size_t kMaxBatches = 16;
constexpr size_t kMaxPartialBytes = size_t{1} << 26;
constexpr size_t kFamilyCost = 100;  // a row's exp, log and division, in multiply-adds

size_t sweep_cost(size_t columns) { return kBatchPoints * (2 * columns + kFamilyCost); }

// Windows resets a GPU whose kernel runs for 2 s. These rates, in multiply-adds for each compute
// unit and cycle, are those of the slowest devices of each kind.
size_t launch_budget(const DeviceInfo& device, bool single) {
  double rate = 0.25;
  if (device.type == DeviceType::kGpu) rate = single || has_fast_double(device) ? 4 : 1;
  // Some drivers report a clock of zero.
  const double cycles = 0.2e6 * static_cast<double>(std::max<size_t>(device.clock_mhz, 500));
  return static_cast<size_t>(rate * cycles * static_cast<double>(device.compute_units));
}

std::string megabytes(size_t bytes) { return std::to_string(ceil_div(bytes, 1000000)) + " MB"; }

}  // namespace

std::string Plan::build_options() const {
  const auto define = [](const char* name, size_t value) {
    return std::string(" -D") + name + "=" + std::to_string(value);
  };
  // -w, because some drivers print their compiler's warnings on the user's console.
  return "-cl-std=CL1.2 -w" + define("SINGLE", single ? 1 : 0) + define("GROUP", group) +
         define("TILE_ROWS", tile_rows) + define("SLOTS", slots) +
         define("WEIGHTED", weighted ? 1 : 0) + define("BLOCK", kBlockSide);
}

size_t Plan::sweep_parts(size_t rows) const {
  return std::min(full_load, ceil_div(rows, tile_rows * kMinTilesPerGroup));
}

size_t Plan::batches_per_launch(size_t rows) const {
  const size_t batch_bytes = sweep_parts(rows) * (columns + 1) * kBatchPoints * kWideBytes;
  const size_t affordable = launch_budget / (rows * sweep_cost(columns));
  return std::clamp<size_t>(std::min(affordable, kMaxPartialBytes / batch_bytes), 1, kMaxBatches);
}

size_t Plan::blocks_per_launch(size_t rows) const {
  return std::clamp<size_t>(launch_budget / (rows * kBlockSide * kBlockSide), 1,
                            ceil_div(columns, kBlockSide));
}

Plan make_plan(const Data& data, const DeviceInfo& device, bool single) {
  if (!single && !device.has_double) throw DeviceError("the device has no double precision");
  if (device.max_group < kBlockSide || device.local_memory < kLocalBytes) {
    throw DeviceError("the kernels need work-groups of 32 and 20 KiB of local memory");
  }
  Plan plan;
  plan.single = single;
  plan.weighted = data.weights != nullptr;
  plan.columns = data.columns();
  const size_t row_bytes = data.fields() * plan.real_bytes();
  if (data.rows * row_bytes > device.memory) {
    throw DeviceError("the data needs " + megabytes(data.rows * row_bytes) +
                      " and the device has " + megabytes(device.memory));
  }

  plan.group = kMaxGroup;
  while (plan.group > device.max_group) plan.group /= 2;
  size_t bands = kBatchPoints;
  while (bands < plan.group && ceil_div(plan.columns, bands) > kRegisterSlots) bands *= 2;
  plan.tile_rows = plan.group / bands;
  plan.slots = ceil_div(plan.columns, bands);

  plan.full_load = device.compute_units * kGroupsPerUnit;
  plan.launch_budget = launch_budget(device, single);
  const size_t row_cost = std::max(sweep_cost(plan.columns), kBlockSide * kBlockSide);
  const size_t rows = std::min(device.max_allocation / row_bytes, plan.launch_budget / row_cost);
  plan.shard_rows = std::max<size_t>(rows / plan.tile_rows, 1) * plan.tile_rows;
  return plan;
}

}  // namespace bayesgpu::opencl
